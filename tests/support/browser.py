"""Real notebook servers on the loopback address, and Chromium to drive them."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect

from tests.support.needs import unavailable

ROOT = Path(__file__).parents[2]
PATIENCE_MS = 90_000
IMPORTS = "from tests.support import configs, real, small; from tokview import *"
#: Halves the start of a kernel that needs no model.
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None"
LIGHT_IMPORTS = f"{WITHOUT_TORCH}\n{IMPORTS}"
expect.set_options(timeout=30_000)


def launch_chromium(playwright):
    names = ("chromium", "chromium-browser", "google-chrome")
    found = os.environ.get("TOKVIEW_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if not found and not Path(playwright.chromium.executable_path).exists():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    try:
        # Headless Chromium hides scrollbars unless told otherwise, and some tests drag one.
        return playwright.chromium.launch(
            executable_path=found, ignore_default_args=["--hide-scrollbars"]
        )
    except PlaywrightError as error:
        unavailable(
            "No usable Chromium. Install one (apt install chromium), name it in TOKVIEW_CHROMIUM, "
            f"or run `playwright install --with-deps chromium`. {error.message.splitlines()[0]}"
        )


@contextmanager
def serve(folder, command, python=sys.executable):
    """Runs `python -m command`, where {port} is a free port, and yields its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    private = {
        name: str(folder / f".{name.lower()}")
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR", "XDG_CONFIG_HOME")
    }
    path = f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"
    # The kernels must import the same tokview as this process, and the test helpers too.
    python_path = str(ROOT)
    if "PYTHONPATH" in os.environ:
        python_path += os.pathsep + os.environ["PYTHONPATH"]
    log = folder / f"server-{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [python, "-m", *(part.format(port=port) for part in command)],
            cwd=folder,
            env={**os.environ, **private, "PATH": path, "PYTHONPATH": python_path},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not _is_listening(port):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Jupyter:
    """One server for JupyterLab and Notebook 7."""

    def __init__(self, folder, address, token):
        self.folder, self.address, self.token = folder, address, token

    def set_subshells(self, mode):
        settings = (
            self.folder / ".jupyter_config_dir/lab/user-settings/@jupyterlab/apputils-extension"
        )
        settings.mkdir(parents=True, exist_ok=True)
        file = settings / "kernels-settings.jupyterlab-settings"
        file.write_text(json.dumps({"commsOverSubshells": mode} if mode else {}))


@contextmanager
def jupyter(folder, python=sys.executable):
    token = secrets.token_hex(16)
    command = [
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port={port}",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    settings = folder / ".jupyter_config_dir/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    with serve(folder, command, python) as address:
        yield Jupyter(folder, address, token)


def write_notebook(path, *cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    code = [nbformat.v4.new_code_cell(cell) for cell in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=code, metadata={"kernelspec": kernel}), path)


_PANEL = "jupyterapp.shell.currentWidget"


class Notebook:
    """An open notebook. Its kernel is reused, and each `show` replaces its only cell."""

    def __init__(self, server, page, app="lab"):
        self.server, self.page, self.errors = server, page, []
        name = f"{secrets.token_hex(4)}.ipynb"
        write_notebook(server.folder / name, "")
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", self._note_error)
        route = f"lab/workspaces/{name[:8]}/tree" if app == "lab" else "notebooks"
        page.goto(f"{server.address}/{route}/{name}?token={server.token}")
        self.wait_for_kernel()
        if app == "lab":
            page.evaluate("jupyterapp.shell.collapseLeft()")

    def _note_error(self, error):
        if "blob:" in (error.stack or ""):  # anywidget loads our bundle from a blob.
            self.errors.append(error.stack)

    def wait_for_kernel(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.connectionStatus === 'connected'")
        self.page.evaluate(f"{kernel}.info.then(() => null)")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def start(self, source):
        self.page.evaluate(
            f"""source => {{
                {_PANEL}.content.activeCellIndex = 0;
                {_PANEL}.content.activeCell.model.sharedModel.setSource(source);
                window.cellStarted = performance.now();
                window.cellRun = jupyterapp.commands.execute('notebook:run-cell');
            }}""",
            source,
        )

    def run(self, source):
        self.start(source)
        self.page.evaluate("cellRun.then(() => null)")
        errors = self.page.evaluate(
            f"{_PANEL}.content.widgets[0].model.outputs.toJSON().filter(o => o.ename)"
        )
        assert not errors, "\n".join(errors[0]["traceback"])

    def show(self, source):
        """Runs the cell and returns its first widget."""
        self.run(source)
        widget = self.page.locator(".tokview").first
        expect(widget.locator(".frame")).to_be_visible()
        return widget

    def python(self, code, wait=True):
        """Runs code as another cell would, and returns what it printed."""
        self.page.evaluate(
            f"""code => {{
                const future = {_PANEL}.sessionContext.session.kernel.requestExecute({{code}});
                let text = "";
                future.onIOPub = ({{content: c}}) => {{ if (c.name === "stdout") text += c.text; }};
                window.pythonRun = future.done.then(reply => [text, reply.content.traceback]);
            }}""",
            code,
        )
        if not wait:
            return None
        text, traceback = self.page.evaluate("pythonRun")
        assert not traceback, "\n".join(traceback)
        return text.strip()

    def value(self, expression):
        return json.loads(self.python(f"import json; print(json.dumps({expression}))"))

    def wait_for(self, expression, wanted):
        """Traits reach the kernel after a pause."""
        for _ in range(100):
            if (found := self.value(expression)) == wanted:
                return
            self.page.wait_for_timeout(100)
        raise AssertionError(f"{expression} is {found}, not {wanted}")

    def cell_count(self):
        return self.page.evaluate(f"{_PANEL}.content.widgets.length")

    def set_theme(self, name):
        theme = f"JupyterLab {name.title()}"
        self.page.evaluate(
            "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})", theme
        )
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def kernel(self, action):
        self.page.evaluate(f"{_PANEL}.sessionContext.session.kernel.{action}().then(() => null)")

    def close(self):
        self.page.evaluate(f"{_PANEL}.sessionContext.shutdown()")
        self.page.context.close()


def open_notebook(server, browser, app="lab", **options):
    context = browser.new_context(
        **{"viewport": {"width": 1180, "height": 900}, **options},
        permissions=["clipboard-read", "clipboard-write"],
    )
    return Notebook(server, context.new_page(), app)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def textbox(scope, name):
    return scope.get_by_role("textbox", name=name, exact=True)


def open_tab(view, name):
    view.get_by_role("tab", name=name, exact=True).click()


def body_rows(grid):
    return grid.locator(".rows").get_by_role("row")


def grid_of(view, name="Vocabulary"):
    return view.get_by_role("grid", name=name, exact=True)


def cell(grid, text):
    return grid.get_by_role("gridcell", name=text, exact=True).first


def shown_ids(scope):
    return scope.locator(".ids:visible").first


def as_shown(ids):
    return ", ".join(map(str, ids))


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")
