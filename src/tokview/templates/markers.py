"""The markers in what a template writes: those that are tokens, and those that should be."""

import re
from collections.abc import Collection, Iterator

from tokview.core.state import State
from tokview.templates.sample_renders import Trial

#: No template means these as prose, wherever they stand.
_UNMISTAKABLE = re.compile(
    r"<[|｜][^\s<>|｜]{1,40}[|｜]?>|<[^\s<>|｜]{1,40}[|｜]>|<(?:start|end)_of_\w{1,30}>"
)
_ANGLED = r"(?<!<)<[^\s<>]{1,40}>|[⟨〈《【〔«◁⟦]\S{1,40}?[⟩〉》】〕»▷⟧]"
_BRACKETED = re.compile(rf"<<[^\s<>]{{1,40}}>>|{_ANGLED}|\[{{1,2}}[^\s\[\]]{{1,40}}\]{{1,2}}")
#: What a parser of the model's output looks for.
PARSED_TAG = re.compile(
    r"[<\[◁][^a-z]*(?:[a-z]+[_:▁])*?"
    r"(?:think(?:ing)?|thoughts?|reason(?:ing)?|channel|(?:tool|function)[_▁]?calls?)"
    r"(?:[_▁](?:begin|start|end))?[^a-z]*[>\]▷]",
    re.IGNORECASE,
)


def named_tokens(state: State) -> set[str]:
    """Those that are matched whole. A lone config names some without giving their ids."""
    return {text for text in (*state.added_ids, *state.extras, *state.roles.values()) if text}


def _pieces(text: str, tokens: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Each piece with whether it is one of the tokens. The longest wins, as in the library."""
    present = sorted((t for t in tokens if t in text and t.strip()), key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, present))})", text) if present else [text]
    return ((part, bool(at % 2)) for at, part in enumerate(parts) if part)


def tokens_in(text: str, tokens: Collection[str]) -> list[str]:
    return list(dict.fromkeys(piece for piece, is_token in _pieces(text, tokens) if is_token))


def _prose(text: str, tokens: Collection[str]) -> str:
    return " ".join(piece for piece, is_token in _pieces(text, tokens) if not is_token)


def _markers_in(text: str, tokens: Collection[str]) -> Iterator[str]:
    for piece, is_token in _pieces(text, tokens):
        yield from [piece] if is_token else _BRACKETED.findall(piece)


def closers(trial: Trial, tokens: Collection[str]) -> list[str]:
    """The markers after a reply. If some follow every kind of reply, tool calls too, only those."""
    found = list(_markers_in(trial.ending, tokens))
    for ending in trial.other_endings:
        found = [marker for marker in found if marker in ending] or found
    return found


def end_of_turn(trial: Trial, tokens: Collection[str]) -> str | None:
    """Of the markers after a reply, the first that closes the turn and not just a part of it."""
    after, earlier = closers(trial, tokens), list(_markers_in(trial.before_reply, tokens))

    def closes_a_part(marker: str) -> bool:
        is_paired = marker.startswith("</") and marker.replace("/", "", 1) in earlier
        return is_paired or marker in trial.after_reasoning

    whole = [marker for marker in after if not closes_a_part(marker)]
    # Cohere closes a reply twice, and the one that also closes the user's turn is meant.
    shared = [marker for marker in whole if marker in earlier[:1]]
    return next(iter(shared or whole or after), None)


def loose_markers(trial: Trial, tokens: Collection[str]) -> list[str]:
    """What frames a turn and is none of the tokens.

    Llama 2's [INST], and pairs of tags such as <think> or <tools>, are often plain text by
    design. So those count only where they end a turn.
    """
    found = _UNMISTAKABLE.findall(_prose("\n".join(trial.texts.values()), tokens))
    for tag in re.findall(_ANGLED, _prose(f"{trial.before_reply} {trial.between_turns}", tokens)):
        is_paired = f"</{tag[1:].removeprefix('/')}" in trial.template
        if not (is_paired or PARSED_TAG.fullmatch(tag)):
            found.append(tag)
    end = end_of_turn(trial, tokens)
    return list(dict.fromkeys(found if end is None or end in tokens else [*found, end]))


def starts_a_turn(before_reply: str) -> bool:
    """Whether a prompt would have to write it. The model itself writes the tags of reasoning."""
    return bool(PARSED_TAG.sub("", before_reply).strip())
