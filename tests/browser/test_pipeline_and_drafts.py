"""The pipeline by clicks, and what is typed or ticked staying where it is."""

import json

from playwright.sync_api import expect

from tests.support.browser import button, cell, grid_of, open_tab, shown_ids, textbox

WORDS = "[f'Straßenbahn{n % 7} fährt über Brücke{n % 5} zum Bahnhof' for n in range(200)]"


def test_a_setting_shows_its_effect_and_changes_the_stages(notebook):
    view = notebook.show("tok = real.load('bert-short'); TokenizerView(tok, text='The Thé')")
    open_tab(view, "Playground")
    button(view, "Stages").click()
    stages = view.get_by_role("group", name="Stages")
    expect(stages).to_contain_text("lower case.the·the")
    button(view, "Settings").click()
    expect(view.get_by_role("group", name="Setting: lower case")).to_contain_text("becomes unknown")
    expect(view.get_by_role("checkbox", name="add a space in front")).to_be_disabled()
    view.get_by_role("checkbox", name="lower case").uncheck()
    expect(stages).to_contain_text("In tokenizer.json")
    assert notebook.value("tok.tokenize('The')") == ["[UNK]"]


def test_a_template_from_the_starter_and_arguments_as_they_were_typed(notebook):
    view = notebook.show("tok = real.load('gpt2-short'); Playground(tok)")
    button(view, "Chat").click()
    button(view, "Edit template").click()
    button(view, "Start from an example").click()
    expect(view.locator(".counts:visible")).to_contain_text("trained on")
    editor = textbox(view, "Chat template")
    editor.fill("{{ messages[1].tool_calls[0].function.arguments | tojson }}")
    editor.select_text()
    button(view, "Mark as the assistant's").click()
    assert editor.input_value().startswith("{% generation %}{{ messages")
    button(view, "Messages").click()
    button(view, "Tool call").click()
    arguments = '{"2": 20.0, "1": 12345678901234567890}'
    textbox(view, "Arguments in call 1 of message 2").fill(arguments)
    textbox(view, "Message 1").fill("Another question")
    ids = notebook.value(f"tok({json.dumps(arguments)}).input_ids")
    expect(shown_ids(view)).to_have_text(", ".join(map(str, ids)))


def test_a_pasted_row_moves_into_the_form_with_its_tools(notebook):
    template = "{{ messages[0].content }}{{ tools | tojson }}"
    view = notebook.show(
        f"tok = example_tokenizer(); tok.chat_template = {template!r}; Playground(tok)"
    )
    row = {"messages": [{"role": "user", "content": "Halve"}], "tools": [{"default": 20.0}]}
    button(view, "Chat").click()
    as_json = view.get_by_role("checkbox", name="JSON")
    as_json.check()
    textbox(view, "Messages as JSON").fill(repr(row))
    as_json.click()
    expect(textbox(view, "Message 1")).to_have_value("Halve")
    assert json.loads(textbox(view, "Tools as JSON").input_value()) == row["tools"]
    ids = notebook.value("tok('Halve[{\"default\": 20.0}]', add_special_tokens=False).input_ids")
    expect(shown_ids(view)).to_have_text(", ".join(map(str, ids)))

    as_json.check()
    other = repr(row | {"tools": [{"default": 1}]})
    textbox(view, "Messages as JSON").fill(other)
    as_json.click()
    expect(view.get_by_role("alert")).to_contain_text("the Tools box has others")
    expect(textbox(view, "Messages as JSON")).to_have_value(other)


def test_a_form_that_comes_late_takes_the_focus_only_from_its_own_place(notebook):
    flag = notebook.server.folder / "send-the-panels"
    wait = f"import os, time\nwhile not os.path.exists({str(flag)!r}): time.sleep(0.05)"
    notebook.start(f"display(*(TokenizerView(example_tokenizer()) for _ in 'ab'))\n{wait}")
    left, stayed = (notebook.page.locator(".tokview").nth(number) for number in (0, 1))
    try:
        button(left, "Settings").click()
        expect(left.get_by_role("dialog")).to_have_text("Loading…")
        notebook.page.keyboard.press("Escape")
        expect(left.get_by_role("dialog")).to_have_count(0)
        button(left, "Settings").click()
        button(stayed, "Save…").click()
    finally:
        flag.touch()
    expect(textbox(stayed, "Folder")).to_be_focused()
    expect(left.get_by_role("combobox", name="Padding side")).to_be_visible()
    expect(textbox(stayed, "Folder")).to_be_focused()


def test_a_tick_stays_and_apply_shows_the_gain(notebook):
    view = notebook.show(f"TokenizerView(example_tokenizer(), corpus={WORDS})")
    button(view, "Grow").click()
    keeps = view.get_by_role("checkbox", name="keep its ids")
    expect(keeps).to_be_checked()
    keeps.uncheck()
    button(view, "Measure").click()
    button(view, "Grow").click()
    expect(keeps).not_to_be_checked()
    textbox(view, "Tokens to learn").fill("5")
    button(view, "Apply").click()
    expect(view.get_by_role("group", name="Gain")).to_contain_text("5 tokens learned")
    button(view, "Learn more tokens").click()
    expect(button(view, "Apply")).to_be_visible()


def test_a_stopped_read_leads_back_to_the_first_corpus(notebook):
    path = notebook.server.folder / "endless.txt"
    path.write_text("".join(f"line {n} of a long text\n" for n in range(1_500_000)))
    view = notebook.show(f"TokenizerView(example_tokenizer(), corpus={WORDS})")
    expect(view.locator(".corpus-name")).to_contain_text("200 texts")
    textbox(view, "Corpus path").fill(f'"{path}"')
    button(view, "Read").click()
    button(view, "Stop").first.click()
    view.get_by_role("button", name="Back to").click()
    expect(view.locator(".corpus-name")).to_contain_text("200 texts")


def test_faulty_rows_are_listed_and_a_cut_keeps_the_whole_scan(notebook):
    rows = "[{'text': None if n == 1100 else 'Hello ' * (n % 9 + 1)} for n in range(1200)]"
    view = notebook.show(f"DatasetView(example_tokenizer(), {rows})")
    button(view, "Scan all").click()
    scan = view.get_by_role("group", name="Scan")
    expect(scan).to_contain_text("All 1,200 rows")
    button(view, "Open row 1100").click()
    expect(view.get_by_role("group", name="Row", exact=True)).to_contain_text("textNone")
    textbox(view, "Max length").fill("6")
    button(view, "Cut rows there").click()
    expect(scan).to_contain_text("cut by max length")
    expect(scan).to_contain_text("All 1,200 rows")


def test_a_typed_name_outlasts_a_rename_elsewhere_and_the_origin_is_named(notebook):
    folder = notebook.server.folder / "origin"
    notebook.python(f"example_tokenizer().save_pretrained({str(folder)!r})")
    view = notebook.show(f"view = TokenizerView({str(folder)!r}); view")
    open_tab(view, "Special tokens")
    cell(grid_of(view, "Special tokens"), "992").click()
    textbox(view, "Token name").fill("<half")
    notebook.python("view.workbench.rename('<|pad|>', '<|filler|>')")
    expect(cell(grid_of(view, "Special tokens"), "<|filler|>")).to_be_visible()
    expect(textbox(view, "Token name")).to_have_value("<half")
    button(view, "Save…").click()
    expect(view.get_by_role("dialog")).to_contain_text("a new name for <|filler|>")
    expect(view.get_by_role("dialog").get_by_role("alert")).to_contain_text("replaces the original")
