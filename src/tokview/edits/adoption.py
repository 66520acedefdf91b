"""The edits that give a tokenizer another's chat template."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tokview.backends.compat.attributes import as_stored_templates
from tokview.core.errors import EditError
from tokview.core.phrases import quote, quote_all
from tokview.core.state import Added, State
from tokview.edits.choosing import choose_marker_edits, choose_pad_edit
from tokview.edits.configure import Configure
from tokview.edits.edit import Batch, Edit, Situation
from tokview.edits.set_role import SetRole
from tokview.edits.sync_model import SyncModel
from tokview.templates import markers
from tokview.templates.sample_renders import SampleRenders

_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


def choose_adoption_edits(
    now: Situation, donor: State, templates: Mapping[str, str], name: str
) -> Batch:
    """Chooses the edits that take over the `templates` of `donor`, which notes call `name`.

    They set the templates, place their markers, give the roles, and sync the model.
    """
    # A template that writes {{ bos_token }} means this tokenizer's own, if it has one.
    speaker = replace(donor, roles={**donor.roles, **now.state.roles}, unsaved=frozenset())
    renders_by_name = {key: SampleRenders(speaker, template) for key, template in templates.items()}
    for renders in renders_by_name.values():
        if not renders.texts:
            raise EditError(f"The template of {name} renders no chat. {renders.error}")
    known = _find_markers(donor) | set(now.state.roles.values())
    written = _find_written_markers(renders_by_name.values(), known)
    main = renders_by_name.get("default") or next(iter(renders_by_name.values()))
    end = markers.find_end_of_turn(main, written)

    configure = Configure({"chat_template": as_stored_templates(templates)})
    state = configure.plan(now).state  # A slot that only the old template named is free now.
    edits: list[Edit] = [configure]
    edits += choose_marker_edits(state, [_with_flags(donor, text) for text in written])
    edits += _choose_roles(state, donor, templates, written, end)
    state = Batch("", tuple(edits)).plan(now).state
    pad = state.roles.get("pad_token")
    if not pad or pad == state.roles.get("eos_token") or pad in written:
        edits += choose_pad_edit(state).edits

    adopted = SampleRenders(state, main.template)
    notes = list(_note_leftovers(state, adopted, end, _find_unwritten(templates, known, state)))
    model = now.model
    stops = _find_end_of_call(state, adopted) if end else ()
    if stops and not (model and model.stop_key):
        notes.append(
            f"A tool call ends with {quote_all(stops)}. Make it a stop id of the model too."
        )
        stops = ()
    if model:
        lacks_rows = bool(model.ids_without_row(state))
        sets_rows = model.is_loaded or (lacks_rows and not model.why_no_rows)
        edits.append(SyncModel(ids_only=not sets_rows, stop_at=stops))
        if lacks_rows and not sets_rows:
            notes.append(f"The new tokens need embedding rows. {model.why_no_rows}")
    return Batch(f"Adopt the chat template of {name}", tuple(edits), tuple(notes))


def _choose_roles(
    state: State, donor: State, templates: Mapping[str, str], written: list[str], end: str | None
) -> Iterator[SetRole]:
    """Takes over the missing roles that the templates write, and makes the end of a turn eos."""
    for role, text in donor.roles.items():
        if role in state.roles or (end and role == "eos_token"):
            continue
        if text in written and any(role in template for template in templates.values()):
            yield SetRole(role, text)
    if end and end != state.roles.get("eos_token"):
        yield SetRole("eos_token", end)


def _find_end_of_call(state: State, renders: SampleRenders) -> tuple[str, ...]:
    """Finds the token after a tool call, unless that is one that also ends a reply."""
    call = renders.texts.get("call", "").rstrip()
    for text in state.added_ids:
        if text.strip() and call.endswith(text):
            return () if text in renders.ending else (text,)
    return ()


def _find_markers(donor: State) -> set[str]:
    """Finds the donor's markers. Added words and whitespace are only part of its vocabulary."""
    return {text for text in markers.find_named_tokens(donor) if re.search(r"[^\w\s]", text)}


def _find_written_markers(all_renders: Iterable[SampleRenders], known: set[str]) -> list[str]:
    found: list[str] = []
    for renders in all_renders:
        found += markers.find_tokens_in("\n".join(renders.texts.values()), known)
        found += markers.find_loose_markers(renders, known)
    return list(dict.fromkeys(found))


def _with_flags(donor: State, text: str) -> Added:
    id_ = donor.added_ids.get(text)
    return Added(text) if id_ is None else donor.added[id_]


def _find_unwritten(templates: Mapping[str, str], known: set[str], state: State) -> list[str]:
    """Finds the markers that the templates name, and that no sample chat made them write."""
    code = _COMMENT.sub("", "\n".join(templates.values()))
    return [text for text in markers.find_tokens_in(code, known) if text not in state.added_ids]


def _note_leftovers(
    state: State, renders: SampleRenders, end: str | None, mentioned: list[str]
) -> Iterator[str]:
    """Notes what the user may still have to do about the adopted template."""
    if end is None:
        yield "The template closes a reply with no marker, so eos stays, and will not end a reply."
    elif renders.ending.count(end) > 1:
        yield f"A chat now ends with {quote(end)} twice, as the template also writes eos there."
    if mentioned:
        yield (
            f"The template also names {quote_all(mentioned)}, which no sample chat made it write. "
            "Add them if your chats do."
        )
    bos = state.roles.get("bos_token", "")
    if state.adds_bos and renders.chat and not renders.chat.startswith(bos):
        yield f"Plain text starts with {quote(bos)}, and this template does not write it."
