"""The merges of a vocabulary that lists none: any two tokens that spell a third."""

from collections.abc import Collection, Iterator

from tokview.core.errors import LimitError
from tokview.core.limits import MAX_IMPLIED_MERGE_CHARS


def implied_merges(tokens: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each token with its left and right part, the shortest left part first.

    Trying every cut would take the square of a token's length. So only the tokens that start it
    are held against those that end it.
    """
    starts = _starting_lengths(tokens)
    ends = _starting_lengths([token[::-1] for token in tokens])
    spent = 0
    for token in tokens:
        size, end_lengths = len(token), set(ends[token[::-1]])
        for cut in starts[token]:
            if size - cut in end_lengths:
                spent += size
                yield token, token[:cut], token[cut:]
        if spent > MAX_IMPLIED_MERGE_CHARS:
            raise LimitError(
                "The merges that these tokens imply are past the limit of "
                f"{MAX_IMPLIED_MERGE_CHARS:,} characters."
            )


def _starting_lengths(tokens: Collection[str]) -> dict[str, tuple[int, ...]]:
    """For each token, the lengths of the others that it starts with. They sort just before it."""
    found: dict[str, tuple[int, ...]] = {}
    chain: list[str] = []
    lengths: list[int] = []
    for token in sorted(tokens):
        while chain and not token.startswith(chain[-1]):
            chain.pop()
            lengths.pop()
        found[token] = tuple(lengths)
        chain.append(token)
        lengths.append(len(token))
    return found
