"""A subword model's tokens with their merges or scores, as plain data that can grow or shrink."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

Merge = tuple[str, str]
#: In stored form: a token alone, a BPE merge, or a Unigram token with its score.
NewToken = str | Merge | tuple[str, float]


@dataclass(frozen=True, eq=False)
class PieceTable:
    """The whole content of a BPE, WordPiece or Unigram model."""

    #: "BPE", "WordPiece" or "Unigram".
    kind: str
    tokens: Mapping[int, str]
    merges: Sequence[Merge]
    scores: Mapping[int, float]
    #: The model's other arguments, such as `unk_token`.
    options: Mapping[str, Any]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {text: id_ for id_, text in self.tokens.items()}

    @property
    def continuation(self) -> str:
        """The mark before a piece that goes on with a word, such as "##"."""
        return self.options.get("continuing_subword_prefix") or ""

    @property
    def word_end(self) -> str:
        """The mark after the last piece of a word, such as "</w>"."""
        return self.options.get("end_of_word_suffix") or ""

    @property
    def unknown_id(self) -> int | None:
        """The unknown token's id. Unigram holds the id, and the other models the name."""
        if "unk_id" in self.options:
            return int(self.options["unk_id"])
        return self.ids.get(self.options.get("unk_token", ""))

    @cached_property
    def lowest_score(self) -> float:
        return min(self.scores.values(), default=0.0)

    def with_more(
        self, tokens: Mapping[int, str], merges: Sequence[Merge], scores: Mapping[int, float]
    ) -> "PieceTable":
        """Gives a table that also has these tokens, merges and scores.

        New merges come last, so they only ever join what the old ones have left apart.
        """
        return replace(
            self,
            tokens={**self.tokens, **tokens},
            merges=[*self.merges, *merges],
            scores={**self.scores, **scores},
        )

    def with_only(self, new_ids: Mapping[int, int]) -> "PieceTable":
        """Gives a table of only the tokens in `new_ids`, which maps each old id to its new one."""
        tokens = {new: self.tokens[old] for old, new in new_ids.items() if old in self.tokens}
        kept = set(tokens.values())
        mark = self.continuation
        merges = [
            (left, right)
            for left, right in self.merges
            if left in kept and right in kept and join_pieces(left, right, mark) in kept
        ]
        options = dict(self.options)
        if "unk_id" in options:
            options["unk_id"] = new_ids[options["unk_id"]]
        scores = {new: self.scores[old] for old, new in new_ids.items() if old in self.scores}
        return PieceTable(self.kind, tokens, merges, scores, options)


def join_pieces(left: str, right: str, continuation: str | None) -> str:
    """Gives the token that a BPE merge makes of two pieces."""
    return left + right.removeprefix(continuation or "")


def split_characters(word: str, continuation: str | None, word_end: str | None) -> list[str]:
    """Splits a stored token into characters, each with the marks of its place in a word."""
    prefix = continuation or ""
    suffix = word_end or ""
    opening = prefix if word.startswith(prefix) and word != prefix else ""
    closing = suffix if word.endswith(suffix) and word != suffix else ""
    body = word[len(opening) : len(word) - len(closing)]
    pieces = [opening + body[:1]]
    pieces += [prefix + character for character in body[1:]]
    pieces[-1] += closing
    return pieces
