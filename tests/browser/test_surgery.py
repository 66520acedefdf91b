import pytest
import transformers
from playwright.sync_api import expect
from transformers import AutoTokenizer

from tests.support import kinds, models
from tests.support.browser import button, textbox


@pytest.fixture
def folder(notebook, tok, tmp_path):
    tok.save_pretrained(tmp_path / "model")
    models.llama(len(tok)).save_pretrained(tmp_path / "model", max_shard_size="70KB")
    return tmp_path / "model"


def load_rows(folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    return model.get_input_embeddings().weight


def test_a_diff_transplants_the_model_and_takes_tokens(notebook, folder, tok, tmp_path):
    other = kinds.unigram()
    other.save_pretrained(tmp_path / "other")
    view = notebook.show(f"TokenizerDiff({str(folder)!r}, {str(tmp_path / 'other')!r})")
    surgery = view.get_by_role("group", name="Surgery")
    button(surgery, "Move the model to it…").click()
    textbox(surgery, "Folder for the transplanted copy").fill(str(tmp_path / "moved"))
    button(surgery, "Save a transplanted copy").click()
    expect(surgery).to_contain_text("from old pieces, to be trained", timeout=90_000)
    assert AutoTokenizer.from_pretrained(tmp_path / "moved").get_vocab() == other.get_vocab()
    moved = load_rows(tmp_path / "moved")
    assert len(moved) == len(other)
    assert moved[other.get_vocab()["a"]].equal(load_rows(folder)[tok.get_vocab()["a"]])

    button(surgery, "Take its tokens…").click()
    textbox(surgery, "Tokens to take").fill("20")
    button(surgery, "Take tokens").click()
    expect(view).to_contain_text("1,014 rows for 1,034 tokens")
    button(view, "Sync model").click()
    expect(view).to_contain_text("1,034 rows for 1,034 tokens")
    button(view, "Save…").click()
    expect(view.get_by_label("Include the model")).to_be_checked()
    textbox(view, "Folder").fill(str(tmp_path / "grown"))
    button(view, "Save").click()
    expect(view.get_by_role("dialog")).to_contain_text("Saved with the model", timeout=90_000)
    grown = load_rows(tmp_path / "grown")
    assert len(grown) == len(AutoTokenizer.from_pretrained(tmp_path / "grown")) == 1034
    assert grown[:1014].equal(load_rows(folder))
