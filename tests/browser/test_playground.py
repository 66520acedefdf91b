import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import real
from tests.support.browser import (
    as_shown,
    body_rows,
    button,
    cell,
    clipboard,
    grid_of,
    open_tab,
    shown_ids,
    textbox,
)
from tests.support.oracle import chat_ids


@pytest.fixture
def view(notebook):
    shown = notebook.show("view = TokenizerView(example_tokenizer(), height=640); view")
    open_tab(shown, "Playground")
    return shown


def tokens(view, name="Tokens"):
    return view.get_by_role("listbox", name=name, exact=True).get_by_role("option")


def test_text(notebook, view, tok):
    text = "Hello 🦩 world"
    textbox(view, "Text").fill(text)
    ids = tok(text).input_ids
    expect(shown_ids(view)).to_have_text(as_shown(ids))
    expect(tokens(view)).to_have_count(len(ids))
    expect(view.locator(".bytes")).to_contain_text("🦩")
    expect(view.locator(".counts")).to_contain_text(
        "13 characters · 16 bytes1 from the post-processor"
    )

    lit = view.locator("[data-lit]")
    tokens(view).last.hover()
    expect(lit).to_have_text(["·world", str(ids[-1]), " world"])
    view.locator(".source").get_by_text("Hello").hover()
    expect(lit).to_have_text(["Hello", str(ids[1]), "Hello"])
    view.locator(".source").get_by_text("world").click()
    expect(view.get_by_role("group", name="Why this split")).to_contain_text(
        re.compile(r"merge \d+Ġworld")
    )
    expect(view.locator(".merged").last).to_have_text("Ġworld")

    textbox(view, "Max length").fill("3")
    expect(view.locator(".token.cut")).to_have_count(len(ids) - 3)
    button(view, "Copy ids").click()
    expect(button(view, "Copied")).to_be_visible()
    assert clipboard(notebook.page) == repr(ids[:3])
    textbox(view, "Max length").fill("")

    notebook.python("view.workbench.add('🦩')")
    expect(tokens(view, "Tokens before the last edit")).to_have_count(len(ids))
    tokens(view).filter(has_text="🦩").click()
    expect(grid_of(view).locator("[aria-selected=true]")).to_contain_text("1014🦩")


def test_losses_are_shown(notebook):
    view = notebook.show("Playground(real.load('bert'), text='Héllo \\x07 🙂')")
    expect(view.locator(".counts")).to_contain_text("1 unknown1 dropped")
    expect(view.locator("ins").last).to_contain_text("[UNK]")


def test_the_gsm8k_pair(notebook):
    example = real.LLAMA3["example"]
    view = notebook.show(f"Playground(real.load('llama3'), text={example['question']!r})")
    button(view, "Pair").click()
    textbox(view, "Second text").fill(example["answer"])
    expect(shown_ids(view)).to_have_text(as_shown(example["pair_ids"]))
    expect(tokens(view)).to_have_count(88)
    expect(tokens(view).nth(40).locator(".masks")).to_have_text("B 1 1")
    expect(view.locator(".note")).to_contain_text(["A second BOS", "No EOS"])


def test_ids(view, tok):
    button(view, "Ids").click()
    textbox(view, "Ids").fill(f"tensor([[-100, {as_shown(tok('Hello').input_ids)}, 99999]])")
    expect(tokens(view)).to_have_text(["ignored", "<|bos|>", "Hello", "no token"])
    expect(view.locator(".source:visible")).to_have_text(["<|bos|>Hello", "Hello"])

    text = "a b\n\u200b🦩"
    textbox(view, "Ids").fill(f"labels: tensor([[5, 6],\n {tok(text).input_ids}])")
    body_rows(grid_of(view, "Rows of the batch")).last.click()
    expect(shown_ids(view)).to_have_text(as_shown(tok(text).input_ids))
    button(view, "Copy without them").click()
    expect(button(view, "Copied")).to_be_visible()
    assert clipboard(view.page) == text
    for selected in (view.locator(".source:visible").first, view.get_by_role("listbox")):
        view.page.evaluate("navigator.clipboard.writeText('')")
        selected.select_text()
        view.page.keyboard.press("Control+c")
        assert clipboard(view.page) == f"<|bos|>{text}"


def test_ticking_pad_offers_a_pad_token(view):
    textbox(view, "Text").fill("Hello")
    textbox(view, "Max length").fill("4")
    view.get_by_label("pad", exact=True).check()
    button(view, "Use '<|pad|>' as pad").click()
    expect(view.locator(".token.padding")).to_have_count(2)


def test_messages_are_inserted_moved_and_pasted(notebook, view, tok):
    def copied():
        expect(view.get_by_role("group", name="Result")).to_have_attribute("aria-busy", "false")
        button(view, "Copy text").click()
        expect(button(view, "Copied")).to_be_visible()
        return clipboard(notebook.page)

    chat = [{"role": "user", "content": "It's 1"}, {"role": "assistant", "content": "Yes"}]
    button(view, "Chat").click()
    view.get_by_label("JSON", exact=True).check()
    textbox(view, "Messages as JSON").fill(repr(chat))
    view.get_by_label("JSON", exact=True).click()
    button(view, "Insert before message 1").click()
    notebook.page.keyboard.type("Be brief")
    button(view, "Move message 3 up").click()
    expect(button(view, "Move message 2 up")).to_be_focused()
    moved = [{"role": "system", "content": "Be brief"}, *reversed(chat)]
    assert copied() == tok.apply_chat_template(moved, tokenize=False)

    template = "{{ tools[0].function.name }}{{ messages[3].tool_calls[0].function.arguments.a }}"
    notebook.python(f"view.workbench.configure(chat_template={template!r})")
    button(view, "Tool call").click()
    textbox(view, "Arguments in call 1 of message 4").fill('{"a": 7}')
    expect(view.get_by_role("listbox")).to_have_text("divide7")


def test_the_template_in_use_is_edited_and_undone_in_a_lone_playground(notebook):
    long = "{{ 'b' }}" * 60
    view = notebook.show(
        f"tok = example_tokenizer(); tok.chat_template = dict(default='a', tool_use={long!r})\n"
        "Playground(tok)"
    )
    button(view, "Chat").click()
    button(view, "Tool call").click()
    button(view, "Edit template").click()
    editor = textbox(view, "Chat template")
    expect(editor).to_have_value(long)
    assert editor.evaluate(
        "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
    )
    assert editor.bounding_box()["height"] > 200

    editor.fill("{{ raise_exception('no') }}")
    button(view, "Apply").click()
    button(view, "Do it anyway").click()
    expect(editor).to_have_count(0)
    button(view, "Undo").click()
    notebook.wait_for("tok.chat_template['tool_use']", long)


def test_chat(notebook, view, tok):
    button(view, "Chat").click()
    textbox(view, "Message 1").fill("Hi<|eos|>")
    textbox(view, "Message 2").fill("Hello")
    expect(view.locator(".token.trained")).to_have_text(["Hello", "<|eos|>"])
    expect(view.locator(".token.from_content")).to_have_text(["<|eos|>"])

    chat = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Why?"}]
    view.get_by_label("JSON", exact=True).check()
    textbox(view, "Messages as JSON").fill(json.dumps(chat))
    view.get_by_label("generation prompt").check()
    expect(shown_ids(view)).to_have_text(as_shown(chat_ids(tok, chat, add_generation_prompt=True)))

    button(view, "Edit template").click()
    editor = textbox(view, "Chat template")
    editor.fill("ok\n{% if %}")
    expect(view.get_by_role("alert")).to_contain_text("line 2")
    expect(view.locator(".gutter .error")).to_have_attribute("data-line", "2")
    loops = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    editor.fill(loops)
    expect(view.get_by_role("alert")).to_contain_text("more than 5 seconds")
    expect(editor).to_have_value(loops)
    view.get_by_label("tools", exact=True).check()
    textbox(view, "Tools as JSON").fill('[{"name": "Hello"}]')
    button(view, "Template").click()
    editor.fill("{{ tools[0].name }}")
    expect(tokens(view)).to_have_text(["Hello"])
    expect(view.get_by_text("marks nothing")).to_be_visible()
    button(view, "Apply").click()
    expect(editor).to_have_count(0)
    assert notebook.value("view.workbench.tokenizer.chat_template") == "{{ tools[0].name }}"

    notebook.python("view.workbench.configure(chat_template={'default': 'a', 'short': 'b'})")
    view.get_by_label("Template", exact=True).select_option("short")
    expect(tokens(view)).to_have_text(["b"])


def test_compare(view, stock):
    button(view, "Compare").click()
    textbox(view, "Text").fill("Unbelievable results")
    textbox(view, "Another tokenizer").fill(str(real.folder("bert")))
    button(view, "Load").click()
    expected = len(stock("bert")("Unbelievable results").input_ids)
    expect(view.get_by_role("group", name="bert")).to_contain_text(f"{expected} tokens")
    tokens(view, "Tokens of bert").nth(1).hover()
    lit = view.locator(".differs[data-lit]")
    expect(lit).to_have_text(["Unbelievable", "·unbelievable"])
    assert len({round(passage.bounding_box()["y"] / 10) for passage in lit.all()}) == 1
    tokens(view, "Tokens of bert").nth(1).click()  # Its id is another token here.
    button(view, "Stop comparing with bert").click()
    expect(view.get_by_role("group", name="bert")).to_have_count(0)


def test_text_that_cannot_be_sent_is_refused_and_kept(view, tok):
    box = textbox(view, "Text")
    for script, cause in (
        ("'é '.repeat(700000)", "limit is 2 MB"),
        ("'a\\ud83d'", "lone surrogate"),
    ):
        length = box.evaluate(
            f"box => {{ box.value = {script}; box.dispatchEvent(new Event('input'));"
            " return box.value.length }"
        )
        expect(view.get_by_role("alert")).to_contain_text(cause)
        assert box.evaluate("box => box.value.length") == length
    box.fill("Hello")
    expect(shown_ids(view)).to_have_text(as_shown(tok("Hello").input_ids))


def test_fast_typing_never_passes_off_a_stale_result(notebook, view, tok):
    notebook.python(
        "import time; bench = view.workbench; encode = bench.encode\n"
        "bench.encode = lambda **input: (time.sleep(0.05), encode(**input))[1]"
    )
    box = textbox(view, "Text")
    box.evaluate(
        """box => {
            window.painted = [];
            const root = box.getRootNode();
            const look = () => {
                const source = root.querySelector('[aria-label=Result][aria-busy=false] .source');
                if (source) painted.push([box.value, source.textContent]);
                if (box.isConnected) requestAnimationFrame(look);
            };
            look();
        }"""
    )
    typed = ""
    for burst in ("The quick brown ", "fox jumps over ", "the lazy dog"):
        box.press_sequentially(burst, delay=15)
        typed += burst
        expect(shown_ids(view)).to_have_text(as_shown(tok(typed).input_ids))
        notebook.page.wait_for_timeout(100)
    painted = notebook.page.evaluate("painted")
    assert len({text for text, _ in painted}) >= 3
    assert all(text == source for text, source in painted)


def test_adopting_a_template(notebook):
    view = notebook.show("tok = real.load('gpt2-short'); Playground(tok)")
    button(view, "Chat").click()
    expect(view).to_contain_text("has no chat template")
    button(view, "Adopt template").click()
    source = textbox(view, "Chat model to adopt the template of")
    source.fill(str(real.folder("bert-short")))
    source.press("Enter")
    expect(view.get_by_role("alert")).to_contain_text("has no chat template")
    source.fill(str(real.folder("smollm2-short")))
    button(view, "Adopt").click()
    expect(view).to_contain_text("Done: Adopt the chat template of")
    expect(tokens(view).first).to_contain_text("<|im_start|>")
    assert notebook.value("[tok.eos_token, tok.pad_token]") == ["<|im_end|>", "<|pad|>"]


def test_labels_and_padding_are_dimmed(notebook):
    row = {
        "input_ids": [5, 6, 991, 992],
        "labels": [-100, 6, 991, -100],
        "attention_mask": [1, 1, 1, 0],
    }
    view = notebook.show(f"DatasetView(example_tokenizer(), [{row}])")
    expect(view.locator(".token.untrained")).to_have_count(2)
    expect(view.locator(".token.padding")).to_have_text(["<|pad|>"])
    expect(view.get_by_role("group", name="Scan")).to_contain_text("All 1 row")


def test_a_template_draft_notices_a_rename_and_forgets_a_mended_error(notebook, view):
    button(view, "Chat").click()
    button(view, "Edit template").click()
    draft, editor = textbox(view, "Chat template"), view.get_by_role("group", name="Chat")
    source = draft.input_value()
    draft.fill("{{ x }")
    button(view, "Apply").click()
    expect(editor.get_by_role("alert")).to_contain_text("line 1")
    draft.fill(source + "!")
    expect(view.get_by_role("alert")).to_have_count(0)

    notebook.python("view.workbench.rename('<|turn|>', '<|sot|>')")
    expect(editor.get_by_role("alert")).to_contain_text("has changed since you began")
    expect(button(view, "Apply")).to_have_count(0)
    button(view, "Start again from it").click()
    expect(draft).to_have_value(source.replace("<|turn|>", "<|sot|>"))
    expect(button(view, "Apply")).to_be_enabled()

    draft.fill("")
    button(view, "Apply").click()
    expect(view.get_by_role("group", name="Result")).to_contain_text("has no chat template")
    expect(view.get_by_role("alert")).to_have_count(0)


def test_a_sample_does_not_cost_the_typed_text(view):
    textbox(view, "Text").fill("my prompt")
    open_tab(view, "Vocabulary")
    cell(grid_of(view), "3").click()
    button(view, "Try in playground").click()
    expect(textbox(view, "Text")).to_have_value("$")
    button(view, "Bring back my text").click()
    expect(textbox(view, "Text")).to_have_value("my prompt")


def test_right_to_left_source_reads_as_typed(view):
    textbox(view, "Text").fill("שלום עולם")
    parts = view.locator(".source [data-tokens]")
    expect(parts.last).to_have_text("ם")
    assert parts.first.bounding_box()["x"] > parts.last.bounding_box()["x"]


def test_a_linked_table_scrolls_to_the_token(notebook, tok):
    table = notebook.show(
        "import ipywidgets; tok = example_tokenizer()\n"
        "table, playground = VocabTable(tok), Playground(tok, text='Hello')\n"
        "ipywidgets.link((playground, 'selected_ids'), (table, 'selected_ids'))\n"
        "ipywidgets.VBox([table, playground])"
    )
    tokens(notebook.page.locator(".tokview").last).last.click()
    expect(cell(grid_of(table), str(tok("Hello").input_ids[-1]))).to_be_visible()
