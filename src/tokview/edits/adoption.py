"""The edits that give a tokenizer another's chat template."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tokview.backends.compat.attributes import stored_templates
from tokview.core.errors import EditError
from tokview.core.phrases import quote, quoted
from tokview.core.state import Added, State
from tokview.edits.choosing import pad_fix, placing
from tokview.edits.configure import Configure
from tokview.edits.edit import Batch, Edit, Situation
from tokview.edits.set_role import SetRole
from tokview.edits.sync_model import NOT_LOADED, SyncModel
from tokview.templates import markers
from tokview.templates.sample_renders import Trial

_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


def adoption(now: Situation, source: State, templates: Mapping[str, str], name: str) -> Batch:
    state = now.state
    # A template that writes {{ bos_token }} means this tokenizer's own, if it has one.
    speaker = replace(source, roles={**source.roles, **state.roles}, unsaved=frozenset())
    trials = {key: Trial(speaker, template) for key, template in templates.items()}
    if failed := next((trial for trial in trials.values() if not trial.texts), None):
        raise EditError(f"The template of {name} renders no chat. {failed.error}")
    known = _markers_of(source) | set(state.roles.values())
    written = _written(trials.values(), known)
    main = trials.get("default") or next(iter(trials.values()))
    end = markers.end_of_turn(main, written)

    edits: list[Edit] = [Configure({"chat_template": stored_templates(templates)})]
    state = edits[0].plan(now).state  # A slot that only the old template named is free now.
    edits += placing(state, [_with_flags(source, text) for text in written])
    edits += (
        SetRole(role, text)
        for role, text in source.roles.items()
        if text in written
        and role not in state.roles
        and any(role in t for t in templates.values())
        if not (end and role == "eos_token")
    )
    if end and end != state.roles.get("eos_token"):
        edits.append(SetRole("eos_token", end))
    state = Batch("", tuple(edits)).plan(now).state
    pad = state.roles.get("pad_token")
    if not pad or pad == state.roles.get("eos_token") or pad in written:
        edits += pad_fix(state).edits
    trial = Trial(state, main.template)
    notes = list(_notes(state, trial, end, _only_mentioned(templates, known, state)))
    stops = _ends_of_a_call(state, trial) if end else ()
    if stops and not (now.model and now.model.stop_key):
        notes.append(f"A tool call ends with {quoted(stops)}. Make it a stop id of the model too.")
        stops = ()
    if now.model:
        edits.append(SyncModel(ids_only=not now.model.is_loaded, stop_at=stops))
        if not now.model.is_loaded and now.model.ids_without_row(state):
            notes.append(f"The new tokens need embedding rows. {NOT_LOADED} Then sync it.")
    return Batch(f"Adopt the chat template of {name}", tuple(edits), tuple(notes))


def _ends_of_a_call(state: State, trial: Trial) -> tuple[str, ...]:
    """The token after a tool call, if that is not one that also ends a reply."""
    call = trial.texts.get("call", "").rstrip()
    last = [text for text in state.added_ids if text.strip() and call.endswith(text)][:1]
    return tuple(text for text in last if text not in trial.ending)


def _markers_of(source: State) -> set[str]:
    """Whitespace and words that it has as added tokens are part of its vocabulary, not markers."""
    return {text for text in markers.named_tokens(source) if re.search(r"[^\w\s]", text)}


def _written(trials: Iterable[Trial], known: set[str]) -> list[str]:
    found: list[str] = []
    for trial in trials:
        found += markers.tokens_in("\n".join(trial.texts.values()), known)
        found += markers.loose_markers(trial, known)
    return list(dict.fromkeys(found))


def _with_flags(source: State, text: str) -> Added:
    id_ = source.added_ids.get(text)
    return Added(text) if id_ is None else source.added[id_]


def _only_mentioned(templates: Mapping[str, str], known: set[str], state: State) -> list[str]:
    code = _COMMENT.sub("", "\n".join(templates.values()))
    return [text for text in markers.tokens_in(code, known) if text not in state.added_ids]


def _notes(state: State, trial: Trial, end: str | None, mentioned: list[str]) -> Iterator[str]:
    if end is None:
        yield "The template closes a reply with no marker, so eos stays, and will not end a reply."
    elif trial.ending.count(end) > 1:
        yield f"A chat now ends with {quote(end)} twice, as the template also writes eos there."
    if mentioned:
        yield (
            f"The template also names {quoted(mentioned)}, which no sample chat made it write. "
            "Add them if your chats do."
        )
    bos = state.roles.get("bos_token", "")
    if state.adds_bos and trial.chat and not trial.chat.startswith(bos):
        yield f"Plain text starts with {quote(bos)}, and this template does not write it."
