"""`evaluate` gives what transformers alone does, with a copy of the model as it was."""

import copy
import math

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.model.test_architectures import build
from tests.support import kinds, models, texts
from tokview import InputError, Workbench, example_tokenizer

SIZE = 1014
GERMAN = texts.invented(texts.LATIN, 300)
FEW = GERMAN[:20]


def own_bits(tok, model, some=FEW):
    torch, nats = models.need_torch(), 0
    opening = tok.eos_token_id if tok.bos_token_id is None else tok.bos_token_id
    for ids in kinds.ids_of(tok, some):
        row = torch.tensor([[opening, *ids]])
        nats += model(row, labels=row).loss.item() * len(ids)
    return pytest.approx(nats / math.log(2) / len("".join(some).encode()), rel=1e-5)


@pytest.mark.parametrize("is_tied", [True, False])
@pytest.mark.parametrize("spare_rows", [0, 30])
def test_before_is_the_model_without_the_edits(tok, is_tied, spare_rows):
    model = build("Gemma2ForCausalLM", SIZE + spare_rows, tie_word_embeddings=is_tied)
    model.get_input_embeddings().weight.data *= 30
    old = copy.deepcopy(model)
    bench = Workbench(tok, model)
    bench.extend(GERMAN, 20)
    bench.sync_model({"a": "the end"})
    bench.extend(GERMAN, 40)
    bench.sync_model({"a": None})
    result = bench.evaluate(FEW)
    assert (result.metric, result.texts, result.bytes) == (
        "bits a byte",
        20,
        len("".join(FEW).encode()),
    )
    assert result.before == own_bits(example_tokenizer(), old)
    assert result.after == own_bits(tok, model)
    assert result.after != pytest.approx(result.before, rel=1e-3)
    assert result.tokens_before == sum(map(len, kinds.ids_of(example_tokenizer(), FEW)))
    assert result.tokens_after == sum(map(len, kinds.ids_of(tok, FEW)))


def test_tokens_that_came_before_tokview_are_not_in_before(tok, tmp_path):
    models.llama(SIZE).save_pretrained(tmp_path)
    tok.save_pretrained(tmp_path)
    model, grown = (
        AutoModelForCausalLM.from_pretrained(tmp_path),
        AutoTokenizer.from_pretrained(tmp_path),
    )
    wanted = own_bits(tok, model)
    grown.add_tokens([FEW[0].split()[1]])
    bench = Workbench(grown, model)
    bench.sync_model()
    assert bench.evaluate(FEW).before == wanted

    tok.add_tokens(["<a>"])
    homeless = Workbench(tok, models.llama(SIZE))
    homeless.sync_model()
    assert homeless.evaluate(FEW).before is None


def test_copies_are_held_against_their_original(tok):
    bench, other = Workbench(tok, models.llama(SIZE)), kinds.unigram()
    for made in (bench.pruned(FEW, 400), bench.transplant(other)):
        result = made.evaluate(FEW)
        assert result.before == own_bits(tok, bench.model)
        assert result.after == own_bits(made.tokenizer, made.model)


def test_an_encoder_is_held_against_its_earlier_vectors(tok):
    torch, model = models.need_torch(), build("RobertaForMaskedLM", SIZE)
    some = ["a Straßenbahn", "another text without that word"]

    def embed():
        rows = [torch.tensor([tok.encode(text)]) for text in some]
        return torch.stack([model.roberta(row).last_hidden_state[0].mean(0) for row in rows])

    before, bench = embed(), Workbench(tok, model)
    bench.add("Straßenbahn", special=False)
    bench.sync_model()
    result, cosines = bench.evaluate(some), torch.cosine_similarity(before, embed())
    assert (result.metric, result.before) == ("cosine", 1)
    assert result.after == pytest.approx(cosines.mean().item(), abs=1e-5)
    assert f"cosine {cosines[0]:.2f}: 'a Straßenbahn'" in result.notes[0]


def test_the_sample_is_seeded_and_drawn_from_all_of_the_data(tok, tmp_path):
    bench = Workbench(tok, models.llama(SIZE))
    many = ["short"] * 30_000 + ["a much longer text"] * 30_000
    result = bench.evaluate(iter(many), sample=100)
    assert result.texts == 100
    assert 900 < result.bytes < 1400
    (tmp_path / "many.txt").write_text("\n".join(many))
    for data in (bench.read_corpus(many), tmp_path / "many.txt"):
        assert bench.evaluate(data, sample=100) == result
    assert 20_000 <= bench.evaluate(GERMAN * 3).bytes < 20_200


def test_a_text_longer_than_the_positions_is_read_in_windows(tok):
    result = Workbench(tok, build("GPT2LMHeadModel", SIZE, n_positions=8)).evaluate(FEW)
    assert result.tokens_after == sum(map(len, kinds.ids_of(tok, FEW)))


def test_what_cannot_be_evaluated_is_refused(tok):
    bench = Workbench(tok, models.llama(SIZE))
    for data, cause in (({"word": 3}, "cannot read word counts"), ([" "], "no texts")):
        with pytest.raises(InputError, match=cause):
            bench.evaluate(data)
    bench.add("<a>")
    with pytest.raises(InputError, match="Sync it first"):
        bench.evaluate(FEW)
