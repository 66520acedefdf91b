"""Firefox and WebKit as Debian builds them, which Selenium drives. Playwright needs its own."""

import os
import secrets
import shutil
import subprocess
from contextlib import contextmanager
from glob import glob

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.browser import PATIENCE_MS, write_notebook
from tests.support.needs import unavailable

_PANEL = "jupyterapp.shell.currentWidget"
_FIND = """
const [selector, text] = arguments;
const found = document.querySelector('.tokview')?.shadowRoot?.querySelectorAll(selector) ?? [];
const shown = [...found].filter((element) => element.getClientRects().length);
return shown.find((element) => element.textContent.includes(text));
"""


@contextmanager
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = os.environ.get("TOKVIEW_GECKODRIVER") or shutil.which("geckodriver")
    if not (program and driver):
        unavailable("This test needs firefox-esr and geckodriver.")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


@contextmanager
def webkit():
    programs = glob("/usr/lib/*/webkit2gtk-4.*/MiniBrowser")
    driver = shutil.which("WebKitWebDriver")
    if not (programs and driver and shutil.which("Xvfb")):
        pytest.skip("This test needs webkit2gtk-driver and xvfb.")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            environment = {**os.environ, "DISPLAY": f":{screen.stdout.readline().strip()}"}
            options = webdriver.WebKitGTKOptions()
            options.binary_location = programs[-1]
            options.add_argument("--automation")
            service = webdriver.WebKitGTKService(driver, env=environment)
            with webdriver.WebKitGTK(options, service) as browser:
                yield browser
        finally:
            screen.terminate()


class SeleniumNotebook:
    """An open notebook with one cell, and the first widget that the cell shows."""

    def __init__(self, server, browser):
        self.browser = browser
        name = f"{secrets.token_hex(4)}.ipynb"
        write_notebook(server.folder / name, "")
        browser.set_window_size(1180, 950)
        browser.get(f"{server.address}/lab/workspaces/{name[:8]}/tree/{name}?token={server.token}")
        status = f"window.{_PANEL.replace('.', '?.')}?.sessionContext?.session?.kernel?.status"
        is_ready = f"return {status} === 'idle' && !document.querySelector('#jupyterlab-splash')"
        self.wait(lambda: browser.execute_script(is_ready))
        browser.execute_script("jupyterapp.shell.collapseLeft()")

    def wait(self, condition, what=""):
        ignored = [StaleElementReferenceException]
        waiting = WebDriverWait(self.browser, PATIENCE_MS / 3000, 0.1, ignored)
        return waiting.until(lambda _: condition(), what)

    def show(self, source):
        self.browser.execute_async_script(
            f"""const [source, done] = arguments;
            {_PANEL}.content.activeCellIndex = 0;
            {_PANEL}.content.activeCell.model.sharedModel.setSource(source);
            jupyterapp.commands.execute('notebook:run-cell').then(() => done());""",
            source,
        )
        self.find(".frame")

    def find(self, selector, text=""):
        """Waits for a visible element of the widget that holds a text."""
        what = f"No {selector} has {text!r}"
        return self.wait(lambda: self.browser.execute_script(_FIND, selector, text), what)

    def click(self, selector, text=""):
        """Clicks with the pointer. WebKit's own click takes the shadow root for an obstacle."""

        def click():
            element = self.find(selector, text)
            self.browser.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", element)
            webdriver.ActionChains(self.browser, duration=0).click(element).perform()
            return True

        self.wait(click)

    def type(self, label, *keys):
        """Clicks a box, and types as a keyboard does."""
        self.click(f"[aria-label='{label}']")
        self.press(*keys)

    def press(self, *keys, holding=None):
        actions = webdriver.ActionChains(self.browser)
        if holding:
            actions.key_down(holding)
        actions.send_keys(*keys)
        if holding:
            actions.key_up(holding)
        actions.perform()

    def count_cells(self):
        return self.browser.execute_script(f"return {_PANEL}.content.widgets.length")

    def shut_down(self):
        self.browser.execute_script(f"{_PANEL}.sessionContext.shutdown()")
