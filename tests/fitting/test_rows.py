"""What `sync_model` gives learned tokens."""

import pytest
from transformers import AutoTokenizer

from tests.support import kinds, models, texts
from tokview import Workbench

GERMAN = texts.invented(texts.LATIN, 300)


def old_ids(old, token):
    """By the library. WordPiece needs a start of a word, which no longer token begins with."""
    split = old.backend_tokenizer.model.tokenize
    found = split("7" + token[2:])[1:] if token.startswith("##") else split(token)
    return [piece.id for piece in found]


def assert_starts_from_pieces(tok, old, model, ids):
    torch = models.need_torch()
    for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
        rows = layer.weight.detach()
        means = [rows[old_ids(old, token)].mean(0) for token in tok.convert_ids_to_tokens(ids)]
        assert torch.cosine_similarity(rows[ids], torch.stack(means)).min() > 0.97
        assert len(rows[ids].unique(dim=0)) == len(ids)


@pytest.mark.parametrize("make", kinds.KINDS.values(), ids=kinds.KINDS)
@pytest.mark.parametrize("spare_rows", [0, 10])
def test_rows_start_from_the_old_pieces(make, spare_rows):
    tok = make()
    model = models.llama(len(tok) + spare_rows, bos_token_id=1, eos_token_id=2)
    bench = Workbench(tok, model)
    ids = bench.extend(GERMAN, 60)
    bench.sync_model()
    assert_starts_from_pieces(tok, make(), model, ids)
    assert str(ids[0]) in str(bench.peft_options(whole=False))


def test_also_after_a_reload_and_for_pieces_in_another_order(tok, bench, tmp_path):
    ids = bench.extend(tokens=[("q", "z"), ("z", "q")]) + bench.extend(GERMAN, 20)
    bench.save(tmp_path)
    loaded, model = AutoTokenizer.from_pretrained(tmp_path), models.llama(1014)
    Workbench(loaded, model).sync_model()
    assert_starts_from_pieces(loaded, kinds.example_tokenizer(), model, ids)


@pytest.mark.parametrize("is_trained", [False, True])
def test_spare_rows_start_again_unless_they_were_trained_since(tok, is_trained):
    model = models.llama(1088)
    bench, rows = Workbench(tok, model), model.get_input_embeddings().weight.detach()
    ids = bench.extend(GERMAN, 20)
    if is_trained:
        rows[ids] *= 1.1
    assert bench.summary().model.in_step == is_trained
    before = rows.clone()
    bench.sync_model()
    assert bench.summary().model.in_step
    assert rows.equal(before) == is_trained
    if not is_trained:
        assert_starts_from_pieces(tok, kinds.example_tokenizer(), model, ids)
