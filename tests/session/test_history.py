import copy
import gc
import json
import pickle
import threading
import weakref

import pytest
from tokenizers import AddedToken, Tokenizer, normalizers

from tests.support import real
from tests.support.oracle import CHAT, observed, saved_bytes
from tokview import EditError, TokenizerView, TokviewWarning, Workbench, example_tokenizer
from tokview.backends.compat.versions import is_same_model


@pytest.mark.parametrize("name", ["llama3-short", "smollm2-short", "bert-short", "wav2vec2"])
@pytest.mark.parametrize("truncating", [False, True])
def test_looking_changes_nothing(name, truncating):
    tok = real.load(name)
    if truncating:
        tok("a b c d e f", truncation=True, max_length=4)
    before, attributes = saved_bytes(tok), set(vars(tok))
    view = TokenizerView(tok)
    view._repr_mimebundle_()
    bench = view.workbench
    bench.vocab("e")
    assert len(bench.encode("A B C D E F G", "H")) > 4
    bench.encode("A B C D E F G", max_length=5)
    bench.decode([5, 6])
    bench.check()
    bench.scan(["A", "B"])
    if tok.chat_template:
        bench.encode_chat(CHAT)
    assert saved_bytes(tok) == before
    assert set(vars(tok)) == attributes
    assert bench.history == []


def test_one_workbench_a_tokenizer_and_its_history_outlives_the_variable(tok):
    Workbench(tok).add("<a>")
    gc.collect()
    assert Workbench(tok) is Workbench(tok) is TokenizerView(tok).workbench
    assert repr(Workbench(tok).history) == "[Add '<a>']"
    assert Workbench(copy.deepcopy(tok)).history == []
    assert observed(pickle.loads(pickle.dumps(tok))) == observed(tok)


def test_the_history_does_not_keep_the_tokenizer_alive():
    tok = example_tokenizer()
    Workbench(tok).add("<a>")
    alive = weakref.ref(tok)
    del tok
    gc.collect()
    assert alive() is None


def test_undo_and_redo_are_exact(tok, bench):
    states = [saved_bytes(tok)]
    for edit in (lambda: bench.add("<a>"), lambda: bench.set_role("audio_token", "<a>")):
        edit()
        states.append(saved_bytes(tok))
    for state in states[-2::-1]:
        bench.undo()
        assert saved_bytes(tok) == state
    assert not hasattr(tok, "audio_token")
    with pytest.raises(EditError, match="nothing to undo"):
        bench.undo()
    for state in states[1:]:
        bench.redo()
        assert saved_bytes(tok) == state


OUTSIDE = {
    "tokens": lambda tok: tok.add_tokens(["<x>", AddedToken("<y>", lstrip=True)]),
    "special tokens": lambda tok: tok.add_special_tokens({"additional_special_tokens": ["<x>"]}),
    "role": lambda tok: setattr(tok, "pad_token", "<|pad|>"),
    "plain attribute": lambda tok: setattr(tok, "audio_token", "<|pad|>"),
    "setting": lambda tok: setattr(tok, "padding_side", "left"),
    "template": lambda tok: setattr(tok, "chat_template", "x\n'y'"),
}


@pytest.mark.parametrize("change", OUTSIDE)
def test_a_change_in_another_cell_is_a_step_of_its_own(tok, bench, change):
    bench.add("<a>")
    before = observed(tok)
    OUTSIDE[change](tok)
    after = observed(tok)
    assert repr(bench.history[-1]).startswith("Outside tokview: ")

    fresh = example_tokenizer()
    exec(bench.to_code(), {"tok": fresh})
    assert observed(fresh) == after

    with pytest.warns(UserWarning, match="a change that tokview did not make"):
        bench.undo()
    assert observed(tok) == before
    bench.redo()
    assert observed(tok) == after


def test_code_that_cannot_replay_a_change_says_so(tok, bench):
    tok.backend_tokenizer.normalizer = normalizers.Lowercase()
    assert bench.encode("Hello").ids == tok("hello").input_ids
    with pytest.raises(NotImplementedError, match="normalizer"):
        exec(bench.to_code(), {"tok": example_tokenizer()})


def test_calling_the_tokenizer_is_not_history_and_undo_keeps_unrelated_attributes(tok, bench):
    bench.add("<a>")
    tok("a b c", truncation=True, max_length=2)
    tok.notes = ["mine"]
    assert len(bench.history) == 1
    bench.undo()
    assert tok.notes == ["mine"]


def test_previews_on_other_threads_do_not_disturb_the_users_calls(tok, bench):
    text, failures = "hello world " * 200, []
    expected = tok(text).input_ids

    def preview():
        try:
            for _ in range(100):
                assert len(bench.encode(text, max_length=5)) == 5
        except BaseException as error:
            failures.append(error)

    threads = [threading.Thread(target=preview) for _ in range(2)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        assert tok(text).input_ids == expected
    assert failures == []


def test_changes_since_the_start(bench):
    bench.add("<a>")
    bench.rename("<a>", "<b>")
    assert [change.subject for change in bench.changes()["added"]] == ["<b>"]
    bench.remove("<b>")
    assert not bench.changes()


def test_assigning_add_eos_token_replays():
    tok, fresh = real.load("mistral-short"), real.load("mistral-short")
    bench = Workbench(tok)
    tok.add_eos_token = True
    exec(bench.to_code(), {"tok": fresh})
    assert fresh("hi").input_ids == tok("hi").input_ids


def test_clearing_truncation_counts_as_unsaved(tok, bench, tmp_path):
    tok("a b c", truncation=True, max_length=2)
    assert not bench.summary().unsaved
    bench.clear_truncation()
    assert bench.summary().unsaved
    bench.save(tmp_path)
    assert not bench.summary().unsaved
    bench.undo()
    assert bench.summary().unsaved


@pytest.mark.parametrize("call", [Workbench.check, lambda bench: bench.add("<a>")])
def test_one_merge_that_was_dropped_outside_is_noticed_and_kept(tok, bench, call):
    content = json.loads(tok.backend_tokenizer.to_str())
    original = saved_bytes(tok)
    del content["model"]["merges"][333]
    tok.backend_tokenizer.model = Tokenizer.from_str(json.dumps(content)).model
    call(bench)
    assert bench._session.history.done[0].step.outside
    assert json.loads(tok.backend_tokenizer.to_str())["model"] == content["model"]
    with pytest.warns(TokviewWarning):
        while bench.history:
            bench.undo()
    assert saved_bytes(tok) == original


def test_only_the_very_same_rust_model_passes_without_a_comparison(tok):
    backend, other = tok.backend_tokenizer, example_tokenizer().backend_tokenizer
    assert is_same_model(backend.model, backend.model)
    assert not is_same_model(backend.model, other.model)
