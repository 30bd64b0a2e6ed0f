"""Fixtures for the tests that open pages in a real browser."""

import shutil
from urllib.parse import urlsplit

import pytest

MARKUP = "</script><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}<!--"
PHONE = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark", "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a file or an address. No page may ask another host, raise a dialog or throw an error."""
    pages, events = [], []

    def open_page(target, **settings):
        address = target if isinstance(target, str) else target.as_uri()
        pages.append(page := browser.new_page(**settings))
        page.on("dialog", lambda event: events.append(event))
        page.on("pageerror", lambda event: events.append(event))
        page.on("console", lambda each: "Failed to load" in each.text or events.append(each.text))
        host = urlsplit(address).netloc
        page.on("request", lambda each: urlsplit(each.url).netloc == host or events.append(each))
        page.goto(address)
        assert page.locator("img[src=x]").count() == 0
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not events, events


def column(page, title, within="#table"):
    """Return the texts of a table's column."""
    titles = [each.strip() for each in page.locator(f"{within} thead th").all_text_contents()]
    cells = page.locator(f"{within} tbody td:nth-child({titles.index(title) + 1})")
    return [text.split("\n")[0] for text in cells.all_inner_texts()]


def overflow(page):
    """Return by how many pixels a page is wider than its window."""
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")
