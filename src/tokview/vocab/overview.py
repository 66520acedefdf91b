"""A tokenizer in brief: for the header, the repr, and the page that needs no kernel."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import PurePath

from markupsafe import Markup

from tokview.backends.snapshot import Snapshot
from tokview.core.phrases import count
from tokview.core.static_html import MUTED, code, tag
from tokview.formats.example import FOLDER as EXAMPLE_FOLDER
from tokview.vocab.special_groups import TokenEntry, TokenGroup, fold_runs

#: Each of the two tables; together with the rest they stay under 20 KB.
_TABLE_BYTES = 8_500
_MOST_LINES = 200


def choose_display_name(snapshot: Snapshot) -> str:
    """Gives a short name. It is never a whole path, so output is the same on every machine."""
    path = PurePath(snapshot.origin)
    if path == EXAMPLE_FOLDER:
        return "example"
    if path.parent.name == "snapshots":
        return path.parent.parent.name.rpartition("--")[2]
    if path.suffix == ".json":
        return f"{path.parent.name}/{path.name}".lstrip("/")
    return path.name or "tokenizer"


def list_facts(snapshot: Snapshot) -> list[str]:
    """Lists short phrases for the header: the kind of model, its sizes and its max length."""
    state = snapshot.state
    kind = state.base.kind
    phrases = [f"byte-level {kind}" if state.spelling.byte_alphabet else kind]
    if snapshot.can("encode"):
        phrases += [count(state.size, "token"), f"{len(state.added):,} added"]
    else:
        listed = {*state.added_ids, *state.extras, *state.roles.values()}
        phrases.append(count(len(listed), "listed token"))
    most = state.settings["model_max_length"]
    phrases.append("max length not set" if most is None else f"max length {most:,}")
    if snapshot.foreign_file is not None and snapshot.foreign_file.doubt is not None:
        phrases.append("approximate splitting")
    return phrases


def render_static_page(snapshot: Snapshot) -> str:
    """Draws the roles and added tokens as HTML, for a notebook that is read without a kernel."""
    state = snapshot.state
    roles = (
        _render_line(code(role), code(text), state.role_id(role))
        for role, text in state.roles.items()
    )
    # Not the editor's list: that scans the whole vocabulary, and this runs before first paint.
    entries = [TokenEntry(id_, token.text, token, (), "") for id_, token in state.added.items()]
    for text in state.extras:
        if state.id_of(text) is None:
            entries.append(TokenEntry(None, text, None, (), ""))
    groups = list(fold_runs(entries))
    return str(
        tag(
            "div",
            tag("b", choose_display_name(snapshot)[:200]),
            " ",
            tag("span", " · ".join(list_facts(snapshot)), style=MUTED),
            _render_table(("role", "token", "id"), roles, len(state.roles)),
            _render_table(("id", "added token", ""), map(_render_group, groups), len(groups)),
        )
    )


def _render_line(*cells: object) -> Markup:
    return tag("tr", *(tag("td", "" if cell is None else cell) for cell in cells))


def _render_group(group: TokenGroup) -> Markup:
    size = len(group.entries)
    return _render_line(
        group.entries[0].id, code(group.label), count(size, "token") if size > 1 else ""
    )


def _take_within_budget(lines: Iterable[Markup]) -> Iterator[Markup]:
    spent = 0
    for line in islice(lines, _MOST_LINES):
        spent += len(line.encode())
        if spent > _TABLE_BYTES:
            return
        yield line


def _render_table(head: tuple[str, ...], lines: Iterable[Markup], total: int) -> Markup:
    """Draws as many of the `total` lines as fit, and says how many more there are."""
    if not total:
        return Markup()
    shown = list(_take_within_budget(lines))
    if total > len(shown):
        shown.append(_render_line("", f"… and {count(total - len(shown), 'more row')}", ""))
    header = tag("tr", *(tag("th", name) for name in head))
    return tag("table", header, *shown)
