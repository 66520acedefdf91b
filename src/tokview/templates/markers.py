"""The markers in what a template writes: those that are tokens, and those that should be."""

import re
from collections.abc import Collection, Iterator

from tokview.core.state import State
from tokview.templates.sample_renders import SampleRenders

#: No template means these as prose, wherever they stand.
UNMISTAKABLE = re.compile(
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


def find_named_tokens(state: State) -> set[str]:
    """Gives the tokens that are matched whole. A lone config names some without their ids."""
    return {text for text in (*state.added_ids, *state.extras, *state.roles.values()) if text}


def _split_at_tokens(text: str, tokens: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Gives each piece with whether it is a token. The longest token wins, as in the library."""
    present = [token for token in tokens if token in text and token.strip()]
    present.sort(key=len, reverse=True)
    pieces = [text]
    if present:
        pieces = re.split(f"({'|'.join(map(re.escape, present))})", text)
    for index, piece in enumerate(pieces):
        if piece:
            yield piece, index % 2 == 1  # The pattern's group makes every second piece a token.


def list_tokens_in(text: str, tokens: Collection[str]) -> list[str]:
    """Lists each occurrence of any of the tokens, in the order of the text."""
    return [piece for piece, is_token in _split_at_tokens(text, tokens) if is_token]


def find_tokens_in(text: str, tokens: Collection[str]) -> list[str]:
    """Finds those of the tokens that a text holds, each once, in the order of the text."""
    return list(dict.fromkeys(list_tokens_in(text, tokens)))


def _remove_tokens(text: str, tokens: Collection[str]) -> str:
    return " ".join(piece for piece, is_token in _split_at_tokens(text, tokens) if not is_token)


def _find_markers(text: str, tokens: Collection[str]) -> Iterator[str]:
    """Finds the tokens in a text, and whatever else stands in brackets."""
    for piece, is_token in _split_at_tokens(text, tokens):
        if is_token:
            yield piece
        else:
            yield from _BRACKETED.findall(piece)


def find_closers(renders: SampleRenders, tokens: Collection[str]) -> list[str]:
    """Finds the markers after a reply.

    If some follow every kind of reply, tool calls too, it gives only those.
    """
    found = list(_find_markers(renders.ending, tokens))
    for ending in renders.other_endings:
        found = [marker for marker in found if marker in ending] or found
    return found


def find_end_of_turn(renders: SampleRenders, tokens: Collection[str]) -> str | None:
    """Finds the first marker after a reply that closes the turn, and not just a part of it."""
    after = find_closers(renders, tokens)
    earlier = list(_find_markers(renders.before_reply, tokens))

    def closes_a_part(marker: str) -> bool:
        is_paired = marker.startswith("</") and marker.replace("/", "", 1) in earlier
        return is_paired or marker in renders.after_reasoning

    whole = [marker for marker in after if not closes_a_part(marker)]
    # Cohere closes a reply twice, and the one that also closes the user's turn is meant.
    shared = [marker for marker in whole if marker in earlier[:1]]
    return next(iter(shared or whole or after), None)


def find_loose_markers(renders: SampleRenders, tokens: Collection[str]) -> list[str]:
    """Finds what frames a turn and is none of the tokens.

    Llama 2's [INST], and pairs of tags such as <think> or <tools>, are often plain text by
    design. So those count only where they end a turn.
    """
    found = UNMISTAKABLE.findall(_remove_tokens("\n".join(renders.texts.values()), tokens))
    around_replies = _remove_tokens(f"{renders.before_reply} {renders.between_turns}", tokens)
    for tag in re.findall(_ANGLED, around_replies):
        is_paired = f"</{tag[1:].removeprefix('/')}" in renders.template
        if not (is_paired or PARSED_TAG.fullmatch(tag)):
            found.append(tag)
    end = find_end_of_turn(renders, tokens)
    if end is not None and end not in tokens:
        found.append(end)
    return list(dict.fromkeys(found))


def is_start_of_turn(before_reply: str) -> bool:
    """Tells whether a prompt would have to write this. The model writes reasoning tags itself."""
    return bool(PARSED_TAG.sub("", before_reply).strip())
