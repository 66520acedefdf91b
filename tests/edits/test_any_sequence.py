"""Four promises, held over random sequences of every edit."""

import importlib.util
import io
import json
from collections import Counter

import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support import models, small
from tests.support.oracle import observed, own_round_trip, round_trip, saved_bytes
from tokview import TokviewError, Workbench

NAMES = st.sampled_from(["<a>", "<b>", "[C]", '<it\'s "x">', "<é\n>", "{{x}}", "zq", "hello", ""])
ROLES = st.sampled_from([f"{r}_token" for r in ("pad", "bos", "eos", "cls", "sep", "unk", "audio")])
FLAGS = st.dictionaries(
    st.sampled_from(["special", "lstrip", "rstrip", "single_word", "normalized"]), st.booleans()
)
SETTINGS = st.one_of(
    st.dictionaries(
        st.sampled_from(["padding_side", "truncation_side"]), st.sampled_from(["left", "right"])
    ),
    st.dictionaries(
        st.sampled_from(
            ["add_bos", "add_eos", "split_special_tokens", "clean_up_tokenization_spaces"]
        ),
        st.booleans(),
    ),
    st.fixed_dictionaries({"model_max_length": st.sampled_from([None, 64])}),
    st.fixed_dictionaries(
        {"chat_template": st.sampled_from([None, "<a>{{ '<b>' }}", {"default": "[C]", "x": "<a>"}])}
    ),
)
PICK = st.integers(0, 40)
LISTED = st.fixed_dictionaries(
    {"content": NAMES}, optional={"role": ROLES, "special": st.booleans(), "lstrip": st.booleans()}
)
CALLS = ["add", "claim", "rename", "remove", "set_flags", "set_role", "configure"]
CALLS += ["import_tokens", "extend", "merge_vocabulary", "fix", "undo", "redo"]
HAS_TORCH = importlib.util.find_spec("torch") is not None


def tiny_model(tok):
    if not HAS_TORCH:
        return None
    return models.llama(len(tok), bos_token_id=tok.bos_token_id, eos_token_id=tok.eos_token_id)


def rows_and_ids(model):
    if model is None:
        return None
    layers = model.get_input_embeddings(), model.get_output_embeddings()
    ids = [
        getattr(config, f"{role}_token_id")
        for config in (model.config, model.generation_config)
        for role in ("bos", "eos", "pad")
    ]
    return [layer.weight.detach().numpy().tobytes() for layer in layers], ids


class Surgery(RuleBasedStateMachine):
    def __init__(self, make, successes):
        super().__init__()
        self.make, self.tok, self.successes = make, make(), successes
        self.model = tiny_model(self.tok)
        self.bench = Workbench(self.tok, self.model)
        self.original = saved_bytes(self.tok), rows_and_ids(self.model)
        self.ids = self.tok.get_vocab()

    def token(self, pick):
        """Mostly the newest added tokens, sometimes one from the model."""
        added = sorted(self.tok.added_tokens_decoder, reverse=True)
        return added[pick % len(added)] if pick < 36 else pick - 35

    def attempt(self, edit, *arguments, **options):
        """Whether it made a step. Only a refusal is caught, and it must change nothing."""
        before, steps = (observed(self.tok), rows_and_ids(self.model)), self.bench.history
        try:
            edit(*arguments, **options)
        except TokviewError:
            assert (observed(self.tok), rows_and_ids(self.model)) == before
            assert self.bench.history == steps
        is_made = self.bench.history != steps
        self.successes[edit.__name__] += is_made
        return is_made

    @rule(names=st.lists(NAMES, min_size=1, max_size=3), flags=FLAGS, promote=st.booleans())
    def add(self, names, flags, promote):
        self.attempt(self.bench.add, names, promote=promote, **flags)

    @rule(name=NAMES)
    def claim(self, name):
        self.attempt(self.bench.claim, [name])

    @rule(pick=PICK, name=NAMES, promote=st.booleans())
    def rename(self, pick, name, promote):
        self.attempt(self.bench.rename, self.token(pick), name, promote=promote)

    @rule(pick=st.integers(0, 1), newest=NAMES)
    def remove(self, pick, newest):
        self.attempt(self.bench.add, [newest])  # Otherwise the last token seldom may go.
        self.attempt(self.bench.remove, self.token(pick))

    @rule(pick=PICK, flags=FLAGS)
    def set_flags(self, pick, flags):
        self.attempt(self.bench.set_flags, self.token(pick), **flags)

    @rule(role=ROLES, pick=st.none() | PICK)
    def set_role(self, role, pick):
        token = None if pick is None else self.token(pick)
        self.attempt(self.bench.set_role, role, token, promote=True)

    @rule(chosen=SETTINGS)
    def configure(self, chosen):
        self.attempt(self.bench.configure, **chosen)

    @rule(listed=st.lists(LISTED, min_size=1, max_size=3), claim=st.booleans())
    def import_tokens(self, listed, claim):
        file = io.BytesIO(json.dumps(listed).encode())
        file.name = "tokens.json"
        self.attempt(self.bench.import_tokens, file, claim=claim)

    @rule(word=st.sampled_from(["zq", "hello", "zqx", "xyzzy"]), as_corpus=st.booleans())
    def extend(self, word, as_corpus):
        arguments = {"corpus": [word] * 2, "n": 2} if as_corpus else {"words": [word]}
        self.attempt(self.bench.extend, **arguments)

    @rule(kind=st.sampled_from(list(small.BY_MODEL)), name=NAMES, n=st.integers(1, 3))
    def merge_vocabulary(self, kind, name, n):
        source = small.BY_MODEL[kind]()
        source.add_tokens([name])
        self.attempt(self.bench.merge_vocabulary, source, n)

    @rule(pick=PICK)
    def fix(self, pick):
        if not any(finding.fix for finding in self.bench.check()):
            self.attempt(self.bench.set_role, "pad", None)  # Otherwise there is seldom a fault.
        if fixable := [finding for finding in self.bench.check() if finding.fix]:
            self.attempt(self.bench.fix, fixable[pick % len(fixable)])

    @rule(pick=st.none() | PICK, phrase=st.sampled_from([None, "hello"]))
    def sync_model(self, pick, phrase):
        if self.attempt(
            self.bench.sync_model, None if pick is None else {self.token(pick): phrase}
        ):
            assert len(self.model.get_input_embeddings().weight) >= len(self.tok)

    @rule(redo=st.booleans())
    def travel(self, redo):
        before = observed(self.tok), rows_and_ids(self.model)
        if self.attempt(self.bench.undo) and redo:
            assert self.attempt(self.bench.redo)
            assert (observed(self.tok), rows_and_ids(self.model)) == before

    @invariant()
    def no_surviving_id_moves(self):
        now = self.tok.get_vocab()
        assert all(self.ids[text] == id_ for text, id_ in now.items() if text in self.ids)
        assert sorted(now.values()) == list(range(len(now)))
        self.ids = now

    def teardown(self):
        live = observed(self.tok)
        assert observed(round_trip(self.bench)) == live
        assert observed(own_round_trip(self.tok)) == live

        fresh = self.make()
        fresh_model = tiny_model(fresh)
        exec(self.bench.to_code(), {"tok": fresh, "model": fresh_model})
        assert observed(fresh) == live
        assert rows_and_ids(fresh_model) == rows_and_ids(self.model)
        assert saved_bytes(fresh) == saved_bytes(self.tok)

        for _ in self.bench.history:
            self.bench.undo()
        assert (saved_bytes(self.tok), rows_and_ids(self.model)) == self.original


@pytest.mark.filterwarnings("ignore::tokview.TokviewWarning")
def test_a_few_sequences_of_edits():
    successes = Counter()
    run_state_machine_as_test(
        seed(0)(lambda: Surgery(small.wordpiece, successes)),
        settings=settings(max_examples=12, stateful_step_count=25),
    )
    assert len(+successes) > 3, successes


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore::tokview.TokviewWarning")
@pytest.mark.parametrize("model", small.BY_MODEL)
def test_any_sequence_of_edits(model):
    successes = Counter()
    # Refusing everything would keep every promise too.
    calls = [*CALLS, "sync_model"] if HAS_TORCH else CALLS
    for number in range(8):  # One seed's examples are much alike, and may leave a call out.
        run_state_machine_as_test(
            seed(number)(lambda: Surgery(small.BY_MODEL[model], successes)),
            settings=settings(max_examples=20, stateful_step_count=25),
        )
        if number and all(successes[call] >= 2 for call in calls):
            break
    assert [call for call in calls if successes[call] < 2] == [], successes
