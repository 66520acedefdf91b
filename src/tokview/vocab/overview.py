"""A tokenizer in brief: for the header, the repr, and the page that needs no kernel."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import PurePath

from markupsafe import Markup

from tokview.backends.snapshot import Snapshot
from tokview.core.phrases import count
from tokview.core.static_html import MUTED, code, tag
from tokview.formats.example import FOLDER as EXAMPLE_FOLDER
from tokview.vocab.special_groups import TokenEntry, TokenGroup, fold


def display_name(snapshot: Snapshot) -> str:
    """Never a whole path, so that a notebook's output is the same on every machine."""
    path = PurePath(snapshot.origin)
    if path == EXAMPLE_FOLDER:
        return "example"
    if path.parent.name == "snapshots":
        return path.parent.parent.name.rpartition("--")[2]
    if path.suffix == ".json":
        return f"{path.parent.name}/{path.name}".lstrip("/")
    return path.name or "tokenizer"


def facts(snapshot: Snapshot) -> list[str]:
    state = snapshot.state
    kind = f"{'byte-level ' if state.spelling.byte_alphabet else ''}{state.base.kind}"
    sizes = [count(state.size, "token"), f"{len(state.added):,} added"]
    if not snapshot.can("encode"):
        listed = {*state.added_ids, *state.extras, *state.roles.values()}
        sizes = [count(len(listed), "listed token")]
    most = state.settings["model_max_length"]
    length = f"max length {'not set' if most is None else format(most, ',')}"
    is_approximate = snapshot.source is not None and snapshot.source.doubt is not None
    return [kind, *sizes, length, *["approximate splitting"] * is_approximate]


#: Each of the two tables; together with the rest they stay under 20 KB.
_TABLE_BYTES = 8_500
_MOST_ROWS = 200


def static_page(snapshot: Snapshot) -> str:
    state = snapshot.state
    roles = (
        _row(code(role), code(text), state.role_id(role)) for role, text in state.roles.items()
    )
    # Not the editor's list: that scans the whole vocabulary, and this runs before first paint.
    entries = (TokenEntry(id_, token.text, token, (), "") for id_, token in state.added.items())
    unnumbered = (TokenEntry(None, t, None, (), "") for t in state.extras if state.id_of(t) is None)
    groups = list(fold([*entries, *unnumbered]))
    return str(
        tag(
            "div",
            tag("b", display_name(snapshot)[:200]),
            " ",
            tag("span", " · ".join(facts(snapshot)), style=MUTED),
            _table(("role", "token", "id"), roles, len(state.roles)),
            _table(("id", "added token", ""), map(_group_row, groups), len(groups)),
        )
    )


def _row(*cells: object) -> Markup:
    return tag("tr", *(tag("td", "" if cell is None else cell) for cell in cells))


def _group_row(group: TokenGroup) -> Markup:
    size = len(group.entries)
    return _row(group.entries[0].id, code(group.label), count(size, "token") if size > 1 else "")


def _within_budget(rows: Iterable[Markup]) -> Iterator[Markup]:
    spent = 0
    for row in islice(rows, _MOST_ROWS):
        spent += len(row.encode())
        if spent > _TABLE_BYTES:
            return
        yield row


def _table(head: tuple[str, ...], rows: Iterable[Markup], total: int) -> Markup:
    shown = list(_within_budget(rows))
    if total > len(shown):
        shown.append(_row("", f"… and {count(total - len(shown), 'more row')}", ""))
    return (
        tag("table", tag("tr", *(tag("th", name) for name in head)), *shown) if total else Markup()
    )
