import pytest

from tests.browser import chromium, firefox, visit  # noqa: F401


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    from tests.explorer.driving import DATA, serving

    path = tmp_path_factory.mktemp("explorer") / "four.csv"
    path.write_text(DATA)
    with serving(path, "--label", "kind", "--hard") as found:
        yield found


@pytest.fixture
def page(visit, address):  # noqa: F811
    from tests.explorer.driving import shows

    page = visit(address)
    shows(page, "summary", "w = (1, 0)")
    return page
