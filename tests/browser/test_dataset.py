import re

from playwright.sync_api import expect

from tests.support import models
from tests.support.browser import as_shown, button, shown_ids, textbox


def tokens(view):
    return view.get_by_role("listbox", name="Tokens", exact=True).get_by_role("option")


def choose(view, name, label):
    view.get_by_role("combobox", name=name, exact=True).select_option(label=label)


def test_a_scan_is_cancelled_and_resumed(notebook):
    view = notebook.show(
        "rows = ['Hello world<|eos|>'] * 400_000; rows[7] = 'Hello there, hello'\n"
        "data = DatasetView(example_tokenizer(), rows); data"
    )
    scan = view.get_by_role("group", name="Scan")
    expect(scan).to_contain_text("Sample: 1,000 rows of 400,000")
    button(scan, "Scan all").click()
    expect(scan).to_contain_text(re.compile("First [0-9,]+ rows of 400,000"))
    expect(scan.get_by_role("progressbar")).to_be_visible()
    button(scan, "Cancel").click()
    stopped_at = None
    while stopped_at != (stopped_at := notebook.value("data.report.scanned")):
        notebook.page.wait_for_timeout(1000)  # The batch that was under way still finishes.
    assert stopped_at < 400_000
    notebook.python("cancelled = data.report")
    button(scan, "Resume").click()
    expect(scan).not_to_contain_text(f"First {stopped_at:,} rows")
    button(scan, "Cancel").click()
    assert notebook.value(f"data.report is cancelled and cancelled.scanned > {stopped_at}")

    button(scan, "no EOS 1").click()
    expect(textbox(view, "Row")).to_have_value("7")
    expect(view.get_by_text("No EOS: it")).to_be_visible()
    textbox(scan, "Max length").fill("2k")
    expect(scan.get_by_role("alert")).to_contain_text("not a whole number")
    expect(scan).not_to_contain_text("cuts")
    textbox(scan, "Max length").fill("3")
    expect(scan).to_contain_text("cuts 100.0%")
    button(view, "Next row").click()
    expect(tokens(view)).to_have_count(4)
    button(scan, "Cut rows there").click()
    expect(button(scan, "cut by max length 1,000")).to_be_visible()
    expect(view).to_contain_text("The max length of 3 cuts off 1 token.")


def test_one_planted_fault_among_prompts_and_completions(notebook):
    view = notebook.show(
        "tok = real.load('llama3-short')\n"
        "rows = [{'prompt': f'What is {n} + 1?', 'completion': f' It is {n + 1}.'}\n"
        "        for n in range(20_000)]\n"
        "rows[12_345]['prompt'] = tok.bos_token + rows[12_345]['prompt']\n"
        "DatasetView(tok, rows)"
    )
    scan = view.get_by_role("group", name="Scan")
    expect(scan).to_contain_text("Sample: 1,000 rows")
    button(scan, "Scan all").click()
    expect(scan).to_contain_text("All 20,000 rows")
    expect(scan.locator(".fault")).to_have_text(["doubled BOS 1"])
    scan.locator(".fault").click()
    expect(textbox(view, "Row")).to_have_value("12345")
    expect(view).to_contain_text("A second BOS, '<|begin_of_text|>', is at position 1.")


def test_unknown_columns_lead_to_the_picker(notebook):
    view = notebook.show(
        "tok = example_tokenizer()\n"
        "rows = [{'a': 'Count', 'b': 'apples', 'c': ' Two'}] * 3\n"
        "data = DatasetView(tok, rows); data"
    )
    expect(view).to_contain_text("Choose above how to read the rows")
    expect(view.get_by_role("alert")).to_have_count(0)
    choose(view, "Layout", "prompt and completion")
    for slot, column in (("prompt", "a"), ("completion", "c"), ("input", "b")):
        choose(view, f"Column of the {slot}", column)
    expected = as_shown(notebook.value("tok('Count\\n\\napples Two<|eos|>').input_ids"))
    expect(shown_ids(view)).to_have_text(expected)
    expect(view).to_contain_text("Only a trainer's own batches are certain")
    expect(shown_ids(notebook.show("data"))).to_have_text(expected)


def test_a_trainers_chosen_and_rejected(notebook):
    models.need_torch()
    view = notebook.show(
        "from tests.support import trainers\n"
        "tok = example_tokenizer(); tok.pad_token = '<|pad|>'\n"
        "rows = [{'prompt': 'Hello', 'chosen': ' world', 'rejected': ' there'}]\n"
        "DatasetView(tok, trainers.dpo(tok, rows, 'out'))"
    )
    expect(view).to_contain_text("the trainer's own batches")
    expect(view.get_by_role("combobox", name="Layout")).to_have_count(0)
    button(view, "rejected").click()
    expect(shown_ids(view)).to_have_text(
        as_shown(notebook.value("tok('Hello there<|eos|>').input_ids"))
    )


def test_an_error_in_a_stream_keeps_the_figures(notebook):
    view = notebook.show(
        "class Stream:\n"
        "    def __iter__(self):\n"
        "        yield from ['<|bos|>Hi<|eos|>'] * 50\n"
        "        raise OSError('shard 2 is gone')\n"
        "DatasetView(example_tokenizer(), Stream())"
    )
    expect(view.get_by_role("alert")).to_contain_text(re.compile("after 50 rows.*shard 2 is gone"))
    expect(button(view, "doubled BOS 50")).to_be_visible()
    expect(view).to_contain_text("The likely cause is the layout")
