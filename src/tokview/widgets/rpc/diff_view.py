"""TokenizerDiff: the verdict, and the table of changes."""

from typing import NamedTuple, TypedDict

from tokview import Change, ChangeGroup, Diff, diff
from tokview.core.choices import Area, Verdict
from tokview.core.vocabulary import Spelled, spell_bytes
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.trace_view import DiffPart, to_diff_parts
from tokview.widgets.rpc.vocabulary_tab import PAGE_ROWS

_LONGEST_VALUE = 4_000
_LONGEST_TOKEN = 200
_LONG_AREA = 20
#: The areas whose values are ids.
_AREAS_OF_IDS = ("added", "removed", "moved")


class DiffRow(TypedDict):
    #: Stays the same while the row does, so that a run can be kept unfolded.
    key: str
    area: Area
    #: A token as it reads, or the name of a role, a setting or the like.
    subject: Spelled
    #: The token as it is stored, where that differs.
    stored: str | None
    #: Those that are on, for an added token.
    flags: list[str] | None
    before: str | None
    after: str | None
    #: How many changes the row stands for.
    size: int
    nested: bool


class DiffPage(TypedDict):
    total: int
    rows: list[DiffRow]


class DiffSummary(TypedDict):
    names: list[str]
    verdict: Verdict
    overview: list[str]
    counts: list[tuple[Area, int]]


class _Line(NamedTuple):
    group: ChangeGroup
    nested: bool = False


def _compute_diff(request: Request) -> Diff:
    other = request.widget.others[0]
    return request.remember("diff", other.revision, lambda: diff(request.bench, other))


@reads
def diff_summary(request: Request) -> DiffSummary:
    """Gives what the header shows."""
    difference = _compute_diff(request)
    both = (request.bench, request.widget.others[0])
    return {
        "names": [bench.summary().name for bench in both],
        "verdict": difference.verdict,
        "overview": difference.overview(),
        "counts": list(difference.counts().items()),
    }


@reads
def diff_template(request: Request, name: str) -> list[DiffPart]:
    """Compares the two versions of a chat template word by word."""
    return to_diff_parts(_compute_diff(request).template_words(name))


@reads
def diff_page(
    request: Request, area: Area | None, query: str, unfolded: list[str], start: int
) -> DiffPage:
    """Gives a page of the table."""
    difference = _compute_diff(request)
    groups = request.remember(
        "groups", (difference, area, query), lambda: _group_changes(difference, area, query)
    )
    lines = request.remember(
        "diff lines", (difference, area, query, unfolded), lambda: _list_lines(groups, unfolded)
    )
    rows = [_to_row(difference, line) for line in lines[start : start + PAGE_ROWS]]
    return {"total": len(lines), "rows": rows}


def _group_changes(difference: Diff, area: Area | None, query: str) -> list[ChangeGroup]:
    changes = difference.search(query) if query else _sort_short_areas_first(difference)
    return difference.groups([change for change in changes if area in (None, change.area)])


def _sort_short_areas_first(difference: Diff) -> list[Change]:
    """Sorts the changes, so that hundreds of added tokens do not bury a changed role."""
    long = {name for name, number in difference.counts().items() if number > _LONG_AREA}
    return sorted(difference, key=lambda change: change.area in long)


def _list_lines(groups: list[ChangeGroup], unfolded: list[str]) -> list[_Line]:
    lines = []
    for group in groups:
        lines.append(_Line(group))
        if group.label and _make_key(group) in unfolded:
            lines += (_Line(ChangeGroup(None, [change]), nested=True) for change in group.changes)
    return lines


def _make_key(group: ChangeGroup) -> str:
    first = group.changes[0]
    return f"{first.area} {group.label or first.subject}"[:_LONGEST_TOKEN]


def _to_row(difference: Diff, line: _Line) -> DiffRow:
    label, changes = line.group
    first = changes[0]
    token = difference.token_of(first)
    before, after = _describe_values(first, changes[-1])
    row = DiffRow(
        key=_make_key(line.group),
        area=first.area,
        subject=[str(first.subject)[:_LONGEST_VALUE]],
        stored=None,
        flags=None,
        before=before,
        after=after,
        size=len(changes),
        nested=line.nested,
    )
    if token is None:
        return row
    row["subject"] = [label[:_LONGEST_TOKEN]] if label else spell_bytes(token.data, _LONGEST_TOKEN)
    if token.token != token.text:
        row["stored"] = token.token[:_LONGEST_TOKEN]
    if token.earlier:
        row["before"] = f"{token.earlier[:_LONGEST_TOKEN]} ({before})"
        row["after"] = f"{token.token[:_LONGEST_TOKEN]} ({after})"
    if token.added:
        row["flags"] = [flag for flag, is_on in token.added.flags().items() if is_on]
    return row


def _describe_values(first: Change, last: Change) -> tuple[str | None, str | None]:
    """Writes the values before and after, for a run of changes or for one that is both ends."""
    if first.area in _AREAS_OF_IDS:
        return _describe_ids(first.before, last.before), _describe_ids(first.after, last.after)
    if first.area == "renamed":
        ellipsis = "" if first is last else " …"
        ids = _describe_ids(first.subject, last.subject)
        return _clip(first.before + ellipsis), _clip(f"{first.after}{ellipsis} ({ids})")
    if first.area == "extras":
        return ("no", "yes") if first.after else ("yes", "no")
    return _clip(first.before), _clip(first.after)


def _describe_ids(first: int | None, last: int | None) -> str | None:
    if first is None:
        return None
    return f"id {first}" if first == last else f"ids {first}-{last}"


def _clip(value: object) -> str | None:
    return None if value is None else str(value)[:_LONGEST_VALUE]
