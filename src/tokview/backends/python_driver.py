"""Drives a pure-Python tokenizer."""

from dataclasses import replace

from tokview.backends.compat.added_tokens import read_added
from tokview.backends.compat.attributes import read_attributes, write_attributes
from tokview.backends.compat.classes import read_python_spelling
from tokview.backends.driver import Care, Driver
from tokview.backends.library_errors import failing_as
from tokview.backends.python_tables import (
    UNREADABLE,
    read_python_affixes,
    read_python_vocabulary,
    read_trie_words,
    write_python_added,
)
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Ability
from tokview.core.errors import InputError
from tokview.core.plan import Plan
from tokview.core.writes import Write

_CANNOT: dict[Ability, str] = {
    "offsets": "This tokenizer splits text in its own code, which shows no stages."
}


class PythonDriver(Driver):
    """Edits by replacing the attributes that hold the added tokens, the trie and the roles."""

    def read(self, last: Snapshot | None = None, care: Care = "exact") -> Snapshot:
        tok = self.tok
        with failing_as(InputError, UNREADABLE):
            size = tok.vocab_size
        options = {**read_attributes(tok)["options"], "vocab_size": size}
        # An option may choose the vocabulary, as MMS's language does.
        if last and care != "exact" and last.state.options == options:
            base = last.state.base
        else:
            base = read_python_vocabulary(tok, last.state.base if last else None)
        snapshot = self._snapshot(
            last,
            base=base,
            added=read_added(tok._added_tokens_decoder),
            spelling=read_python_spelling(tok),
            python_affixes=read_python_affixes(tok),
            options=options,
        )
        return replace(snapshot, trie_words=read_trie_words(tok), cannot=_CANNOT)

    def prepare(self, now: Snapshot, plan: Plan) -> list[Write]:
        draft = now.stand_in()
        if plan.state.added != now.state.added:
            write_python_added(draft, now.state, plan.state)
        write_attributes(draft, now.state, plan.state, plan.renames)
        return [self._attribute_write(now, vars(draft))]

    def prepare_return(self, now: Snapshot, target: Snapshot) -> list[Write]:
        return [self._attribute_write(now, vars(target.new_twin()))]
