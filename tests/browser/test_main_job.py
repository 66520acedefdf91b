import os
import subprocess

import pytest
from playwright.sync_api import expect
from transformers import AutoTokenizer

from tests.support import real
from tests.support.browser import body_rows, button, cell, grid_of, open_tab, shown_ids, textbox
from tests.support.sweeps import sweep

AUDIO = {"audio": "<audio_soft_token>", "boa": "<start_of_audio>", "eoa": "<end_of_audio>"}
RELOAD = """
import sys, transformers
tok = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
print(tok.audio_token_id, tok.boa_token_id, tok.eoa_token_id, tok.pad_token_id)
"""


def test_llama3_becomes_an_audio_tokenizer_by_clicks_and_keys(notebook):
    real.folder("llama3")
    view, keys = (
        notebook.show("display(TokenizerView(real.load('llama3')))"),
        notebook.page.keyboard,
    )
    grid = grid_of(view)
    expect(grid).to_have_attribute("aria-rowcount", "128257")  # With the header row.
    cell(grid, "3").click()
    for key in ("b", "d", "d", "a", "m", "End"):
        keys.press(key)
    expect(body_rows(grid).last).to_contain_text("128255<|reserved_special_token_247|>")
    assert notebook.cell_count() == 1

    view.get_by_role("searchbox", name="Search tokens").press_sequentially("hello")
    expect(body_rows(grid)).to_have_count(7)
    expect(body_rows(grid).nth(3)).to_contain_text("24748·helloĠhello")

    open_tab(view, "Special tokens")
    textbox(view, "New tokens").press_sequentially("\n".join(AUDIO.values()))
    button(view, "Add").click()
    special = grid_of(view, "Special tokens")
    chosen = {**AUDIO, "pad": "<|finetune_right_pad_id|>"}
    for (role, text), id_ in zip(chosen.items(), (128256, 128257, 128258, 128004), strict=True):
        view.get_by_role("searchbox", name="Filter special tokens").fill(text)
        expect(body_rows(special)).to_have_count(1)
        cell(special, text).click()
        expect(textbox(view, "Token name")).to_have_value(text)
        view.get_by_label("Role", exact=True).press_sequentially(f"{role}_token\n")
        expect(button(view, f"{role} {text} {id_}")).to_be_visible()

    open_tab(view, "Playground")
    textbox(view, "Text").press_sequentially("hi<start_of_audio>")
    expect(shown_ids(view)).to_have_text("128000, 6151, 128257")

    button(view, "Save…").click()
    textbox(view, "Folder").press_sequentially("llama-audio")
    folder = notebook.server.folder / "llama-audio"
    expect(view.get_by_role("dialog")).to_contain_text(f"{folder}This folder will be created")
    button(view, "Save").click()
    expect(view.get_by_role("dialog")).to_contain_text("Saved and verified", timeout=90_000)

    saved = AutoTokenizer.from_pretrained(folder)
    ids = (saved.audio_token_id, saved.boa_token_id, saved.eoa_token_id, saved.pad_token_id)
    assert ids == (128256, 128257, 128258, 128004)
    for python in filter(None, os.environ.get("TOKVIEW_OTHER_PYTHONS", "").split(os.pathsep)):
        printed = subprocess.check_output([python, "-c", RELOAD, folder], text=True)
        assert tuple(map(int, printed.split())) == ids


def test_the_save_form_names_what_it_moves_aside_before_and_after(notebook):
    folder = notebook.server.folder / "in-use"
    (folder / "additional_chat_templates").mkdir(parents=True)
    (folder / "additional_chat_templates/old.jinja").write_text("old")
    view = notebook.show("TokenizerView(example_tokenizer())")
    button(view, "Save…").click()
    textbox(view, "Folder").fill("in-use")
    form, kept = view.get_by_role("dialog"), "old.tokview-1.jinja.bak"
    expect(form).to_contain_text("Will be moved aside")
    expect(form).to_contain_text(f"old.jinja → {kept}")
    button(view, "Save").click()
    expect(form).to_contain_text("Moved aside")
    expect(form).to_contain_text(kept)
    assert (folder / "additional_chat_templates" / kept).read_text() == "old"


def test_the_job_by_keyboard_alone(notebook):
    view, keys = notebook.show("TokenizerView(example_tokenizer())"), notebook.page.keyboard

    def tab_to(control, key="Tab"):
        for _ in range(30):
            if control.evaluate("element => element.matches(':focus')"):
                return
            keys.press(key)
        raise AssertionError(f"{key} never reaches {control}")

    button(view, "Undo").focus()
    tab_to(view.get_by_role("searchbox", name="Search tokens"))
    keys.type("hello")
    expect(body_rows(grid_of(view))).to_have_count(3)
    tab_to(view.get_by_role("tab", name="Vocabulary"), "Shift+Tab")
    keys.press("ArrowRight")
    tab_to(textbox(view, "New tokens"))
    keys.type("<audio>\n<filler>")
    keys.press("Control+Enter")
    for role, text in (("audio", "<audio>"), ("pad", "<filler>")):
        expect(textbox(view, "Token name")).to_have_value(text)
        tab_to(view.get_by_label("Role", exact=True))
        keys.type(f"{role}\n")
        expect(button(view, f"Clear {role}_token")).to_be_visible()
        tab_to(grid_of(view, "Special tokens"), "Shift+Tab")
        keys.press("ArrowDown")
    tab_to(button(view, "Save…"), "Shift+Tab")
    keys.press("Enter")
    expect(textbox(view, "Folder")).to_be_focused()
    keys.type("by-keys\n")
    expect(view.get_by_role("dialog")).to_contain_text("Saved and verified")
    keys.press("Escape")
    expect(button(view, "Save…")).to_be_focused()
    saved = AutoTokenizer.from_pretrained(notebook.server.folder / "by-keys")
    assert (saved.audio_token_id, saved.pad_token_id) == (1014, 1015)


def test_a_token_is_text_and_nothing_in_it_is_invisible(notebook):
    attack = "<img src=x onerror=window.attacked=1>"
    view = notebook.show(
        f"view = TokenizerView(example_tokenizer(), query='#1014-1016', text={attack!r})\n"
        f"view.workbench.add([{attack!r}, 'a\\u202eb\\u200b\\t\\n', 'x' * 9999])\n"
        f"view.workbench.set_role('pad_token', {attack!r}); view"
    )
    rows = body_rows(grid_of(view))
    expect(rows.first).to_contain_text(attack.replace(" ", "·"))
    expect(rows.nth(1)).to_contain_text("aU+202EbU+200B→↵")
    widths = {row.get_by_role("gridcell").nth(1).bounding_box()["width"] for row in rows.all()}
    assert len(widths) == 1
    for name in ("Special tokens", "Playground", "Changes"):
        open_tab(view, name)
        expect(view.get_by_role("tabpanel")).to_contain_text("onerror=")
    assert view.locator("img").count() == 0
    assert notebook.page.evaluate("window.attacked") is None


@pytest.mark.parametrize(
    "name", sweep([*real.SHORT, "spec-tokens"], quick=["t5-short", "wav2vec2", "spec-tokens"])
)
def test_every_kind_of_tokenizer_displays_and_searches(notebook, name):
    real.folder(name)
    view = notebook.show(f"TokenizerView(real.load({name!r}))")
    expect(view.locator(".title")).to_contain_text(name)
    view.get_by_role("searchbox", name="Search tokens").fill("e")
    expect(grid_of(view).locator("mark").first).to_be_visible()
    open_tab(view, "Playground")
    textbox(view, "Text").fill("HELLO YOU")
    expect(view.get_by_role("option").first).to_be_visible()
    expect(view.get_by_role("alert")).to_have_count(0)
