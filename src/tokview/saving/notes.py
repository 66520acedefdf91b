"""What the user should know about a save that succeeded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokview.backends.compat.versions import HAS_CUSTOM_ROLES, V5
from tokview.backends.snapshot import Snapshot
from tokview.compare.file_mismatch import mismatch_with_file
from tokview.core.files import json_object
from tokview.core.phrases import joined
from tokview.core.state import State
from tokview.formats.reloading import has_foreign_class
from tokview.model.ids import id_updates
from tokview.model.reading import ID_ROLES, ModelFacts, model_facts


def save_notes(snapshot: Snapshot, folder: Path, model: Any, *, generic: bool) -> list[str]:
    notes = [*_tokenizer_notes(snapshot, generic), *_folder_notes(snapshot.state, folder)]
    if model is not None and (gaps := _gaps(model_facts(model), snapshot.state)):
        notes.insert(
            0,
            f"The attached model is out of step: {gaps}. Sync it, and save it with its "
            "own save_pretrained; tokview does not write weights.",
        )
    return notes


def _tokenizer_notes(snapshot: Snapshot, generic: bool) -> Iterator[str]:
    state = snapshot.state
    if mismatch := mismatch_with_file(snapshot):
        yield (
            f"The saved {joined(mismatch.stages)} differs from that in the tokenizer.json that "
            f"this was loaded from. {mismatch.evidence} To keep the file's, load it with "
            "PreTrainedTokenizerFast.from_pretrained and edit that."
        )
    if "" in state.roles.values():
        yield "An empty role can keep transformers 4 from loading this. The checks have a fix."
    if state.truncation or state.padding:
        what = joined(name for name in ("truncation", "padding") if getattr(state, name))
        yield (
            f"tokenizer.json has {what} baked in from an earlier call. transformers ignores it, "
            "but other runtimes apply it to every input. The checks have a fix."
        )
    if generic and not snapshot.is_generic:
        yield f"It loads as PreTrainedTokenizerFast, without the methods of {snapshot.class_name}."
    elif has_foreign_class(snapshot):
        yield f"It was verified with {snapshot.class_name}, the class that is already loaded."
    if state.pipeline and state.pipeline.custom:
        yield (
            f"tokenizer.json cannot hold the {joined(state.pipeline.custom)}, which is written in "
            f"Python. Only {snapshot.class_name} splits text as it is split here."
        )


def release_remarks(snapshot: Snapshot, *, generic: bool) -> list[str]:
    """How other releases of transformers load it, whatever was edited."""
    state, remarks = snapshot.state, []
    if state.pipeline is None and not has_foreign_class(snapshot):
        remarks.append(
            "Other releases of transformers may give a pure-Python tokenizer other flags"
            + ("." if V5 else ", and 5 may convert it and split text differently.")
        )
    elif not (V5 or generic or snapshot.is_generic or has_foreign_class(snapshot)):
        remarks.append(
            f"transformers 5 rebuilds the pipeline of {snapshot.class_name} when it loads, and may "
            "treat whitespace or added BOS and EOS differently."
        )
    if state.custom_roles:
        this = "" if HAS_CUSTOM_ROLES else ", as installed here,"
        remarks.append(f"transformers 4.45 and 4.46{this} load custom roles as tokens only.")
    return remarks


def _folder_notes(state: State, folder: Path) -> Iterator[str]:
    rows = state.span
    ids: dict[tuple[str, str], Any] = {}
    for name in ("config.json", "generation_config.json"):
        config = json_object(folder / name)
        text = config.get("text_config")
        config |= text if isinstance(text, dict) else {}
        rows = config["vocab_size"] if isinstance(config.get("vocab_size"), int) else rows
        # A missing id is normal in a file; only a contradiction is worth a note.
        ids |= {(name, r): config[f"{r}_id"] for r in ID_ROLES if config.get(f"{r}_id") is not None}
    if gaps := _gaps(ModelFacts("", rows, ids), state):
        yield (
            f"The model in this folder is out of step: {gaps}. Attach it, sync it, and save it "
            "into this folder."
        )
    template = json_object(folder / "chat_template.json").get("chat_template")
    if template and template != state.templates.get("default"):
        yield "chat_template.json, which a processor reads, has another template and is unchanged."


def _gaps(facts: ModelFacts, state: State) -> str:
    gaps = []
    if facts.rows < state.span:
        gaps.append(f"it has {facts.rows:,} embedding rows (vocab_size) for {state.span:,} tokens")
    for where, role in id_updates(facts, state):
        if (has := facts.ids[where, role]) is not None:
            gaps.append(f"{where} has {role}_id {has}, not {state.role_id(role)}")
    return "; ".join(gaps)
