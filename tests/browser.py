"""The fixtures that open pages in the system's Chromium and Firefox."""

import gc
import shutil

import pytest

NAMES = "chromium", "chromium-browser", "google-chrome"


@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="browser tests need playwright")
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.skip("browser tests need chromium on PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        api.expect.set_options(timeout=60_000)  # the first solve may have to compile SMO
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Open an address. The test fails on a script error, or a request to anywhere else."""
    faults, contexts = [], []

    def visit(address, width=1280, height=720, **options):
        def check(request):
            if not request.url.removeprefix("blob:").startswith((address, "data:")):
                faults.append(request.url)

        viewport = {"width": width, "height": height}
        contexts.append(chromium.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("request", check)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Firefox under Mozilla's own driver. Playwright can drive only a build of its own."""
    driver = pytest.importorskip("marionette_driver.marionette", reason="needs marionette_driver")
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("this test needs firefox on PATH")
    log = str(tmp_path_factory.mktemp("firefox") / "gecko.log")
    browser = driver.Marionette(bin=path, headless=True, port=0, gecko_log=log)
    try:
        browser.start_session()
        browser.set_window_rect(width=1400, height=900)
        yield browser
    finally:
        browser.cleanup()
        del browser
        gc.collect()  # its profile removes itself when collected, which fails if left to the exit
