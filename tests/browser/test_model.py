import json
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from playwright.sync_api import expect

from tests.support import models, real
from tests.support.browser import body_rows, button, cell, grid_of, open_tab, textbox

GENERATE = """
import sys, transformers
tok = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
assert tok.pad_token_id == model.generation_config.pad_token_id == 49153
assert len(model.lm_head.weight) == len(tok) == 49154
batch = tok("<tool>The capital of France is", return_tensors="pt")
print(tok.decode(model.generate(**batch, max_new_tokens=4, do_sample=False)[0]))
"""


def show_with_weights(notebook, folder):
    models.need_torch()
    return notebook.show(
        "from transformers import AutoModelForCausalLM, AutoTokenizer\n"
        f"view = TokenizerView(AutoTokenizer.from_pretrained({str(folder)!r}), "
        f"AutoModelForCausalLM.from_pretrained({str(folder)!r})); view"
    )


def save(view, name=None):
    button(view, "Save…").click()
    if name:
        textbox(view, "Folder").fill(name)
    else:
        expect(textbox(view, "Folder")).not_to_have_value("")
    button(view, "Save").click()
    return view.get_by_role("dialog")


@pytest.mark.exhaustive
def test_smollm2_gets_a_token_and_a_pad_and_is_saved_over_its_folder(notebook):
    folder = shutil.copytree(real.with_weights("smollm2"), notebook.server.folder / "smol")
    view = show_with_weights(notebook, folder)
    open_tab(view, "Special tokens")
    textbox(view, "New tokens").fill("<tool>")
    button(view, "Add").click()
    expect(view).to_contain_text("49,152 rows for 49,153 tokens")
    button(view, "Sync model").click()
    expect(view).to_contain_text("model unsaved")
    open_tab(view, "Checks")
    button(view, "Add '<|pad|>' as pad, and sync the model").click()
    expect(view).to_contain_text("49,154 rows for 49,154 tokens")

    form = save(view)
    expect(form).to_contain_text("Saved with the model", timeout=90_000)
    expect(form.get_by_label("Include the model")).to_be_checked()
    expect(view).not_to_contain_text("unsaved")
    assert not list(folder.glob("*.bak"))
    command = [sys.executable, "-c", GENERATE, folder]
    assert subprocess.check_output(command, text=True).startswith(
        "<tool>The capital of France is Paris"
    )


def test_the_table_shows_untrained_tokens_and_neighbours(notebook):
    view = show_with_weights(notebook, real.with_weights("gpt2"))
    grid = grid_of(view)
    view.get_by_label("Kind", exact=True).select_option(label="Untrained")
    view.get_by_role("searchbox", name="Search tokens").fill("external")
    expect(body_rows(grid)).to_have_count(2)
    notebook.wait_for("view.filtered.text.tolist()", [" externalTo", " externalToEVA"])
    view.get_by_label("Kind", exact=True).select_option(label="All kinds")
    view.get_by_role("searchbox", name="Search tokens").fill("#5822")
    cell(grid, "5822").click()
    view.get_by_role("group", name="Nearest tokens").get_by_text("queen").click()
    notebook.wait_for("view.selection.text.tolist()", [" queen"])


def test_a_llava_processor_is_renamed_saved_once_and_runs(notebook, tok):
    folder = notebook.server.folder / "llava"
    for part in models.llava(tok):
        part.save_pretrained(folder)
    view = notebook.show(
        "from transformers import AutoProcessor\n"
        "SpecialTokenEditor(AutoProcessor.from_pretrained('llava'))"
    )
    view.get_by_role("searchbox", name="Filter special tokens").fill("<image>")
    cell(grid_of(view, "Special tokens"), "<image>").click()
    textbox(view, "Token name").fill("<picture>")
    button(view, "Rename").click()
    expect(view).to_contain_text("unsaved")
    expect(save(view)).to_contain_text("Saved and verified", timeout=90_000)
    assert models.run_llava(folder).count("<picture>") == 4


def test_a_folders_stop_id_is_fixed_without_its_weights(notebook):
    folder = models.checkpoint(notebook.server.folder / "endless")
    models.put(folder / "generation_config.json", eos_token_id=7)
    view = notebook.show("TokenizerView('endless')")
    open_tab(view, "Checks")
    expect(view).to_contain_text("stop-id-wrong")
    button(view, "Sync model" if find_spec("torch") else "Sync ids").click()
    expect(view).not_to_contain_text("stop-id-wrong")
    button(view, "Save…").click()
    view.get_by_label("Include the model").uncheck()
    textbox(view, "Folder").fill("renamed")
    button(view, "Save").click()
    form = view.get_by_role("dialog")
    expect(form).to_contain_text("Saved only the tokenizer", timeout=90_000)
    expect(form).to_contain_text("This folder has no model")
    textbox(view, "Folder").fill("endless")
    button(view, "Save").click()
    expect(form).to_contain_text("Wrote generation_config.json.", timeout=90_000)
    assert json.loads((folder / "generation_config.json").read_text())["eos_token_id"] == 991
