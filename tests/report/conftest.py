from tests.browser import chromium, firefox, visit  # noqa: F401
