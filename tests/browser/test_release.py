"""A widget that nothing shows and nothing names lets go of its tokenizer."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import IMPORTS, body_rows, grid_of, open_notebook

SET_UP = f"{IMPORTS}\nimport gc, ipywidgets, weakref\nalive = weakref.WeakSet()"
LOAD = "tok = example_tokenizer(); alive.add(tok)"
PANEL = "jupyterapp.shell.currentWidget"


@pytest.fixture
def notebook(browser, server):
    notebook = open_notebook(server, browser)
    notebook.python(SET_UP)
    yield notebook
    assert notebook.errors == []
    notebook.close()


def alive(notebook):
    return notebook.value("[gc.collect(), len(alive)][1]")


def still_answers(view):
    view.get_by_role("searchbox", name="Search tokens").fill("hello")
    expect(body_rows(grid_of(view))).to_have_count(3)


@pytest.mark.parametrize(
    "show",
    [
        "display(TokenizerView(tok))",
        "view = TokenizerView(tok); view.workbench.add('<a>'); display(view)",
    ],
)
def test_eight_runs_of_a_cell_leave_at_most_two_tokenizers(notebook, show):
    for _ in range(8):
        view = notebook.show(f"{LOAD}\n{show}")
    assert alive(notebook) <= 2
    still_answers(view)


def test_a_named_widget_and_one_in_a_box_outlive_their_output(notebook):
    notebook.show(f"{LOAD}\nkept = VocabTable(tok); display(kept)")
    notebook.show(f"{LOAD}\nbox = ipywidgets.HBox([VocabTable(tok)]); display(box)")
    for _ in range(3):
        notebook.run("tok = None")
    assert alive(notebook) == 2
    still_answers(notebook.show("display(kept)"))
    still_answers(notebook.show("display(box)"))
    notebook.run("del kept")
    notebook.run("VocabTable(example_tokenizer()).close()")
    assert alive(notebook) == 1


def test_an_unnamed_widget_outlives_a_reload_and_a_closed_notebook(notebook):
    page, view = notebook.page, notebook.show(f"{LOAD}\ndisplay(VocabTable(tok)); del tok")
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    page.reload()
    notebook.wait_for_kernel()
    expect(grid_of(view)).to_be_visible()
    assert alive(notebook) == 1

    page.evaluate(f"{PANEL}.context.save()")
    path = page.evaluate(f"{PANEL}.context.path")
    page.evaluate(f"{PANEL}.dispose()")
    expect(view).to_have_count(0)
    page.evaluate(
        "path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => 0)", path
    )
    notebook.wait_for_kernel()
    assert alive(notebook) == 1
    still_answers(view)
