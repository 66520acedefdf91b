"""Findings as one HTML page with no script, for a reader who has no kernel."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from tokview.core.choices import FAULTS, Fault
from tokview.core.errors import TokviewError
from tokview.core.phrases import count
from tokview.core.static_html import MUTED, lines, tag
from tokview.scan.dataset_report import DatasetReport

_ROWS_A_FAULT = 3
_STYLE = Markup(
    ":root{color-scheme:light dark}"
    "body{font:14px/1.45 system-ui,sans-serif;max-width:70rem;margin:1.5rem auto;padding:0 1rem;"
    "overflow-wrap:anywhere}"
    "h1{font-size:1.3rem}h2{font-size:1.1rem;margin-top:2rem}h3{font-size:1rem}"
    "table{border-collapse:collapse;margin:.6rem 0}"
    "th,td{padding:.3rem .8rem .3rem 0;border-bottom:1px solid #8884;text-align:left;"
    "vertical-align:top}"
    "h1+* :is(th,td):nth-child(-n+2){white-space:nowrap}"
    "section{margin:.6rem 0 1rem}"
)
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def render_page(
    title: str, findings: Markup, summary: Markup, scans: Sequence[DatasetReport]
) -> str:
    """Writes the page: the findings, the faulty rows of the data if any, and the tokenizer."""
    body = [tag("h1", title), findings]
    for data in scans:
        body += [tag("h2", f"Data: {data.name}" if data.name else "Data"), data._html()]
        for fault, rows in data.rows.items():
            if rows:
                body += _render_fault(data, fault)
    body += [tag("h2", "Tokenizer"), summary]
    head = tag("head", _HEAD, tag("title", title), tag("style", _STYLE))
    return f"<!doctype html>\n{tag('html', head, tag('body', *body), lang='en')}\n"


def _render_fault(data: DatasetReport, fault: Fault) -> Iterator[Markup]:
    yield tag("h3", f"{FAULTS[fault]}: {count(data.counts[fault], 'row')}")
    for index in data.rows[fault][:_ROWS_A_FAULT]:
        try:
            shown = data.row(index)._html()
        except TokviewError as error:
            shown = lines(str(error))
        yield tag("section", tag("div", f"Row {index:,}", style=MUTED), shown)
