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
    assert alive(notebook) == 1


def test_deleting_the_name_of_a_hidden_widget_releases_it(notebook):
    notebook.run(f"{LOAD}\nkept = VocabTable(tok); del tok")
    assert alive(notebook) == alive(notebook) == 1
    notebook.run("del kept")
    assert alive(notebook) == 0


def test_a_widget_stays_for_as_long_as_an_output_widget_holds_it(notebook):
    notebook.show(
        f"{LOAD}\nout = ipywidgets.Output(); display(out)\nwith out: display(VocabTable(tok))"
    )
    notebook.wait_for("len(out.outputs)", 1)
    notebook.run("del tok")
    assert alive(notebook) == alive(notebook) == 1
    still_answers(notebook.show("display(out)"))
    notebook.python("out.clear_output()")
    notebook.wait_for("[gc.collect(), len(alive)][1]", 0)


@pytest.mark.parametrize(
    ("away", "back"), [("cut-cell", "paste-cell-above"), ("delete-cell", "undo-cell-action")]
)
def test_a_cell_can_be_put_back_but_a_cleared_output_is_released(notebook, away, back):
    def command(name):
        notebook.page.evaluate(f"jupyterapp.commands.execute('notebook:{name}').then(() => 0)")

    view = notebook.show(f"{LOAD}\ndisplay(VocabTable(tok)); del tok")
    command(away)
    expect(view).to_have_count(0)
    assert alive(notebook) == alive(notebook) == 1
    command(back)
    still_answers(view)
    command("clear-all-cell-outputs")
    notebook.wait_for("[gc.collect(), len(alive)][1]", 0)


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
