import re

import pytest
from playwright.sync_api import expect

from tests.support import configs, models, real
from tests.support.browser import body_rows, button, cell, clipboard, grid_of, open_tab, textbox
from tests.support.needs import V5


@pytest.fixture
def view(notebook):
    shown = notebook.show("tok = example_tokenizer(); view = TokenizerView(tok, height=640); view")
    open_tab(shown, "Special tokens")
    return shown


def test_claim_rename_flags_and_remove(notebook, view):
    grid = grid_of(view, "Special tokens")
    run = cell(grid, "folded <|reserved_0…19|>")
    run.click()
    cell(grid, "<|reserved_1|>").click()
    expect(textbox(view, "Token name")).to_have_value("<|reserved_1|>")
    textbox(view, "Token name").fill("<|eos|>")
    button(view, "Rename").click()
    expect(view.get_by_role("group", name="Editor").get_by_role("alert")).to_contain_text("exists")
    expect(textbox(view, "Token name")).to_have_value("<|eos|>")
    textbox(view, "Token name").fill("<tool>")
    button(view, "Rename").click()
    expect(body_rows(grid).filter(has_text="<tool>")).to_contain_text("renamed")
    view.get_by_label("whole words only").click()
    expect(view.get_by_label("whole words only")).to_be_checked()

    view.get_by_label("Where they go").select_option("Use free slots")
    textbox(view, "New tokens").fill("<a>")
    button(view, "Add").click()
    expect(view.get_by_text("keeps id 994")).to_be_visible()
    view.get_by_label("Where they go").select_option("Append")
    textbox(view, "New tokens").fill("<|audio_{0..4095}|>")
    button(view, "Add").click()
    button(view, "Remove 4,096 tokens").click()  # The new run is chosen whole.
    expect(view.locator(".facts")).to_contain_text("1,014 tokens")
    assert notebook.value("tok.convert_ids_to_tokens([994, 995])") == ["<a>", "<tool>"]
    assert notebook.value("tok.added_tokens_decoder[995].single_word")


def test_a_refusal_keeps_the_text_and_offers_its_way_out(notebook, view):
    textbox(view, "New tokens").fill("<a>\nHello")
    button(view, "Add").click()
    expect(view.get_by_role("alert")).to_contain_text("'Hello' is an ordinary token")
    expect(textbox(view, "New tokens")).to_have_value("<a>\nHello")
    button(view, "Promote anyway").click()
    expect(textbox(view, "New tokens")).to_have_value("")
    assert notebook.value("'Hello' in tok.all_special_tokens")


def test_words_that_the_vocabulary_has_can_be_left_out(notebook, view, tmp_path):
    textbox(view, "New tokens").fill("Hello\n<a>\n!")
    button(view, "Add").click()
    expect(view.get_by_role("alert")).to_contain_text(
        "2 ordinary tokens among these: 'Hello' and '!'"
    )
    button(view, "Add only the others").click()
    expect(textbox(view, "Token name")).to_have_value("<a>")

    (tmp_path / "a.json").write_text('["Hello", "<b>"]')
    view.locator("input[type=file]").set_input_files(tmp_path / "a.json")
    view.get_by_label("leave out ordinary tokens").click()
    expect(view.get_by_role("group", name="Import preview")).to_contain_text("left out: 'Hello'")
    button(view, "Import").click()
    expect(textbox(view, "Token name")).to_have_value("<b>")
    assert notebook.value("[len(tok), 'Hello' in tok.get_added_vocab()]") == [1016, False]


def test_a_refusal_comes_into_view_with_its_button(notebook):
    real.folder("bert-short")
    view = notebook.show(
        "view = TokenizerView(real.load('bert-short'), height=420)\n"
        "view.workbench.add(['<a>', '<b>'])\n"
        "view.workbench.set_role('cls_token', None, force=True); view.selected_ids = [4185]; view"
    )
    open_tab(view, "Special tokens")
    button(view, "Remove").click()
    expect(view.get_by_role("alert")).to_be_in_viewport(ratio=0.95)
    if V5:  # Only there does the class put [CLS] back.
        button(view, "Save…").click()
        textbox(view, "Folder").fill("no-cls")
        button(view, "Save").click()
        expect(button(view, "Use the generic class")).to_be_in_viewport(ratio=0.95)
        button(view, "Use the generic class").click()
        expect(view.get_by_role("dialog")).to_contain_text("Saved and verified")
        expect(textbox(view, "Folder")).to_be_focused()


def test_settings_history_and_code(notebook, view):
    button(view, "Settings").click()
    view.get_by_label("Padding side").select_option("left")
    expect(view.get_by_role("tab", name="Changes")).to_contain_text("1")
    view.get_by_label("add EOS to every text").click()
    expect(view.get_by_label("add EOS to every text")).to_be_checked()
    textbox(view, "Model max length").fill("many")
    expect(view.get_by_role("alert")).to_contain_text("not a whole number")
    button(view, "Close").click()

    open_tab(view, "Changes")
    notebook.python("tok.pad_token = '<|pad|>'")
    history = view.get_by_role("group", name="History")
    expect(history).to_contain_text("Unsaved changes")
    expect(history).to_contain_text("Outside tokview: pad_token: not set → '<|pad|>'")
    button(view, "Undo").click()
    expect(history.locator("s")).to_contain_text("Outside tokview")
    assert notebook.value("[tok.pad_token, tok.padding_side, tok('').input_ids]") == [
        None,
        "left",
        [990, 991],
    ]
    button(view, "Copy code").click()
    expect(button(view, "Copied")).to_be_visible()
    assert clipboard(notebook.page).strip() == notebook.python("print(view.workbench.to_code())")
    button(view, "Redo").click()
    expect(button(view, "pad <|pad|> 992")).to_be_visible()


def test_importing_a_file_with_45_roles(notebook, view, tmp_path):
    picker = view.locator("input[type=file]")
    (tmp_path / "cut.json").write_text('[\n"<a>",')
    picker.set_input_files(tmp_path / "cut.json")
    expect(view.get_by_role("alert")).to_contain_text("cut.json, line 2")

    path = configs.write(tmp_path, configs.vision_roles(), "special_tokens_map.json")
    path.write_text(path.read_text() + " " * 2_500_000)  # Several chunks.
    picker.set_input_files(path)
    expect(view.get_by_role("group", name="Import preview")).to_contain_text("45 roles")
    assert notebook.value("len(tok)") == 1014
    button(view, "Import").click()
    expect(button(view, "39 more roles")).to_be_visible()
    assert view.locator(".header").bounding_box()["height"] < 120
    expect(view.locator(".told:visible")).to_contain_text("Done: Import")
    assert notebook.value("len(view.workbench.history)") == 1


def test_an_import_goes_where_the_menu_says(notebook, view, tmp_path):
    (tmp_path / "a.txt").write_text("<a>\n<b>")
    view.locator("input[type=file]").set_input_files(tmp_path / "a.txt")
    preview = view.get_by_role("group", name="Import preview")
    expect(preview).to_contain_text("Appends 2 new tokens from id 1014")
    view.get_by_label("Where they go").select_option(label="Use free slots")
    expect(preview).to_contain_text("Uses free slots for 2 new tokens from id 994")
    button(view, "Import").click()
    notebook.wait_for("[len(tok), tok.convert_tokens_to_ids('<b>')]", [1014, 995])


def test_checks_fix_with_one_click_and_the_save_form_lists_errors(notebook, view):
    notebook.python("tok.audio_token = '<|reserved_0|>'")
    expect(view.get_by_role("tab", name="Checks")).to_have_text("Checks3")
    button(view, "Save…").click()
    expect(view.get_by_role("dialog")).to_contain_text("Open errorsrole-not-saved")
    textbox(view, "Folder").press("Escape")
    open_tab(view, "Checks")
    button(view, "id 994").click()
    expect(grid_of(view).locator("[aria-selected=true]")).to_contain_text("<|reserved_0|>")
    open_tab(view, "Checks")
    view.get_by_text("Preview the fix").first.click()
    expect(view.get_by_text("bench.set_role('audio_token', '<|reserved_0|>')")).to_be_visible()
    button(view, "Make audio_token permanent").click()
    expect(view.get_by_role("tab", name="Checks")).to_have_text("Checks2")
    expect(view.get_by_text("Done: Make audio_token permanent")).to_be_visible()
    button(view, "Try in playground").click()
    expect(view.get_by_text("A second BOS")).to_be_visible()


def test_the_save_form_names_what_it_replaces_and_what_went_wrong(notebook, view):
    notebook.python("view.workbench.save('earlier'); tok.pad_token = '<filler>'")
    button(view, "Save…").click()
    form = view.get_by_role("dialog")
    expect(form).to_contain_text("Replaces chat_template.jinja, tokenizer.json, tokenizer_config")
    button(view, "Save").click()
    expect(form.get_by_role("alert")).to_contain_text("Nothing was saved")


def test_the_model_in_the_header(notebook):
    models.need_torch()
    view = notebook.show(
        "from tests.support import models\n"
        "view = TokenizerView(example_tokenizer(), models.llama(1014)); view"
    )
    notebook.python("view.workbench.add('<a>')")
    expect(view.locator(".header")).to_contain_text("1,014 rows for 1,015 tokens")
    button(view, "Sync model").click()
    expect(view.locator(".header")).to_contain_text("1,015 rows for 1,015 tokens")
    expect(button(view, "Sync model")).to_have_count(0)
    expect(view.locator(".header")).to_contain_text("Done: Sync the model")


def test_what_cannot_be_done_is_disabled_with_the_reason(notebook, tmp_path):
    view = notebook.show("SpecialTokenEditor(real.load('wav2vec2'))")
    cell(grid_of(view, "Special tokens"), "<s>").click()
    expect(textbox(view, "Token name")).to_be_disabled()
    expect(view.get_by_text("vocabulary file cannot be rewritten")).to_be_visible()

    view = notebook.show(f"TokenizerView({str(configs.write(tmp_path, configs.speech_v5()))!r})")
    open_tab(view, "Special tokens")
    expect(body_rows(grid_of(view, "Special tokens")).last).to_contain_text("80 free slots")
    for name in ("Add", "Import…", "Undo", "Save…"):
        expect(button(view, name)).to_have_count(0)
    expect(view.get_by_text("was opened alone")).to_be_visible()
    open_tab(view, "Vocabulary")
    view.get_by_role("searchbox", name="Search tokens").fill("speech")
    expect(body_rows(grid_of(view))).to_have_text([re.compile(r"^–<\|speech\|>")])


def test_the_pane_of_a_run_does_not_outlive_the_run(notebook, view):
    cell(grid_of(view, "Special tokens"), "folded <|reserved_0…19|>").click()
    expect(button(view, "Remove 20 tokens")).to_be_visible()
    notebook.python("view.workbench.claim(['<x>', '<y>'])")
    expect(cell(grid_of(view, "Special tokens"), "<x>")).to_be_visible()
    expect(view.get_by_text("Choose a token to rename")).to_be_visible()


def test_the_focus_stays_in_the_widget_when_its_control_goes_away(notebook, view):
    textbox(view, "New tokens").fill("<a>")
    button(view, "Add").click()
    textbox(view, "Token name").fill("<b>")
    textbox(view, "Token name").press("Enter")
    expect(button(view, "Rename")).to_have_count(0)
    expect(textbox(view, "Token name")).to_be_focused()
    button(view, "Remove").press("Enter")
    expect(grid_of(view, "Special tokens")).to_be_focused()


def test_a_save_report_goes_once_it_is_out_of_date(notebook, view):
    button(view, "Save…").click()
    textbox(view, "Folder").press_sequentially("soon-stale\n")
    expect(view.get_by_text("Saved and verified")).to_be_visible()
    notebook.python("view.workbench.add('<late>')")
    expect(view.get_by_text("Saved and verified")).to_have_count(0)


def test_the_checks_for_llama_cpp_have_a_switch(notebook):
    view = notebook.show(
        "tok = example_tokenizer()\n"
        "Workbench(tok).add('qzq', special=False, single_word=True); TokenizerView(tok)"
    )
    open_tab(view, "Checks")
    findings = view.get_by_role("group", name="Findings")
    expect(findings).to_contain_text("pad-missing")
    expect(findings).not_to_contain_text("flags-ignored")
    view.get_by_role("checkbox", name="Also check for llama.cpp").check()
    button(findings, "Learn as ordinary words").click()
    expect(findings).to_contain_text("Done: Learn as ordinary words")
    expect(findings).not_to_contain_text("flags-ignored")
