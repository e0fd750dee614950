import threading
import time

import pytest

from qpsvm.kernels.threads import cores, share


def nap(_):
    time.sleep(0.002)
    return threading.get_ident()


def test_results_keep_their_order():
    assert share(lambda k: k * k, range(50)) == [k * k for k in range(50)]


def test_no_more_threads_work_than_there_are_cores(monkeypatch):
    assert len(set(share(nap, range(20)))) <= cores()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert set(share(nap, range(20))) == {threading.get_ident()}


def test_nested_work_stays_in_its_thread():
    assert all(share(lambda _: set(share(nap, range(4))) == {threading.get_ident()}, range(4)))


def test_an_interrupt_stops_the_remaining_tasks():
    started = []

    def work(k):
        started.append(k)
        if k == 3:
            raise KeyboardInterrupt
        nap(k)

    with pytest.raises(KeyboardInterrupt):
        share(work, range(10_000))
    time.sleep(0.02)
    assert len(started) < 5000
    assert share(str, range(3)) == ["0", "1", "2"]
