import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import IMPORTS, jupyter, launch_chromium, open_notebook

# A full garbage collection walks all that is imported, so the libraries are kept out of it.
WARM_UP = """
import gc
gc.set_threshold(100_000)
Workbench(example_tokenizer()).vocab()
gc.collect()
gc.freeze()
"""


def pytest_itemcollected(item):
    """Gives all browser tests to one xdist worker, so that there is one browser and one server."""
    item.add_marker(pytest.mark.xdist_group("browser"))


# Not by session: while Playwright runs, nothing else in the process can start an event loop.
@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright)
        yield chromium
        chromium.close()


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with jupyter(tmp_path_factory.mktemp("jupyter")) as running:
        yield running


@pytest.fixture(scope="package")
def shared_notebook(browser, server):
    notebook = open_notebook(server, browser)
    notebook.python(IMPORTS + WARM_UP)
    yield notebook
    notebook.close()


@pytest.fixture
def notebook(shared_notebook):
    """The page and kernel that all tests share. A test must undo its changes to the page."""
    yield shared_notebook
    errors = shared_notebook.errors
    shared_notebook.errors = []
    assert errors == []


@pytest.fixture
def add_style(notebook):
    """Adds CSS to the shared page until the test ends."""
    styles = []
    yield lambda css: styles.append(notebook.page.add_style_tag(content=css))
    for style in styles:
        style.evaluate("style => style.remove()")
