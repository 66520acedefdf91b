import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    IMPORTS,
    LIGHT_IMPORTS,
    PATIENCE_MS,
    WITHOUT_TORCH,
    body_rows,
    button,
    grid_of,
    open_notebook,
    open_tab,
    serve,
    textbox,
    write_notebook,
)

SHOW = f"""{WITHOUT_TORCH}
import tokview; tok = tokview.example_tokenizer()
tokview.TokenizerView(tok)"""


def search(view, text):
    open_tab(view, "Vocabulary")
    view.get_by_role("searchbox", name="Search tokens").fill(text)
    return body_rows(grid_of(view))


def search_and_edit(view):
    expect(grid_of(view)).to_be_visible(timeout=PATIENCE_MS)
    expect(search(view, "hello")).to_have_count(3)
    open_tab(view, "Special tokens")
    textbox(view, "New tokens").press_sequentially("<bdd>")
    button(view, "Add").click()
    expect(view.locator(".facts")).to_contain_text("1,015 tokens")


@pytest.mark.parametrize("subshells", ["perCommTarget", "disabled"])
@pytest.mark.exhaustive
def test_jupyterlab_with_two_views_a_busy_kernel_a_reload_and_a_restart(browser, server, subshells):
    server.set_subshells(subshells)
    try:
        notebook = open_notebook(server, browser, viewport={"width": 1180, "height": 1400})
        page = notebook.page
        notebook.show(
            f"{LIGHT_IMPORTS}\ntok = example_tokenizer()\n"
            "display(TokenizerView(tok), TokenizerView(tok))"
        )
        first, second = page.locator(".tokview").nth(0), page.locator(".tokview").nth(1)
        search_and_edit(first)
        expect(second.locator(".facts")).to_contain_text("1,015 tokens")

        flag = server.folder / f"go-{subshells}"
        notebook.python(
            f"import os, time\nwhile not os.path.exists('{flag}'): time.sleep(0.05)", wait=False
        )
        rows = search(second, "bdd")
        if subshells == "disabled":
            expect(second.get_by_text("The kernel is busy")).to_be_visible()
        else:
            expect(rows).to_have_count(1)
        flag.touch()
        expect(rows).to_have_count(1)
        expect(second.get_by_text("The kernel is busy")).to_have_count(0)

        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.reload()
        notebook.wait_for_kernel()
        button(first, "Undo").click()
        expect(second.locator(".facts")).to_contain_text("1,014 tokens")

        notebook.kernel("restart")
        search(first, "a")
        expect(first.get_by_text("this is a still picture")).to_be_visible()
        expect(button(first, "Save…")).to_be_disabled()
        assert notebook.errors == []
        notebook.close()
    finally:
        server.set_subshells(None)


@pytest.mark.exhaustive
def test_notebook_7_with_the_extension(browser, server):
    notebook = open_notebook(server, browser, app="notebook")
    search_and_edit(notebook.show(f"%load_ext tokview\n{IMPORTS}\ntok = example_tokenizer()\ntok"))
    assert (notebook.value("len(tok)"), notebook.cell_count()) == (1015, 1)
    notebook.close()


def use_app(browser, folder, command):
    with serve(folder, command) as address, browser.new_context() as context:
        page = context.new_page()
        page.goto(address, timeout=PATIENCE_MS)
        search_and_edit(page.locator(".tokview"))


@pytest.mark.exhaustive
def test_voila(browser, tmp_path):
    write_notebook(tmp_path / "app.ipynb", SHOW)
    use_app(
        browser,
        tmp_path,
        ["voila", "app.ipynb", "--no-browser", "--Voila.ip=127.0.0.1", "--port={port}"],
    )


@pytest.mark.exhaustive
def test_marimo(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("MARIMO_SKIP_UPDATE_CHECK", "1")
    body = "".join(f"    {line}\n" for line in SHOW.splitlines())
    app = f"import marimo\napp = marimo.App()\n\n@app.cell\ndef _():\n{body}    return\n"
    (tmp_path / "app.py").write_text(app)
    use_app(
        browser,
        tmp_path,
        ["marimo", "run", "app.py", "--headless", "--host=127.0.0.1", "--port={port}"],
    )


@pytest.mark.exhaustive
def test_an_exported_page_shows_the_static_summary(browser, tmp_path):
    write_notebook(tmp_path / "page.ipynb", SHOW)
    options = ["--to=html", "--execute", "--ExecutePreprocessor.store_widget_state=False"]
    command = [sys.executable, "-m", "nbconvert", *options, "--template=basic", "page.ipynb"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.set_content((tmp_path / "page.html").read_text(encoding="utf-8"))
        expect(page.get_by_role("row", name="994 <|reserved_0…19|> 20 tokens")).to_be_visible()
