"""Brings a model in line with the tokenizer. The only edit that leaves the tokenizer alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_ID, check_count, check_limit, check_text
from tokview.core.phrases import count, joined, quote
from tokview.core.state import State
from tokview.edits.base import Edit
from tokview.edits.validation import resolve
from tokview.model.ids import id_updates
from tokview.model.reading import model_facts
from tokview.model.writing import ModelChange


@dataclass(frozen=True)
class SyncModel(Edit):
    init: Mapping[str | int, str | None] = field(default_factory=dict)
    pad_to_multiple_of: int | None = None

    def apply(self, state: State, snapshot: Snapshot) -> State:
        return state

    def describe(self, before: State, after: State) -> str:
        return "Sync the model"

    def to_code(self) -> str:
        options: dict[str, Any] = {"init": dict(self.init)} if self.init else {}
        if self.pad_to_multiple_of:
            options["pad_to_multiple_of"] = int(self.pad_to_multiple_of)
        return self._call("sync_model", **options)

    def plan(self, model: Any, snapshot: Snapshot) -> tuple[ModelChange | None, str]:
        """The change, not yet made, and its description. None if the model is in step."""
        if model is None:
            raise EditError("No model is attached. Pass model= to TokenizerView or Workbench.")
        facts, state = model_facts(model), snapshot.state
        asked = self.pad_to_multiple_of
        multiple = 1 if asked is None else check_count("pad_to_multiple_of", asked)
        state.base.exact_span()
        rows = -(-max(facts.rows, state.span) // multiple) * multiple
        check_limit("The largest token id", rows - 1, MAX_TOKEN_ID)
        resets = {
            resolve(state, token): _phrase_ids(snapshot, token, phrase, facts.rows)
            for token, phrase in self.init.items()
        }
        ids = id_updates(facts, state)
        done = [f"grow from {facts.rows:,} to {rows:,} rows"] if rows > facts.rows else []
        done += [f"reset {count(len(resets), 'row')}"] if resets else []
        if ids:
            done.append(f"set {joined(dict.fromkeys(f'{role}_id' for _, role in ids))}")
        return (ModelChange(model, rows, ids, resets) if done else None), ", ".join(done)


def _phrase_ids(snapshot: Snapshot, token: str | int, phrase: Any, rows: int) -> list[int] | None:
    if phrase is None:
        return None
    check_text(f"The phrase for {quote(token)}", phrase)
    ids = calls.encode(snapshot, phrase, add_special_tokens=False).ids
    own = resolve(snapshot.state, token)
    if snapshot.state.pipeline and any(id_ == own or id_ >= rows for id_ in ids):
        # The phrase holds new tokens, so take the pieces that it had without them.
        [ids] = calls.encode_bare(snapshot, snapshot.state.pipeline, [phrase])
    if not ids or max(ids) >= rows:
        problem = "has a token with no row yet" if ids else "has no tokens"
        raise EditError(f"The phrase {quote(phrase)} for {quote(token)} {problem}.")
    return ids
