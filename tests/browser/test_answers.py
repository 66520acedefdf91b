"""Every action answers, and nothing that was typed or clicked is lost."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    LIGHT_IMPORTS,
    body_rows,
    button,
    cell,
    grid_of,
    open_notebook,
    open_tab,
    textbox,
)


@pytest.fixture
def view(notebook):
    return notebook.show("tok = example_tokenizer(); view = SpecialTokenEditor(tok); view")


def choose(view, token):
    cell(grid_of(view, "Special tokens"), token).click()
    expect(textbox(view, "Token name")).to_have_value(token)


@pytest.mark.exhaustive
def test_a_busy_kernel_and_a_reload(browser, server):
    server.set_subshells("disabled")
    try:
        notebook = open_notebook(server, browser)
        view = notebook.show(
            f"{LIGHT_IMPORTS}\ntok = example_tokenizer(); view = TokenizerView(tok); view"
        )
        open_tab(view, "Special tokens")
        choose(view, "<|pad|>")
        flag = server.folder / "go-on"
        notebook.python(
            f"import os, time\nwhile not os.path.exists('{flag}'): time.sleep(0.05)", wait=False
        )
        for name in ("whole words only", "strip spaces on the left"):
            view.get_by_label(name).check()
        button(view, "Assign pad_token").click()
        for token in ("<a>", "<b>", "<c>"):
            textbox(view, "New tokens").fill(token)
            button(view, "Add").dblclick()
        for refused in ("Hello", "a"):
            textbox(view, "New tokens").fill(refused)
            button(view, "Add").click()
        textbox(view, "New tokens").fill("<later>")
        button(view, "Undo").dblclick()
        open_tab(view, "Vocabulary")
        view.get_by_label("Match", exact=True).select_option("Regex")
        view.get_by_role("searchbox", name="Search tokens").fill("^ hel+o$")
        expect(view.locator(".total")).to_have_text("… of 1,014")
        flag.touch()
        expect(view.locator(".total")).to_have_text("1 of 1,015")
        pad = "tok.added_tokens_decoder[tok.pad_token_id]"
        assert notebook.value(f"[{pad}.single_word, {pad}.lstrip]") == [True, True]
        open_tab(view, "Special tokens")
        expect(textbox(view, "New tokens")).to_have_value("Hello\na\n<later>")

        open_tab(view, "Playground")
        button(view, "Ids").click()
        textbox(view, "Ids").fill("5, 6")
        button(view, "Chat").click()
        button(view, "Edit template").click()
        textbox(view, "Chat template").fill("my draft")
        notebook.wait_for("'my draft' in str(view.get_state('_chat'))", True)
        notebook.page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        notebook.page.reload()
        notebook.wait_for_kernel()
        expect(view.get_by_label("Match", exact=True)).to_have_value("regex")
        ids = notebook.value("view.filtered.id.astype(str).tolist()")
        expect(grid_of(view).locator(".rows .id")).to_have_text(ids)
        assert len(ids) == 1
        open_tab(view, "Playground")
        expect(textbox(view, "Chat template")).to_have_value("my draft")
        button(view, "Ids").click()
        expect(textbox(view, "Ids")).to_have_value("5, 6")
        assert notebook.errors == []
        notebook.close()
    finally:
        server.set_subshells(None)


def test_one_widget_shown_twice(notebook, tmp_path):
    notebook.show("tok = example_tokenizer(); view = SpecialTokenEditor(tok); display(view, view)")
    first, second = (notebook.page.locator(".tokview").nth(at) for at in (0, 1))
    choose(first, "<|pad|>")
    textbox(first, "Token name").fill("<typed>")
    choose(second, "<|turn|>")
    notebook.wait_for("view.selected_ids", [993])
    expect(textbox(first, "Token name")).to_have_value("<typed>")
    button(first, "Rename").click()
    notebook.wait_for("tok.convert_ids_to_tokens([992, 993])", ["<typed>", "<|turn|>"])

    for display, name in ((first, "one"), (second, "two")):
        (tmp_path / name).write_text(f"<{name}>")
        display.locator("input[type=file]").set_input_files(tmp_path / name)
        expect(display.get_by_role("group", name="Import preview")).to_contain_text(f"<{name}>")
    button(first, "Import").click()
    notebook.wait_for("tok.convert_ids_to_tokens([len(tok) - 1])", ["<one>"])


def test_answers_leave_when_they_are_out_of_date(notebook, view):
    textbox(view, "New tokens").fill("Hello")
    button(view, "Add").click()
    expect(view.get_by_role("alert")).to_be_visible()
    button(view, "pad not set").click()
    button(view, "Use '<|pad|>' as pad").click()
    expect(view.get_by_text("Done: Use '<|pad|>' as pad")).to_be_visible()
    expect(view.get_by_role("alert")).to_have_count(0)

    button(view, "Add").click()
    expect(view.get_by_role("alert")).to_be_visible()
    notebook.python(
        "view.workbench.add([f'<{letter}>' for letter in 'abcdefghijklmnopqrstuvwxyz'])"
    )
    expect(view.get_by_role("alert")).to_have_count(0)
    textbox(view, "New tokens").fill("<new>\n<a>")
    button(view, "Add").click()
    expect(view.get_by_text("Already in the vocabulary: '<a>'")).to_be_visible()
    expect(cell(grid_of(view, "Special tokens"), "<new>")).to_be_in_viewport(ratio=0.9)


def test_bos_that_is_cleared_and_assigned_again_offers_its_switch(notebook, view):
    choose(view, "<|bos|>")
    button(view, "Clear bos_token").click()
    expect(view.get_by_text("Texts no longer start with '<|bos|>'")).to_be_visible()
    button(view, "Assign bos_token").click()
    expect(view.get_by_text("is not added to texts")).to_be_visible()
    view.get_by_label("add BOS to every text").check()
    notebook.wait_for("tok('').input_ids", [990])


@pytest.mark.parametrize(
    ("typed", "meant"), [("padding", "pad"), ("Image_Token", "image"), ("Pad Token", "pad")]
)
def test_a_slip_does_not_become_a_role(notebook, view, typed, meant):
    choose(view, "<|pad|>")
    textbox(view, "Role").press_sequentially(f"{typed}\n")
    expect(button(view, f"Assign {meant}_token")).to_be_focused()
    assert notebook.value("len(view.workbench.history)") == 0


def test_what_was_typed_is_saved_or_named(notebook, tmp_path):
    folder = str(tmp_path / "origin")
    view = notebook.show(
        f"example_tokenizer().save_pretrained({folder!r}); SpecialTokenEditor({folder!r})"
    )
    button(view, "Settings").click()
    textbox(view, "Model max length").fill("1,5")
    button(view, "Save…").click()
    expect(view.get_by_role("dialog")).to_contain_text("not applied, and so not in the files")
    button(view, "Settings").click()
    textbox(view, "Model max length").fill("4,096")
    button(view, "Save…").click()
    expect(textbox(view, "Folder")).to_have_value(folder)
    button(view, "Save").click()
    expect(view.get_by_text("Saved and verified")).to_be_visible()
    assert notebook.value(f"Workbench({folder!r}).tokenizer.model_max_length") == 4096

    other = str(tmp_path / "other")
    notebook.python(f"small.wordpiece().save_pretrained({other!r})")
    textbox(view, "Folder").fill(other)
    expect(view.get_by_role("alert")).to_contain_text("holds another tokenizer: it has 60 tokens")


def test_the_token_column_shows_a_long_name_at_600_pixels(notebook, add_style):
    add_style(".tokview { width: 600px !important }")
    view = notebook.show(
        "view = SpecialTokenEditor(example_tokenizer())\n"
        "view.workbench.add('<|finetune_right_pad_id|>'); view"
    )
    name = body_rows(grid_of(view, "Special tokens")).filter(has_text="finetune").locator(".tail")
    assert name.evaluate("cell => cell.scrollWidth <= cell.clientWidth")


def test_selecting_all_opens_no_token_and_an_empty_range_says_why(notebook):
    view = notebook.show("VocabTable(example_tokenizer())")
    grid_of(view).press("Control+a")
    expect(view.get_by_text("1,014 tokens selected")).to_be_visible()
    expect(view.locator(".pane")).to_have_count(0)
    body_rows(grid_of(view)).first.click()
    expect(view.locator(".pane")).to_have_count(1)
    button(view, "Charts").click()
    textbox(view, "Least bytes").fill("5")
    textbox(view, "Most bytes").fill("2")
    expect(view.get_by_text("The first length is above the second")).to_be_visible()
