"""The stop button, at every line of every kind of step."""

import io
import os
from contextlib import suppress
from types import SimpleNamespace

import pytest
from transformers import ByT5Tokenizer

from tests.support import models, small
from tests.support.interrupts import interrupted, moments_of
from tests.support.oracle import EXTRAS, observed
from tests.support.sweeps import sweep
from tokview import EditError, Workbench

pytestmark = pytest.mark.filterwarnings("ignore::tokview.TokviewWarning")


class Processor(SimpleNamespace):
    """Holds a tokenizer, and copies of its names, as a transformers processor does."""


def rust():
    tok = small.unigram()
    tok.add_tokens(["<old>"], special_tokens=True)
    tok.chat_template = "<old>{{ messages[0].content }}"
    return tok, None


def python():
    tok = ByT5Tokenizer(extra_ids=0)
    tok.add_tokens(["<old>"], special_tokens=True)
    return tok, None


def bare():
    return rust()[0].backend_tokenizer, None


def in_a_processor():
    tok, _ = rust()
    return Processor(tokenizer=tok, image_token="<old>", chat_template="<old>"), None


def with_a_model(tied=False):
    tok, _ = rust()
    return tok, models.llama(len(tok) - 1, bos_token_id=1, eos_token_id=0, tie_word_embeddings=tied)


def with_a_tied_model():
    return with_a_model(tied=True)


def with_a_roomy_model():
    return rust()[0], models.llama(40, bos_token_id=1, eos_token_id=2)


def truncating():
    tok, _ = rust()
    tok.backend_tokenizer.enable_truncation(4)
    return tok, None


def untidy():
    tok, _ = rust()
    setattr(tok, EXTRAS, ["<old>", "", "<old>"])
    return tok, None


def seen(holder, bench):
    """Asks the objects themselves, and leaves their truncation alone."""
    tok, model = bench.tokenizer, bench.model
    backend = getattr(tok, "backend_tokenizer", tok)
    found = [backend.to_str() if hasattr(backend, "to_str") else observed(tok)]
    if hasattr(tok, "special_tokens_map"):
        found += [tok.special_tokens_map, list(map(str, getattr(tok, EXTRAS))), tok.chat_template]
        found += [tok.padding_side, repr(sorted(tok.init_kwargs.items(), key=lambda item: item[0]))]
    if isinstance(holder, Processor):
        found += [holder.image_token, holder.chat_template]
    if model is not None:
        inputs, outputs = model.get_input_embeddings(), model.get_output_embeddings()
        found += [inputs.weight.tolist(), outputs.weight.tolist(), inputs.weight is outputs.weight]
        found += [inputs.num_embeddings, outputs.out_features, model.vocab_size]
        found += [repr(vars(model.config)), repr(vars(model.generation_config))]
    return [*found, list(map(str, bench.history)), list(map(str, bench.undone))]


def import_two(bench):
    bench.import_tokens(io.BytesIO(b"token,role,lstrip\n<a>,pad,true\n<b>,,false\n"))


def fix_the_pad(bench):
    bench.fix(next(found for found in FINDINGS if found.code == "pad-missing"))


FINDINGS = Workbench(rust()[0]).check()
MERGED = Workbench(small.wordpiece())
EDITS = {
    "add": (rust, lambda bench: bench.add(["<a>", "<b>"])),
    "extend": (rust, lambda bench: bench.extend(tokens=[("zq", -9.0)])),
    "merge": (rust, lambda bench: bench.merge_vocabulary(MERGED, 3)),
    "claim": (rust, lambda bench: bench.claim("<a>")),
    "rename": (rust, lambda bench: bench.rename("<old>", "<a>")),
    "remove": (rust, lambda bench: bench.remove("<old>", force=True)),
    "flags": (rust, lambda bench: bench.set_flags("<old>", lstrip=True)),
    "role": (rust, lambda bench: bench.set_role("eos", "<old>")),
    "configure": (rust, lambda bench: bench.configure(padding_side="left", add_bos=True)),
    "tidy": (untidy, Workbench.tidy),
    "truncation": (truncating, Workbench.clear_truncation),
    "import": (rust, import_two),
    "fix": (rust, fix_the_pad),
    "python": (python, lambda bench: bench.rename("<old>", "<a>", force=True)),
    "bare": (bare, lambda bench: bench.rename("<old>", "<a>")),
    "processor": (in_a_processor, lambda bench: bench.rename("<old>", "<a>")),
    "grow": (with_a_model, lambda bench: bench.sync_model({"▁hello": None})),
    "reset": (with_a_roomy_model, lambda bench: bench.sync_model({"<old>": "hello"})),
    "grow_tied": (with_a_tied_model, lambda bench: bench.sync_model({"<old>": "hello"})),
}


def check_every_moment(holder, bench, step, back):
    """Each try starts from what the last one left, so a hidden remainder would show too."""
    before = seen(holder, bench)
    step()
    after = seen(holder, bench)
    assert after != before
    back()
    before = seen(holder, bench)
    moments = moments_of(step)
    back()
    ends = []
    stderr = os.fstat(2)
    for moment in moments:
        came = interrupted(step, moment)
        assert os.path.samestat(os.fstat(2), stderr), moment
        now = seen(holder, bench)
        assert now in (before, after), moment
        if came:
            ends.append(now == after)
        if now == after:
            back()
            assert seen(holder, bench) == before, moment
    assert len(ends) > 0.9 * len(moments)
    assert set(ends) == {False, True}


@pytest.mark.parametrize("kind", sweep(EDITS, quick=["rename"]))
def test_an_edit(kind):
    make, edit = EDITS[kind]
    holder, model = make()
    bench = Workbench(holder, model)
    check_every_moment(holder, bench, lambda: edit(bench), bench.undo)


@pytest.mark.parametrize("direction", ["undo", "redo"])
@pytest.mark.parametrize(
    "kind", sweep(["truncation", "python", "bare", "processor", "grow", "reset"], quick=["bare"])
)
def test_undo_and_redo(kind, direction):
    make, edit = EDITS[kind]
    holder, model = make()
    bench = Workbench(holder, model)
    edit(bench)
    if direction == "undo":
        check_every_moment(holder, bench, bench.undo, bench.redo)
    else:
        bench.undo()
        check_every_moment(holder, bench, bench.redo, bench.undo)


def test_the_undo_of_a_change_made_outside():
    tok, _ = rust()
    bench = Workbench(tok)
    tok.add_special_tokens({"pad_token": "<a>"})
    check_every_moment(tok, bench, bench.undo, bench.redo)


def test_an_edit_that_is_being_rolled_back(monkeypatch):
    def lost(*_arguments):
        raise EditError("Lost on reload.")

    def refused():
        with suppress(EditError):
            bench.rename("<old>", "<a>")

    monkeypatch.setattr("tokview.session.transaction.check_kept_on_reload", lost)
    holder, _ = in_a_processor()
    bench = Workbench(holder)
    before = seen(holder, bench)
    for moment in moments_of(refused):
        interrupted(refused, moment)
        assert seen(holder, bench) == before, moment
