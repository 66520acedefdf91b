"""The list in the Special tokens tab."""

from typing import NamedTuple, TypedDict

from tokview import TokenEntry, TokenGroup
from tokview.core.limits import MAX_QUERY_CHARS, check_limit
from tokview.core.phrases import count
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.vocabulary_tab import PAGE_ROWS

_LONGEST_TEXT = 200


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


def _make_run_key(group: TokenGroup) -> str:
    return f"run {group.entries[0].id} {group.label}"


def _list_lines(request: Request, filter: str, unfolded: list[str]) -> list[_Line]:
    """Lists the lines of the table. A run that matches as a whole is folded into one."""
    check_limit("The length of the query", len(filter), MAX_QUERY_CHARS)
    wanted = filter.casefold()

    def matches(entry: TokenEntry) -> bool:
        id_ = "" if entry.id is None else entry.id
        return wanted in f"{id_} {entry.text} {' '.join(entry.roles)} {entry.note}".casefold()

    def compute() -> list[_Line]:
        lines = []
        for group in request.remember("groups", None, request.bench.special_tokens):
            entries = group.entries
            if wanted:
                entries = [entry for entry in entries if matches(entry)]
            is_whole_run = len(entries) > 1 and len(entries) == len(group.entries)
            if is_whole_run:
                lines.append(_Line(group, None))
                if _make_run_key(group) not in unfolded:
                    continue
            lines += (_Line(group, entry) for entry in entries)
        return lines

    return request.remember("special", (filter, unfolded), compute)


def _describe_run(group: TokenGroup) -> str:
    note = group.entries[0].note
    if group.entries[0].is_free_slot:
        return count(len(group.entries), "free slot")
    tokens = count(len(group.entries), "token")
    return f"{tokens}, {note}" if note else tokens


def _to_row(line: _Line) -> SpecialRow:
    group, entry = line
    if entry is None:
        entries = group.entries
        key = _make_run_key(group)
        text = group.label
        note = _describe_run(group)
    else:
        entries = [entry]
        key = f"{entry.id} {entry.text[:_LONGEST_TEXT]}"
        text = entry.text
        note = entry.note
    first = entries[0]
    return {
        "key": key,
        "id": first.id,
        "last_id": entries[-1].id,
        "text": text[:_LONGEST_TEXT],
        "roles": list(first.roles),
        "flags": first.added.flags() if first.added else None,
        "note": note,
        "size": len(entries),
        "nested": entry is not None and len(group.entries) > 1,
    }


@reads
def special_page(request: Request, filter: str, unfolded: list[str], start: int) -> SpecialPage:
    """Gives a page of the list."""
    lines = _list_lines(request, filter, unfolded)
    rows = [_to_row(line) for line in lines[start : start + PAGE_ROWS]]
    return {"total": len(lines), "rows": rows}


@reads
def special_position(request: Request, unfolded: list[str], id: int) -> int | None:
    """Finds a token's line in the unfiltered list, or that of the folded run that holds it."""
    position = None
    for index, (group, entry) in enumerate(_list_lines(request, "", unfolded)):
        members = group.entries if entry is None else [entry]
        if any(member.id == id for member in members):
            position = index  # In an unfolded run, the token's own line comes after the run's.
    return position
