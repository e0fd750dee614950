"""The lock for imports that a worker thread may be the first to reach.

Python locks each module alone. Two threads that enter one package by different modules, such as
numba and numba.extending, can wait for each other, and one then gets an error or half a module.
"""

import threading

ONE_IMPORT_AT_A_TIME = threading.RLock()
