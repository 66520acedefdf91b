"""JupyterLab names the cell that runs. tests/widgets/test_cells.py has the rule in full."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import LIGHT_IMPORTS, body_rows, grid_of, open_notebook

LOAD = "tok = example_tokenizer(); alive.add(tok)"


def count_alive(notebook):
    return notebook.value("[gc.collect(), len(alive)][1]")


def still_answers(view):
    view.get_by_role("searchbox", name="Search tokens").fill("hello")
    expect(body_rows(grid_of(view))).to_have_count(3)


def test_running_a_cell_again_releases_its_widgets_but_for_one_in_a_variable(notebook):
    notebook.python("import gc, weakref; alive = weakref.WeakSet()")
    notebook.show(f"{LOAD}\nkept = VocabTable(tok); kept")
    for _ in range(3):
        view = notebook.show(f"{LOAD}\nTokenizerView(tok)")
        still_answers(view)
    assert count_alive(notebook) == 2
    still_answers(notebook.show("del tok; kept"))
    assert count_alive(notebook) == 1
    notebook.run("del kept")
    assert count_alive(notebook) == 0


@pytest.mark.exhaustive
def test_a_reload_restores_the_widgets_after_a_box_was_released(browser, server):
    notebook = open_notebook(server, browser)
    notebook.python(f"{LIGHT_IMPORTS}\nimport ipywidgets")
    for _ in range(2):
        view = notebook.show("ipywidgets.HBox([VocabTable(example_tokenizer())])")
    notebook.page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    notebook.page.reload()
    notebook.wait_for_kernel()
    still_answers(view)
    notebook.close()
