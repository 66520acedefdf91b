import pytest
from transformers import AutoTokenizer

from tests.support import kinds, models
from tests.support.requests import ask, result
from tokview import Workbench
from tokview.widgets.rpc.request import WidgetState


@pytest.fixture
def other(tmp_path):
    kinds.unigram().save_pretrained(tmp_path / "other")
    return tmp_path / "other"


def test_tokens_are_taken_from_a_path_as_a_file_manager_copies_it(widget, tok, other):
    result(widget, "take_tokens", source=f' "{other}" ', n=5)
    assert len(tok) == 1019


@pytest.mark.parametrize(("source", "cause"), [(" ", "Type the"), ("./nowhere", "no file")])
def test_a_bad_source_is_named(widget, tok, source, cause):
    assert cause in ask(widget, "take_tokens", source=source, n=None)["error"]["message"]
    assert len(tok) == 1014


def test_a_model_moves_to_the_foreign_tokenizer_that_it_was_opened_with(tok, other, tmp_path):
    tok.save_pretrained(tmp_path / "model")
    models.llama(len(tok)).save_pretrained(tmp_path / "model")
    widget = WidgetState(Workbench(other, tmp_path / "model"))
    taken = ask(widget, "save_transplant", to_other=False, path=str(tmp_path / "model"))
    assert "which the copy would replace" in taken["error"]["message"]
    saved = result(widget, "save_transplant", to_other=False, path=str(tmp_path / "moved"))
    assert saved["transplant"]["rows"] == len(AutoTokenizer.from_pretrained(other))
    assert "vocabulary-differs" not in [
        found.code for found in Workbench(tmp_path / "moved").check()
    ]
