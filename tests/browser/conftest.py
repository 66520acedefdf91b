import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import IMPORTS, jupyter, launch_chromium, open_notebook


# By module: while Playwright runs, nothing else in the process can start an event loop.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with jupyter(tmp_path_factory.mktemp("jupyter")) as running:
        yield running


@pytest.fixture(scope="module")
def shared_notebook(browser, server):
    notebook = open_notebook(server, browser)
    notebook.python(IMPORTS)
    yield notebook
    notebook.close()


@pytest.fixture
def notebook(shared_notebook):
    yield shared_notebook
    errors, shared_notebook.errors = shared_notebook.errors, []
    assert errors == []
