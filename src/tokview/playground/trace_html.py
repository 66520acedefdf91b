"""A trace as script-free HTML."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from tokview.phrases import count
from tokview.static_html import MONO, MUTED, lines, tag, visible
from tokview.vocab.rows import spelled

if TYPE_CHECKING:
    from tokview.playground.trace import Token, Trace

_MOST_TOKENS = 400
_HUES = (215, 145, 40, 330, 270)


def render(trace: "Trace") -> Markup:
    tokens = trace.tokens(0, _MOST_TOKENS)
    hidden = len(trace.details.ids) - len(tokens)
    return tag(
        "div",
        tag("b", count(len(trace), "token")),
        tag("div", *map(_chip, tokens, range(len(tokens))), style=f"{MONO};margin:4px 0"),
        tag(
            "div", lines(*([f"… and {hidden:,} more"] if hidden else []), *trace.notes), style=MUTED
        ),
    )


def _chip(token: "Token", at: int) -> Markup:
    look = f"background:hsl({_HUES[at % len(_HUES)]} 80% 55%/.22)"
    if token.row.kind in ("special", "hole"):
        look = "box-shadow:inset 0 0 0 1px #888"
    if token.cut or not token.attention or token.trained is False:
        look += ";opacity:.55"
    if token.trained:
        look += ";border-bottom:2px solid #16a34a"
    text = "no token" if token.row.kind == "hole" else visible(spelled(token.row.data, 200))
    return tag(
        "span",
        tag("bdi", text),
        tag("small", token.row.id, style=f"display:block;{MUTED}"),
        style=f"display:inline-block;padding:0 3px;margin:1px;border-radius:3px;{look}",
    )
