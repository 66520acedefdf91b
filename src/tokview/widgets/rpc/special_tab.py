"""The list in the Special tokens tab."""

from typing import NamedTuple, TypedDict

from tokview import TokenEntry, TokenGroup
from tokview.core.limits import MAX_QUERY_CHARS, check_limit
from tokview.core.phrases import count
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.vocabulary_tab import PAGE_ROWS


class SpecialRow(TypedDict):
    #: Stays the same while the row does, so that a run can be kept unfolded.
    key: str
    id: int | None
    #: Differs from `id` for a run.
    last_id: int | None
    text: str
    roles: list[str]
    #: None for a token that is not an added one.
    flags: dict[str, bool] | None
    note: str
    #: How many tokens the row stands for.
    size: int
    nested: bool


class SpecialPage(TypedDict):
    total: int
    rows: list[SpecialRow]


class _Line(NamedTuple):
    group: TokenGroup
    #: None for the row that heads a run.
    entry: TokenEntry | None


def _key(group: TokenGroup) -> str:
    return f"run {group.entries[0].id} {group.label}"


def _lines(request: Request, filter: str, unfolded: list[str]) -> list[_Line]:
    check_limit("The length of the query", len(filter), MAX_QUERY_CHARS)
    wanted = filter.casefold()

    def matches(entry: TokenEntry) -> bool:
        return wanted in f"{entry.id} {entry.text} {' '.join(entry.roles)} {entry.note}".casefold()

    def compute() -> list[_Line]:
        lines = []
        for group in request.remember("groups", None, request.bench.special_tokens):
            entries = [e for e in group.entries if matches(e)] if wanted else group.entries
            if len(entries) == len(group.entries) > 1:
                lines.append(_Line(group, None))
                entries = entries if _key(group) in unfolded else []
            lines += (_Line(group, entry) for entry in entries)
        return lines

    return request.remember("special", (filter, unfolded), compute)


def _row(line: _Line) -> SpecialRow:
    group, entry = line
    entries = group.entries if entry is None else [entry]
    first, note = entries[0], entries[0].note
    if entry is None:
        is_free = note == "free slot"
        note = count(len(entries), note if is_free else "token") + (
            f", {note}" if note and not is_free else ""
        )
    return {
        "key": _key(group) if entry is None else f"{entry.id} {entry.text[:200]}",
        "id": first.id,
        "last_id": entries[-1].id,
        "text": (group.label if entry is None else entry.text)[:200],
        "roles": list(first.roles),
        "flags": first.added.flags() if first.added else None,
        "note": note,
        "size": len(entries),
        "nested": entry is not None and len(group.entries) > 1,
    }


@reads
def special_page(request: Request, filter: str, unfolded: list[str], start: int) -> SpecialPage:
    lines = _lines(request, filter, unfolded)
    return {"total": len(lines), "rows": [_row(line) for line in lines[start : start + PAGE_ROWS]]}


@reads
def special_position(request: Request, unfolded: list[str], id: int) -> int | None:
    """The token's row in the unfiltered list, or that of the folded run that holds it."""
    found = None
    for at, (group, entry) in enumerate(_lines(request, "", unfolded)):
        if any(member.id == id for member in (group.entries if entry is None else [entry])):
            found = at
    return found
