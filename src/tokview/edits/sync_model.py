"""Brings a model in line with the tokenizer. The only edit that leaves the tokenizer alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_ID, check_count, check_limit, check_text
from tokview.core.phrases import quote
from tokview.core.plan import ModelPlan, Plan
from tokview.core.state import State
from tokview.edits.base import Edit, Situation, call_code, name_of
from tokview.edits.validation import resolve
from tokview.model.ids import id_updates


@dataclass(frozen=True)
class SyncModel(Edit):
    init: Mapping[str | int, str | None] = field(default_factory=dict)
    pad_to_multiple_of: int | None = None

    def plan(self, now: Situation) -> Plan:
        state, model, asked = now.state, now.model, self.pad_to_multiple_of
        if model is None:
            raise EditError("No model is attached. Pass model= to TokenizerView or Workbench.")
        multiple = 1 if asked is None else check_count("pad_to_multiple_of", asked)
        needed = max(model.rows, state.exact_span())
        rows = (needed + multiple - 1) // multiple * multiple
        check_limit("The largest token id", rows - 1, MAX_TOKEN_ID)
        resets = {
            resolve(state, token): _phrase_ids(now.snapshot, token, phrase, model.rows)
            for token, phrase in self.init.items()
        }
        change = ModelPlan(rows, range(model.rows, rows), resets, id_updates(model, state))
        return Plan(state, f"Sync the model: {change}", list(resets), model=change)

    def named(self, state: State) -> Edit:
        return replace(self, init={name_of(state, key): self.init[key] for key in self.init})

    def to_code(self) -> str:
        options: dict[str, Any] = {"init": dict(self.init)} if self.init else {}
        if self.pad_to_multiple_of:
            options["pad_to_multiple_of"] = self.pad_to_multiple_of
        return call_code("sync_model", **options)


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
