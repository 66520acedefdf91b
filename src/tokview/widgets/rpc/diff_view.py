"""TokenizerDiff."""

from typing import NamedTuple, TypedDict

from tokview import Change, ChangeGroup, Diff, diff
from tokview.core.choices import Area, Verdict
from tokview.core.vocabulary import Spelled, spelled
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.trace_view import DiffPart
from tokview.widgets.rpc.vocabulary_tab import PAGE_ROWS

_LONGEST_VALUE = 4_000
_LONGEST_TOKEN = 200
_LONG_AREA = 20
#: The areas whose values are ids.
_OF_IDS = ("added", "removed", "moved")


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


def _diff(request: Request) -> Diff:
    other = request.widget.others[0]
    return request.remember("diff", other.revision, lambda: diff(request.bench, other))


@reads
def diff_summary(request: Request) -> DiffSummary:
    found, both = _diff(request), (request.bench, request.widget.others[0])
    return {
        "names": [bench.summary().name for bench in both],
        "verdict": found.verdict,
        "overview": found.overview(),
        "counts": list(found.counts().items()),
    }


@reads
def diff_template(request: Request, name: str) -> list[DiffPart]:
    return [DiffPart(kind=kind, text=text) for kind, text in _diff(request).template_words(name)]


@reads
def diff_page(
    request: Request, area: Area | None, query: str, unfolded: list[str], start: int
) -> DiffPage:
    found = _diff(request)
    groups = request.remember("groups", (found, area, query), lambda: _groups(found, area, query))
    lines = request.remember(
        "diff lines", (found, area, query, unfolded), lambda: _lines(groups, unfolded)
    )
    rows = [_row(found, line) for line in lines[start : start + PAGE_ROWS]]
    return {"total": len(lines), "rows": rows}


def _groups(found: Diff, area: Area | None, query: str) -> list[ChangeGroup]:
    changes = found.search(query) if query else _short_areas_first(found)
    return found.groups([change for change in changes if area in (None, change.area)])


def _short_areas_first(found: Diff) -> list[Change]:
    """Hundreds of added tokens would otherwise bury a changed role or template."""
    long = {name for name, number in found.counts().items() if number > _LONG_AREA}
    return sorted(found, key=lambda change: change.area in long)


def _lines(groups: list[ChangeGroup], unfolded: list[str]) -> list[_Line]:
    lines = []
    for group in groups:
        lines.append(_Line(group))
        if group.label and _key(group) in unfolded:
            lines += (_Line(ChangeGroup(None, [change]), nested=True) for change in group.changes)
    return lines


def _key(group: ChangeGroup) -> str:
    first = group.changes[0]
    return f"{first.area} {group.label or first.subject}"[:_LONGEST_TOKEN]


def _row(found: Diff, line: _Line) -> DiffRow:
    label, changes = line.group
    first, token = changes[0], found.token_of(changes[0])
    before, after = _values(first, changes[-1])
    row = DiffRow(
        key=_key(line.group),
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
    row["subject"] = [label[:_LONGEST_TOKEN]] if label else spelled(token.data, _LONGEST_TOKEN)
    if token.token != token.text:
        row["stored"] = token.token[:_LONGEST_TOKEN]
    if token.earlier:
        row["before"] = f"{token.earlier[:_LONGEST_TOKEN]} ({before})"
        row["after"] = f"{token.token[:_LONGEST_TOKEN]} ({after})"
    if token.added:
        row["flags"] = [flag for flag, is_on in token.added.flags().items() if is_on]
    return row


def _values(first: Change, last: Change) -> tuple[str | None, str | None]:
    """Before and after, for a run from `first` to `last`, or for one change as both."""

    def ids(start: int | None, end: int | None) -> str | None:
        return None if start is None else f"id {start}" if start == end else f"ids {start}-{end}"

    def shown(value: object) -> str | None:
        return None if value is None else str(value)[:_LONGEST_VALUE]

    if first.area in _OF_IDS:
        return ids(first.before, last.before), ids(first.after, last.after)
    if first.area == "renamed":
        more, at = "" if first is last else " …", ids(first.subject, last.subject)
        return shown(first.before + more), shown(f"{first.after}{more} ({at})")
    if first.area == "extras":
        return ("no", "yes") if first.after else ("yes", "no")
    return shown(first.before), shown(first.after)
