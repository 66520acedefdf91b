"""Four promises, held over random sequences of every edit."""

from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support import small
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


class Surgery(RuleBasedStateMachine):
    def __init__(self, make):
        super().__init__()
        self.make, self.tok = make, make()
        self.bench = Workbench(self.tok)
        self.original = saved_bytes(self.tok)
        self.ids = self.tok.get_vocab()

    def token(self, pick):
        """Mostly the newest added tokens, sometimes one from the model."""
        added = sorted(self.tok.added_tokens_decoder, reverse=True)
        return added[pick % len(added)] if pick < 36 else pick - 35

    def attempt(self, edit, *arguments, **options):
        before = observed(self.tok)
        try:
            edit(*arguments, **options)
        except TokviewError:
            assert observed(self.tok) == before

    @rule(names=st.lists(NAMES, min_size=1, max_size=3), flags=FLAGS, promote=st.booleans())
    def add(self, names, flags, promote):
        self.attempt(self.bench.add, names, promote=promote, **flags)

    @rule(name=NAMES)
    def claim(self, name):
        self.attempt(self.bench.claim, [name])

    @rule(pick=PICK, name=NAMES, promote=st.booleans())
    def rename(self, pick, name, promote):
        self.attempt(self.bench.rename, self.token(pick), name, promote=promote)

    @rule(pick=st.integers(0, 1))
    def remove(self, pick):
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

    @rule(redo=st.booleans())
    def travel(self, redo):
        with suppress(TokviewError):
            self.bench.redo() if redo else self.bench.undo()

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
        exec(self.bench.to_code(), {"tok": fresh})
        assert observed(fresh) == live
        assert saved_bytes(fresh) == saved_bytes(self.tok)

        for _ in self.bench.history:
            self.bench.undo()
        assert saved_bytes(self.tok) == self.original


@pytest.mark.filterwarnings("ignore:Already added")
@pytest.mark.parametrize("model", small.BY_MODEL)
def test_any_sequence_of_edits(model):
    run_state_machine_as_test(
        lambda: Surgery(small.BY_MODEL[model]),
        settings=settings(max_examples=40, stateful_step_count=20),
    )
