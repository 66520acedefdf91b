import json

from playwright.sync_api import expect
from transformers import AutoTokenizer

from tests.support import texts
from tests.support.browser import body_rows, button, grid_of, open_tab, textbox
from tests.support.kinds import pieces, total
from tokview import example_tokenizer

GERMAN = texts.invented(texts.LATIN, 2000)


def test_measure_grow_and_shrink_by_clicks(notebook, tmp_path):
    file = tmp_path / "<b>german.jsonl"
    file.write_text("".join(json.dumps({"de": text, "by": "me"}) + "\n" for text in GERMAN))
    view = notebook.show("tok = example_tokenizer(); view = TokenizerView(tok); view")
    open_tab(view, "Corpus")
    view.locator("input[type=file]").set_input_files(file)
    button(view.get_by_role("group", name="Column"), "de").click()
    expect(view).to_contain_text("<b>german.jsonl 2,000 texts")
    comparison = view.get_by_role("group", name="Comparison")
    before = total(example_tokenizer(), GERMAN)
    expect(comparison).to_contain_text(f"{before:,} tokens")
    expect(
        view.get_by_role("group", name="Costliest words").locator(".token").first
    ).to_be_visible()

    button(view, "Grow").click()
    effect = view.get_by_role("group", name="Effect")
    expect(effect).to_contain_text("of words split anew")
    view.get_by_role("checkbox", name="keep its ids").check()
    expect(effect).to_contain_text("code: split as before")
    slider = view.get_by_role("slider", name="Vocabulary size")
    slider.fill("1113")
    slider.press("ArrowRight")
    expect(textbox(view, "Tokens to learn")).to_have_value("100")
    expect(effect).to_contain_text("100 tokens would come")
    button(view, "Apply").click()
    expect(view).to_contain_text("Done: Learn 100 tokens")
    assert notebook.value("len(tok)") == 1114

    button(view, "Measure").click()
    expect(comparison.get_by_role("group", name="before your edits")).to_contain_text(f"{before:,}")
    open_tab(view, "Vocabulary")
    button(grid_of(view), "count").click()
    notebook.wait_for("view.filtered['count'].is_monotonic_decreasing", True)
    most = notebook.value("int(view.filtered['count'][0])")
    expect(body_rows(grid_of(view)).first).to_contain_text(f"{most:,}")

    button(view, "Undo").click()
    open_tab(view, "Corpus")
    button(view, "Shrink").click()
    textbox(view, "Tokens to keep").fill("10")
    expect(effect.get_by_role("alert")).to_contain_text("must be at least")
    textbox(view, "Tokens to keep").fill("")
    expect(effect).to_contain_text("The corpus: split as before")
    textbox(view, "Folder for the pruned copy").fill(str(tmp_path / "small"))
    button(view, "Save a pruned copy").click()
    expect(view).to_contain_text("Saved and verified by reloading")
    small = AutoTokenizer.from_pretrained(tmp_path / "small")
    assert pieces(small, GERMAN) == pieces(example_tokenizer(), GERMAN)
    assert len(small) < notebook.value("len(tok)") == 1014
    button(view, "Save a pruned copy").click()
    expect(view.get_by_role("alert")).to_contain_text("which the copy would replace")


def test_stop_keeps_what_was_read_of_an_endless_stream(notebook):
    view = notebook.show(
        "import itertools; TokenizerView(example_tokenizer(), corpus=itertools.repeat('one two'))"
    )
    expect(view).to_contain_text("Reading texts: ")
    button(view, "Stop").click()
    expect(view.get_by_role("group", name="Comparison")).to_contain_text("Stopped after")
    textbox(view, "Corpus path").fill("nowhere.txt")
    button(view, "Read").click()
    expect(view.get_by_role("alert")).to_contain_text("'nowhere.txt' is not a file")
    button(view, "Back to corpus").click()
    expect(view.get_by_role("group", name="Comparison")).to_contain_text("Stopped after")


def test_apply_waits_for_the_preview_and_stop_takes_the_click_back(notebook):
    view = notebook.show(
        "import threading; from tests.support import texts\n"
        "tok, may_go_on = example_tokenizer(), threading.Event()\n"
        "view = TokenizerView(tok, corpus=texts.invented(texts.LATIN, 500))\n"
        "def slowly(*, progress, preview=view.workbench.preview_size, **options):\n"
        "    while not may_go_on.wait(0.05): progress('Learning tokens', 0, 1)\n"
        "    return preview(progress=progress, **options)\n"
        "view.workbench.preview_size = slowly; view"
    )
    open_tab(view, "Corpus")
    button(view, "Grow").click()
    textbox(view, "Tokens to learn").fill("20")
    expect(view).to_contain_text("Learning tokens…")
    button(view, "Apply").click()
    expect(button(view, "Applying…")).to_be_visible()
    button(view, "Stop").click()
    button(view, "Try again").click()
    button(view, "Apply").click()
    assert notebook.value("len(tok)") == 1014
    notebook.python("may_go_on.set()")
    expect(view).to_contain_text("Done: Learn 20 tokens")
