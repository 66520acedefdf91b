"""A trace as script-free HTML."""

from collections.abc import Sequence

from markupsafe import Markup

from tokview.core.spelling import spelled
from tokview.core.static_html import MONO, MUTED, lines, tag, visible
from tokview.encoding.traced_tokens import TracedToken

_HUES = (215, 145, 40, 330, 270)


def render(title: str, tokens: Sequence[TracedToken], remarks: Sequence[str]) -> Markup:
    return tag(
        "div",
        tag("b", title),
        tag("div", *map(_chip, tokens, range(len(tokens))), style=f"{MONO};margin:4px 0"),
        tag("div", lines(*remarks), style=MUTED),
    )


def _chip(token: TracedToken, at: int) -> Markup:
    style = f"background:hsl({_HUES[at % len(_HUES)]} 80% 55%/.22)"
    if token.row.kind in ("special", "hole"):
        style = "box-shadow:inset 0 0 0 1px #888"
    if token.cut or not token.attention or token.trained is False:
        style += ";opacity:.55"
    if token.trained:
        style += ";border-bottom:2px solid #16a34a"
    text = "no token" if token.row.kind == "hole" else visible(spelled(token.row.data, 200))
    return tag(
        "span",
        tag("bdi", text),
        tag("small", token.row.id, style=f"display:block;{MUTED}"),
        style=f"display:inline-block;padding:0 3px;margin:1px;border-radius:3px;{style}",
    )
