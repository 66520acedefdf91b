"""The main job and the grid in Firefox and WebKit."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from transformers import AutoTokenizer

from tests.support import other_browsers
from tests.support.browser import LIGHT_IMPORTS

pytestmark = pytest.mark.exhaustive
ROW = ".rows [role=row]"
CELL = ".rows [role=gridcell]"
SELECT_ALL_OF = """const [box] = arguments;
box.focus();
getSelection().setBaseAndExtent(box, 0, box, box.childNodes.length);"""


@pytest.fixture(scope="module", params=["firefox", "webkit"])
def page(request, server):
    with getattr(other_browsers, request.param)() as browser:
        notebook = other_browsers.SeleniumNotebook(server, browser)
        yield notebook
        notebook.shut_down()


def paste_into_playground(page):
    """Reads the clipboard as a user would, since a page may not ask for it."""
    page.click("[role=tab]", "Playground")
    page.click("[aria-label='Text']")
    page.press("a", "v", holding=Keys.CONTROL)
    box = page.find("[aria-label='Text']")
    return page.wait(lambda: box.get_property("value"))


def test_the_main_job(page, server):
    page.show(f"{LIGHT_IMPORTS}\nTokenizerView(example_tokenizer())")
    page.type("Search tokens", "reserved_19")
    page.find(ROW, "1013")
    page.click("[role=tab]", "Special tokens")
    page.type("New tokens", "<audio>")
    page.click("button", "Add")
    page.find(ROW, "1014")
    page.type("Role", "audio_token", Keys.ENTER)
    page.find(".header button", "<audio>")
    page.click("[role=tab]", "Playground")
    page.type("Text", "<audio>")
    page.find(".ids", "990, 1014")
    page.click("button", "Save…")
    name = page.browser.name.lower()
    page.type("Folder", name, Keys.ENTER)
    page.find("[role=dialog]", "Saved and verified")
    assert AutoTokenizer.from_pretrained(server.folder / name).audio_token_id == 1014


def test_the_grid_scrolls_past_the_height_that_browsers_allow(page):
    page.show(f"{LIGHT_IMPORTS}\nTokenizerView(small.huge(800_000))")
    page.click(CELL, "t3")
    page.press("b", "d", "d", Keys.END)
    page.find(ROW, "t799999")
    assert page.count_cells() == 1
    page.press(Keys.HOME, Keys.PAGE_DOWN, Keys.PAGE_DOWN)
    page.find(ROW, "t20")
    page.press(Keys.HOME)
    origin = ScrollOrigin.from_element(page.find(CELL, "t0"))
    ActionChains(page.browser).scroll_from_origin(origin, 0, 260).perform()
    page.find(ROW, "t19")
    grid = page.find("[role=grid]")
    page.browser.execute_script("arguments[0].scrollTop = arguments[0].scrollHeight", grid)
    page.find(ROW, "t799999")


def test_copying(page):
    page.show(f"{LIGHT_IMPORTS}\nTokenizerView(example_tokenizer(), query='reserved_19')")
    page.find("[role=grid][aria-rowcount='2']")
    page.click(CELL, "1013")
    page.click("button", "Copy text")
    page.find("button", "Copied")
    assert paste_into_playground(page) == "<|reserved_19|>"

    page.press("a", holding=Keys.CONTROL)
    page.press("a b")
    page.click("button", "Copy ids")
    page.find("button", "Copied")
    assert paste_into_playground(page).startswith("[990, ")

    page.press("a", holding=Keys.CONTROL)
    page.press("x  y")
    page.find(".tokens", "x··y")
    tokens = page.find(".tokens")
    page.browser.execute_script(SELECT_ALL_OF, tokens)
    page.press("c", holding=Keys.CONTROL)
    assert paste_into_playground(page).endswith("x  y")
