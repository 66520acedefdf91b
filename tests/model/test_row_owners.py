"""A model has a vocabulary of its own, and a trained row stays with its token."""

import copy

import pytest
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from tests.support import kinds, models
from tests.support.oracle import files_in
from tokview import EditError, InputError, SaveError, Workbench, example_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::tokview.TokviewWarning")
THINK = 1014


@pytest.fixture
def tuned(tok, tmp_path):
    """A folder whose model has trained rows for <think> and <answer>."""
    tok.add_tokens(["<think>", "<answer>"], special_tokens=True)
    for part in (tok, models.llama(1016)):
        part.save_pretrained(tmp_path / "tuned")
    return tmp_path / "tuned"


def load(folder):
    return AutoModelForCausalLM.from_pretrained(folder)


def rows(model, id_):
    return [model.get_input_embeddings().weight[id_].tolist(), model.lm_head.weight[id_].tolist()]


def severity(bench, code):
    return next((found.severity for found in bench.check() if found.code == code), None)


def test_another_tokenizer_is_an_error_and_is_refused(tuned, tmp_path):
    assert severity(Workbench(kinds.unigram(), str(tuned)), "vocabulary-differs") == "error"
    bench = Workbench(kinds.unigram(), load(tuned))
    assert severity(bench, "vocabulary-differs") == "error" and not bench.summary().model.in_step
    assert not any("sync_model" in found.fix.to_code() for found in bench.check() if found.fix)
    for call in (bench.sync_model, lambda: bench.pruned(["a"])):
        with pytest.raises(EditError, match="trained with another tokenizer"):
            call()
    with pytest.raises(SaveError, match="trained with another tokenizer"):
        bench.save(tmp_path / "out", with_model=True)
    bench.sync_model(force=True)
    assert severity(bench, "vocabulary-differs") is None and "force=True" in bench.to_code()
    bench.undo()
    assert severity(bench, "vocabulary-differs") == "error"


def test_a_model_that_only_has_a_folders_config_takes_any_tokenizer(tuned):
    fresh = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(tuned))
    assert severity(Workbench(kinds.unigram(), fresh), "vocabulary-differs") is None


def test_a_rename_is_a_warning_only_if_it_was_made_elsewhere(tuned, tmp_path):
    bench = Workbench(tuned, model := load(tuned))
    trained = rows(model, THINK)
    bench.rename("<think>", "<reason>")
    bench.claim("<tool>")
    assert severity(bench, "vocabulary-differs") is None
    later = Workbench(bench.save(tmp_path / "renamed").path, model := load(tuned))
    [found] = [found for found in later.check() if found.code == "vocabulary-differs"]
    assert (found.severity, found.ids) == ("warning", (THINK,))
    later.sync_model()
    assert rows(model, THINK) == trained


def test_a_trained_row_follows_its_token_even_after_it_was_written_over(tuned):
    bench = Workbench(tuned, model := load(tuned))
    think, answer = rows(model, THINK), rows(model, THINK + 1)
    bench.remove(["<think>", "<answer>"])
    bench.add(["<answer>", "<tool>"])
    assert severity(bench, "rows-out-of-step") == "error"
    bench.sync_model()
    assert rows(model, THINK) == answer and rows(model, THINK + 1) not in (think, answer)
    [again] = bench.add("<think>")
    bench.sync_model()
    assert rows(model, again) == think and bench.summary().model.in_step
    for _ in range(5):
        bench.undo()
    assert [rows(model, THINK), rows(model, THINK + 1)] == [think, answer]


def test_tokens_that_were_added_in_another_order_get_their_own_rows(tuned):
    tok, model = example_tokenizer(), load(tuned)
    think, answer = rows(model, THINK), rows(model, THINK + 1)
    tok.add_tokens(["<answer>", "<think>"], special_tokens=True)
    Workbench(tok, model).sync_model()
    assert [rows(model, THINK), rows(model, THINK + 1)] == [answer, think]


def test_a_cell_that_runs_again_with_another_token_does_not_inherit_a_row():
    model, started = models.llama(1014), []
    for token in ("<first>", "<second>"):
        bench = Workbench(example_tokenizer(), model)
        bench.add(token)
        bench.sync_model()
        started.append(rows(model, 1014))
    assert started[0] != started[1]


def test_a_tokenizer_is_not_saved_beside_rows_that_it_has_given_away(tuned):
    before, bench = files_in(tuned), Workbench(tuned)
    bench.remove("<answer>")
    bench.add("<tool>")
    with pytest.raises(SaveError, match="'<answer>' to the model"):
        bench.save(tuned)
    assert files_in(tuned) == before


@pytest.mark.parametrize("learned", [False, True])
def test_a_token_that_landed_on_a_blank_row_earlier_is_out_of_step(tok, tmp_path, learned):
    model = models.llama(1024)
    model.get_input_embeddings().weight.data[1014:] = 0
    if learned:
        Workbench(tok).extend(["zebra quux"] * 3, 2)
    else:
        tok.add_tokens(["<a>", "<b>"])
    for part in (tok, model):
        part.save_pretrained(tmp_path)
    bench = Workbench(AutoTokenizer.from_pretrained(tmp_path), model := load(tmp_path))
    assert not bench.summary().model.in_step and severity(bench, "rows-out-of-step") == "warning"
    with pytest.raises(SaveError, match="only zeros for 2 tokens"):
        bench.save(tmp_path, with_model=True)
    bench.sync_model()
    assert bench.summary().model.in_step and any(rows(model, 1015)[0])


def test_ids_only_sets_the_same_ids_in_files_as_in_a_loaded_model(tuned):
    loaded = Workbench(tuned, load(tuned))
    files = Workbench(tuned)
    for bench in (loaded, files):
        bench.set_role("pad", "<|pad|>")
        bench.set_role("eos", "<answer>")
        bench.sync_model(ids_only=True)
    files.save(tuned)
    for config in ("config", "generation_config"):
        for name in ("bos_token_id", "eos_token_id", "pad_token_id"):
            ours, theirs = (getattr(model, config) for model in (loaded.model, load(tuned)))
            assert getattr(ours, name) == getattr(theirs, name) is not None


def test_rows_that_were_moved_since_the_load_are_not_moved_again(tuned):
    bench = Workbench(tuned, model := load(tuned))
    bench.remove(["<think>", "<answer>"])
    bench.add(["<answer>", "<think>"])
    bench.sync_model()
    before = files_in(tuned)
    with pytest.raises(SaveError, match="does not fit the weights"):
        bench.save(tuned)
    assert files_in(tuned) == before
    again = Workbench(copy.deepcopy(bench.tokenizer), copy.deepcopy(model))
    assert again.summary().model.in_step
    model.save_pretrained(tuned)
    assert bench.save(tuned).written


def test_a_cell_with_a_rename_runs_again_and_keeps_the_trained_row():
    model, trained = models.llama(1014), None
    for _ in range(2):
        bench = Workbench(example_tokenizer(), model)
        bench.add("<first>")
        bench.sync_model()
        bench.rename("<first>", "<second>")
        assert trained in (None, rows(model, 1014))
        model.get_input_embeddings().weight.data[1014] += 1
        trained = rows(model, 1014)


def test_a_second_extend_leaves_the_trained_rows_of_the_first(tok):
    bench = Workbench(tok, model := models.llama(1018))
    bench.extend(["zebra quux"] * 3, 4)
    model.get_input_embeddings().weight.data[1014:] *= 2
    trained = rows(model, slice(1014, 1018))
    bench.extend(["Straßenbahn"] * 3, 4)
    bench.sync_model()
    assert rows(model, slice(1014, 1018)) == trained


def test_a_model_from_a_subfolder_knows_its_vocabulary(tuned):
    model = AutoModelForCausalLM.from_pretrained(tuned.parent, subfolder=tuned.name)
    assert severity(Workbench(kinds.unigram(), model), "vocabulary-differs") == "error"


def test_a_row_of_zeros_before_a_trained_one_is_out_of_step(tuned):
    model = load(tuned)
    model.get_input_embeddings().weight.data[THINK] = 0
    assert severity(Workbench(tuned, model), "rows-out-of-step") == "warning"


def test_a_misspelled_name_in_ids_only_is_refused(tuned):
    with pytest.raises(InputError, match="has no 'eos_id'"):
        Workbench(tuned).sync_model(ids_only=["eos_id"])
