"""Running a cell again closes its old widgets, unless another cell or a variable has them."""

import gc
import threading
import weakref

import ipywidgets
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tests.support import models
from tests.support.requests import follow, result, start
from tokview import VocabTable

LOAD = "tok = example_tokenizer(); alive.add(tok)"


class Notebook:
    """An IPython shell, which is told each cell's id as a host would tell it."""

    def __init__(self, shell):
        self.shell = shell
        self.alive = weakref.WeakSet()
        shell.display_formatter.active_types = shell.display_formatter.format_types
        shell.user_ns["alive"] = self.alive
        self.run("imports", "import ipywidgets; from tokview import *")

    def run(self, cell, code):
        self.shell.run_cell(code, store_history=True, cell_id=cell).raise_error()

    def count_alive(self):
        gc.collect()
        return len(self.alive)


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    yield Notebook(shell)
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    "show",
    [
        "display(TokenizerView(tok))",
        "TokenizerView(tok)",
        "view = TokenizerView(tok); view.workbench.add('<a>'); view",
        "view = DatasetView(tok, ['a'])",
        "box = ipywidgets.HBox([VocabTable(tok), Playground(tok)]); box",
    ],
)
def test_only_the_last_run_of_a_cell_keeps_its_tokenizer(notebook, show):
    for _ in range(3):
        notebook.run("a", f"{LOAD}\n{show}")
    assert notebook.count_alive() == 1


def test_the_old_model_is_gone_before_the_cell_loads_the_next(notebook):
    models.need_torch()
    notebook.shell.user_ns.update(llama=models.llama, gc=gc)
    code = (
        "tok = model = None; gc.collect(); assert not alive\n"
        "tok = example_tokenizer(); model = llama(len(tok)); alive.add(model)\n"
        "TokenizerView(tok, model)"
    )
    notebook.run("a", code)
    notebook.run("a", code)


def test_a_widget_stays_until_every_cell_that_has_it_has_run_again(notebook):
    make = f"{LOAD}\nview = VocabTable(tok); view"
    notebook.run("a", make)
    notebook.run("b", "view")
    notebook.run("b", "view")
    notebook.run("a", make)
    notebook.run("c", "pass")
    assert notebook.count_alive() == 2
    notebook.run("b", "view")
    assert notebook.count_alive() == 1


@pytest.mark.parametrize(
    "make",
    [
        "box = ipywidgets.Tab([ipywidgets.HBox([VocabTable(tok)])])",
        "box = ipywidgets.Output(); box.append_display_data(VocabTable(tok))",
        "box = ipywidgets.Output(); box.append_display_data(ipywidgets.HBox([VocabTable(tok)]))",
    ],
)
def test_a_widget_stays_while_another_cell_shows_its_container(notebook, make):
    notebook.run("a", f"{LOAD}\n{make}")
    notebook.run("b", "box")
    notebook.run("a", f"{LOAD}\n{make}")
    assert notebook.count_alive() == 2
    notebook.run("b", "box")
    assert notebook.count_alive() == 1


def test_other_widgets_display_as_before(notebook, capsys):
    notebook.run("a", f"{LOAD}\nVocabTable(tok)")
    notebook.run("b", "class Figure(ipywidgets.Label): __hash__ = None\nfigure = Figure()")
    figure = notebook.shell.user_ns["figure"]
    capsys.readouterr()
    shown, _ = notebook.shell.display_formatter.format(figure)
    assert shown == figure._repr_mimebundle_()
    assert capsys.readouterr() == ("", "")


def test_variables_that_lead_to_ipythons_history_keep_no_widget(notebook):
    notebook.run("b", "import sys; ip = get_ipython(); names = globals(); stream = sys.stdout")
    for _ in range(3):
        notebook.run("a", f"{LOAD}\nVocabTable(tok)")
    assert notebook.count_alive() == 1


def test_a_box_and_a_link_still_give_their_state_when_their_widget_is_closed(tok):
    table = VocabTable(tok)
    box = ipywidgets.HBox([table])
    link = ipywidgets.jslink((table, "query"), (ipywidgets.Text(), "value"))
    states = [box.get_state(), link.get_state()]
    table.close()
    assert [box.get_state(), link.get_state()] == states


@pytest.mark.parametrize(
    "keep",
    [
        "kept = VocabTable(tok); kept",
        "kept = {'views': [VocabTable(tok)]}",
        "kept = ipywidgets.VBox([ipywidgets.HBox([VocabTable(tok)])])",
        "kept = ipywidgets.Output(); kept.append_display_data(VocabTable(tok))",
        "class App: pass\nkept = App(); kept.table = VocabTable(tok); kept.app = kept",
        "import types; kept = types.SimpleNamespace(table=VocabTable(tok))",
        "import argparse; kept = argparse.Namespace(tables=[VocabTable(tok)])",
    ],
)
def test_a_widget_stays_for_as_long_as_a_variable_holds_it(notebook, keep):
    notebook.run("a", f"{LOAD}\n{keep}")
    notebook.run("a", "del tok")
    assert notebook.count_alive() == 1
    notebook.run("b", "del kept")
    assert notebook.count_alive() == 0


def test_colab_sends_the_cells_id_in_its_own_way(notebook):
    for cell in ("a", "b", "a", "a"):
        notebook.shell.parent_header = {"metadata": {"colab": {"cell_id": cell}}}
        notebook.run(None, f"{LOAD}\nVocabTable(tok)")
    assert notebook.count_alive() == 2


def test_without_ids_nothing_is_closed(notebook):
    for _ in range(2):
        notebook.run(None, f"{LOAD}\nVocabTable(tok)")
    assert notebook.count_alive() == 2


def test_code_that_a_magic_runs_is_part_of_its_cell(notebook):
    notebook.shell.parent_header = {"metadata": {"cellId": "a"}}
    nested = "get_ipython().run_cell('display(VocabTable(tok))')"
    for _ in range(2):
        notebook.run("a", f"{LOAD}\n{nested}\ndel tok\nget_ipython().run_cell('pass')")
        assert notebook.count_alive() == 1


def test_a_callbacks_widget_does_not_belong_to_the_next_cell(notebook, tok):
    notebook.run("a", f"{LOAD}\nVocabTable(tok)")
    from_callback = VocabTable(tok)
    notebook.run("a", "pass")
    notebook.run("a", "pass")
    assert from_callback.workbench.tokenizer is tok
    from_callback.close()


def test_a_cell_waits_for_a_write_that_was_clicked_before_it(notebook):
    notebook.run("a", f"{LOAD}\nview = VocabTable(tok)")
    written = notebook.shell.user_ns["written"] = threading.Event()

    def write(_job):
        written.wait(0.3)
        written.set()

    notebook.shell.user_ns["view"]._state.jobs.write(write)
    notebook.run("b", "assert written.is_set()")


def test_a_scan_that_is_not_polled_never_runs_beside_a_cell(notebook):
    notebook.run("a", f"{LOAD}\nview = DatasetView(tok, ['Hello'] * 2_000_000)")
    widget = notebook.shell.user_ns["view"]._state
    options = result(widget, "dataset_info", options=None)["options"]
    reply = start(widget, "dataset_scan", options=options, full=True)
    check = "rows = view.report.scanned; time.sleep(0.3); assert view.report.scanned == rows"
    notebook.run("b", f"import time; {check}")
    assert follow(widget, reply, stop=True)["result"]["complete"] is False
