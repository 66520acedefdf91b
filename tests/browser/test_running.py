import re

import pytest
import transformers
from playwright.sync_api import expect

from tests.support import models, real
from tests.support.browser import button, open_tab, textbox

TINY = """
from tests.support import models, texts
tok, model = example_tokenizer(), models.llama(1014)
"""


def test_grow_evaluate_train_and_save_by_clicks(notebook, tmp_path):
    models.need_torch()
    view = notebook.show(
        f"{TINY}view = TokenizerView(tok, model, corpus=texts.invented(texts.LATIN, 200)); view"
    )
    button(view, "Grow").click()
    textbox(view, "Tokens to learn").fill("50")
    button(view, "Apply").click()
    button(view, "Evaluate and train…").click()
    button(view, "Give the new tokens rows").click()
    button(view, "Evaluate").click()
    figures = view.get_by_role("group", name="corpus", exact=True)
    expect(figures).to_contain_text("bits a byte")
    result = "view.workbench.evaluate(texts.invented(texts.LATIN, 200))"
    before, started = notebook.value(f"[(found := {result}).before, found.after]")
    expect(figures).to_contain_text(f"{before:.2f} → {started:.2f}")

    textbox(view, "Tokens to train on").fill("1,000")
    button(view, "Train the new rows").click()
    expect(view).to_contain_text("Done: Train 50 rows on 1,000 tokens")
    expect(view.get_by_role("group", name="Training").locator(".dot")).to_have_count(5)
    expect(figures).to_have_count(0)
    assert notebook.value(f"{result}.after") < started

    button(view, "Save…").click()
    textbox(view, "Folder").fill(str(tmp_path))
    button(view, "Save").click()
    expect(view.get_by_role("dialog")).to_contain_text("Saved with the model", timeout=90_000)
    saved = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert saved.lm_head.weight[-1].tolist() == notebook.value("model.lm_head.weight[-1].tolist()")


def test_losses_tint_the_tokens_and_follow_a_cell_that_trains(notebook):
    models.need_torch()
    view = notebook.show(f"{TINY}view = Playground(tok, model, text='Hello there'); view")
    view.get_by_role("checkbox", name="Loss").check()
    scored = "view.workbench.score('Hello there')"
    expect(view.get_by_role("group", name="Loss legend")).to_contain_text("Mean loss")
    view.get_by_role("option").nth(2).hover()
    expected = view.get_by_role("status", name="Expected")
    expect(expected).to_contain_text(f"{notebook.value(f'{scored}.loss[2]'):.2f}")

    notebook.python("model.lm_head.weight.data *= 100")
    loss = notebook.value(f"{scored}.loss[2]")
    expect(view.locator(".token").nth(2)).to_have_attribute("title", re.compile(f"loss {loss:.2f}"))


@pytest.mark.exhaustive
def test_typing_stops_a_reply_that_it_outdates(notebook):
    models.need_torch()
    view = notebook.show(
        f"{TINY}import time; passes = []\n"
        "model.register_forward_hook(lambda *_: passes.append(time.sleep(0.2)))\n"
        "Playground(tok, model, text='Hello')"
    )
    button(view, "Reply").click()
    expect(view).to_contain_text("Writing a reply: ")
    textbox(view, "Text").fill("Hello there")
    view.get_by_role("checkbox", name="Loss").check()
    expect(view).to_contain_text("Mean loss")
    assert notebook.value("len(passes)") < 64


@pytest.mark.exhaustive
def test_smollm2_rambles_is_mended_by_a_click_and_stops(notebook):
    models.need_torch()
    folder = str(real.with_weights("smollm2"))
    view = notebook.show(
        "from transformers import AutoModelForCausalLM, AutoTokenizer\n"
        f"model = AutoModelForCausalLM.from_pretrained({folder!r})\n"
        "model.generation_config.eos_token_id = 0\n"
        f"view = TokenizerView(AutoTokenizer.from_pretrained({folder!r}), model); view"
    )
    open_tab(view, "Playground")
    button(view, "Chat").click()
    button(view, "Reply").click()
    reply = view.get_by_role("group", name="The model's reply")
    expect(reply).to_contain_text("It wrote '<|im_end|>' (2), but stops only at", timeout=90_000)

    open_tab(view, "Checks")
    button(view, "Run the model").click()
    expect(view).to_contain_text("reply-never-stops", timeout=90_000)
    view.get_by_role("listitem").filter(has_text="stop-id-wrong").get_by_role("button").last.click()
    expect(view).not_to_contain_text("reply-never-stops")
    open_tab(view, "Playground")
    expect(reply).to_have_count(0)
    button(view, "Reply").click()
    expect(reply).to_contain_text("It stopped at '<|im_end|>' (2).", timeout=90_000)
