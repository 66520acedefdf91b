import pytest

from tests.support import models
from tokview import EditError, InputError, Workbench

SIZE = 1014


@pytest.fixture
def torch():
    return models.need_torch()


@pytest.fixture
def bench(tok):
    return Workbench(tok, models.llama(SIZE))


def inputs(bench):
    return bench.model.get_input_embeddings().weight.detach()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_zero_mean_and_twin_rows_are_untrained(torch, bench, dtype):
    rows = bench.model.to(getattr(torch, dtype)).get_input_embeddings().weight.detach()
    assert bench.untrained().empty
    rows[300], rows[301], rows[302] = 0, rows.float().mean(0), rows[400]
    assert sorted(bench.untrained().id) == [300, 301, 302, 400]
    assert bench.neighbors(302, 1).id.tolist() == [400]


def test_what_needs_weights_says_so(tok, tmp_path):
    tok.save_pretrained(tmp_path)
    models.put(tmp_path / "config.json", model_type="llama", vocab_size=len(tok))
    for bench in (Workbench(tok), Workbench(tmp_path)):
        for call in (bench.untrained, lambda bench=bench: bench.neighbors(5)):
            with pytest.raises(InputError, match="needs a model's weights"):
                call()


def test_a_token_without_a_row_has_no_neighbours(bench):
    bench.add("<a>")
    with pytest.raises(InputError, match="no row for id 1014"):
        bench.neighbors("<a>")
    with pytest.raises(EditError, match="Sync it first"):
        bench.peft_options()


def test_init_takes_ids_and_vectors(torch, bench):
    old, vector = inputs(bench).clone(), torch.arange(16.0)
    bench.add(["<a>", "<b>", "<c>", "<d>"])
    bench.sync_model({"<a>": [5, 6], "<b>": vector, "<c>": None, "<d>": 7})
    wanted = torch.stack([old[[5, 6]].mean(0), vector, old.mean(0), old[7]])
    torch.testing.assert_close(inputs(bench)[SIZE:], wanted)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([0.5, 1.5], "has 2 values"),
        ([5000], "no row"),
        ([float("nan")] * 16, "finite"),
        ({}, "must be"),
        ([1e39] * 16, "too large"),
    ],
)
def test_a_bad_init_changes_nothing(bench, value, cause):
    bench.add("<a>")
    with pytest.raises((EditError, InputError), match=cause):
        bench.sync_model({"<a>": value})
    assert len(inputs(bench)) == SIZE


def test_tokens_with_the_same_pieces_start_apart(bench):
    bench.add(["<a><b>", "<b><a>"])
    bench.sync_model()
    assert len(inputs(bench).unique(dim=0)) == SIZE + 2


def test_names_in_a_config_follow_a_rename(bench):
    bench.model.generation_config.lang_to_id = {"<|turn|>": 993}
    bench.rename("<|turn|>", "<|xx|>")
    bench.sync_model()
    assert bench.model.generation_config.lang_to_id == {"<|xx|>": 993}


def test_a_fix_that_adds_a_token_grows_the_model_in_the_same_step(bench):
    bench.configure(chat_template="".join(f"<|m{n}|>" for n in range(21)))
    bench.fix(next(found for found in bench.check() if found.code == "template-marker-split"))
    assert len(inputs(bench)) == len(bench.tokenizer) == SIZE + 1  # 20 went into free slots.
    bench.undo()
    assert len(inputs(bench)) == len(bench.tokenizer) == SIZE


def test_a_live_config_that_disagrees_with_its_weights(bench):
    bench.model.config.vocab_size = 2000
    bench.fix(next(found for found in bench.check() if found.code == "weights-disagree"))
    assert bench.model.config.vocab_size == len(inputs(bench)) == SIZE
