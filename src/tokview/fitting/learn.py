"""Learns the tokens that save a corpus most, by going on with BPE from its present splits."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_CHARS
from tokview.core.phrases import count, quoted
from tokview.core.piece_table import Merge, NewToken, PieceTable, merged
from tokview.core.progress import Progress
from tokview.fitting.append import check_can_fit, grown, score_above, table_of
from tokview.fitting.chunks import Chunks, Mask, Numbers
from tokview.fitting.corpus import (
    Corpus,
    fallback_ids,
    missing_characters,
    notes_for,
    sample_of,
    split_parts,
    split_sample,
)
from tokview.fitting.piece_use import Trials
from tokview.fitting.split import Split, split_chunks, unknown_id
from tokview.fitting.token_lines import LEAST_COUNT, TokenLines


class Candidate(NamedTuple):
    token: NewToken
    #: Tokens that it saves in the held-out texts, if that was asked for.
    held_out_saving: int


class Learner:
    def __init__(
        self,
        snapshot: Snapshot,
        corpus: Corpus,
        keep: Corpus | None,
        progress: Progress,
        *,
        learn_unknown: bool,
    ) -> None:
        check_can_fit(snapshot)
        self._snapshot, self._state, self._progress = snapshot, snapshot.state, progress
        self._corpus, self._keep = corpus, keep
        #: What is learned from, and which share of the corpus that is.
        self.chunks, self._share = sample_of(corpus, progress)
        #: As it is split now.
        self.split = split_sample(corpus, snapshot, progress, with_words=True)
        self._unknown = [id_ for id_ in [unknown_id(snapshot)] if id_ is not None]
        self._fallback = fallback_ids(self._state)
        self._lost = self._missing(self._unknown)
        self._learned_unknown = self._lost if learn_unknown else []
        in_bytes = [text for text in self._missing(self._fallback) if not text.isascii()]
        self._characters = list(dict.fromkeys([*self._learned_unknown, *in_bytes]))
        #: With a token for each of those characters, so that merges can build on them.
        self._spelled, self._spelled_split = self._state, self.split
        if self._characters:
            self._spelled = grown(self._state, self.table, self._characters)
            spelled = snapshot.in_state(self._spelled)
            self._spelled_split = split_chunks(spelled, self.chunks, progress, with_words=True)

    @cached_property
    def table(self) -> PieceTable:
        return table_of(self._state)

    def _split_kept(self) -> Iterator[tuple[Chunks, Split]]:
        if self._keep:
            yield from split_parts(self._keep, self._snapshot, self._progress, with_words=True)

    def _missing(self, stand_ins: list[int]) -> list[str]:
        """The characters that the corpus needs `stand_ins` for, and the kept text does not."""
        found = set(missing_characters(self._snapshot, self.chunks, self.split, stand_ins))
        for chunks, split in self._split_kept() if found else ():
            found.difference_update(missing_characters(self._snapshot, chunks, split, stand_ins))
        return sorted(found)

    @cached_property
    def _joins(self) -> Mask:
        """Which tokens may be joined to the one before: none that follow it in the kept text."""
        span, split = self._spelled.span, self._spelled_split
        joins = split.continues_a_word()
        if self._keep:
            pairs, places = np.unique(split.pairs(span), return_inverse=True)
            is_kept = np.zeros(len(pairs), bool)
            for _, kept in self._split_kept():
                is_kept |= np.isin(pairs, kept.pairs(span)[kept.continues_a_word()])
            joins &= ~is_kept[places]
        return joins

    def notes(self, asked: int, learned: int) -> list[str]:
        corpora = filter(None, (self._corpus, self._keep))
        notes = [note for one in corpora for note in notes_for(one, [self._snapshot])]
        if self._share < 1:
            notes.append(
                f"The corpus is large, so tokens are learned from a seeded sample of "
                f"{100 * self._share:.2g}% of it."
            )
        if learned < asked:
            fewer = f"The corpus gives only {count(learned, 'useful token')}, not {asked:,}."
            notes.append(f"{fewer} {self._what_is_useful()}")
        return notes

    def _what_is_useful(self) -> str:
        spared = ", and leave the kept text as it is" if self._keep else ""
        return f"A new token must join pieces that stand together at least twice{spared}."

    def still_unknown(self) -> list[str]:
        """The corpus's characters that the tokenizer loses, and will go on losing."""
        mark, learned = self._state.spelling.continuation or "", set(self._characters)
        return sorted({text.removeprefix(mark) for text in self._lost if text not in learned})

    def tokens(self, n: int) -> list[NewToken]:
        """Fewer if the corpus has no more to give."""
        is_bpe = self._state.base.kind == "BPE"
        most = n + n // 10 + 10 if is_bpe else 2 * n + 10
        while True:
            candidates, are_all = self.candidates(most, self.chunks.counts)
            tokens = [candidate.token for candidate in candidates]
            tokens = tokens if is_bpe else self._trials().proven(tokens, n)
            if are_all and not tokens:
                lost = self.still_unknown()
                unknown = f" It has unknown characters, such as {quoted(lost[:3])}." if lost else ""
                raise EditError(
                    f"The corpus gives no useful token. {self._what_is_useful()}{unknown}",
                    remedy="learn_unknown" if lost else None,
                )
            if len(tokens) >= n or are_all:
                return tokens[:n]
            most *= 2

    def _trials(self) -> Trials:
        before = self._snapshot.in_state(self._spelled)
        return Trials(self._snapshot, self.table, self._corpus, before, self._keep, self._progress)

    def candidates(
        self, most: int, counts: Numbers, held_out: Numbers | None = None
    ) -> tuple[list[Candidate], bool]:
        """Best first, and whether there are no more."""
        state, split = self._spelled, self._spelled_split
        uses = split.uses(counts, state.span)
        ids = range(state.span - len(self._characters), state.span)
        rare = [id_ for id_ in ids if uses[id_] < LEAST_COUNT]
        apart = [*state.added, *self._unknown, *self._fallback, *rare]
        lines = TokenLines(state, split, apart, self._joins)
        merges = lines.merges(counts, most, self._progress)
        saved = [0] * len(merges) if held_out is None else lines.savings(merges, held_out)
        tokens = self._as_tokens(merges, lines)
        if not self._characters:
            found = [Candidate(t, s) for t, s in zip(tokens, saved, strict=True) if t]
            return found, len(merges) < most
        # A character saves at least what any merge of it does, so it comes before those.
        gains = np.minimum.accumulate(lines.savings(merges, counts)).tolist() if merges else []
        held = split.uses(counts * 0 if held_out is None else held_out, state.span)
        ranked: list[tuple[float, Candidate]] = []
        unknown, most_uses = set(self._learned_unknown), uses.max()
        for id_, text in zip(ids, self._characters, strict=True):
            spared = 0 if text in unknown else len(text.encode()) - 1
            if uses[id_] >= LEAST_COUNT:
                gain = uses[id_] * spared if spared else 4 * most_uses + uses[id_]
                ranked.append((gain, Candidate(text, int(held[id_]) * spared)))
        ranked += [(g, Candidate(t, s)) for g, t, s in zip(gains, tokens, saved, strict=True) if t]
        ranked.sort(key=lambda pair: -pair[0])
        are_all = len(merges) < most
        return [candidate for _, candidate in ranked][: None if are_all else most], are_all

    def _as_tokens(self, merges: Sequence[Merge], lines: TokenLines) -> list[NewToken | None]:
        """None for a merge whose text is taken, and in BPE for all that is built on it."""
        state, kind = self._spelled, self._state.base.kind
        mark = state.spelling.continuation or ""
        texts: dict[str, str] = {}
        taken: set[str] = set()

        def text(symbols: str) -> str | None:
            return (
                state.token(lines.ids_in(symbols)[0]) if len(symbols) == 1 else texts.get(symbols)
            )

        tokens: list[NewToken | None] = []
        for pair in merges:
            left, right = map(text, pair)
            if left is None or right is None:
                tokens.append(None)
                continue
            new = merged(left, right, mark)
            is_free = new not in taken and state.id_of(new) is None
            is_free &= new.startswith(mark) == left.startswith(mark)
            is_free &= len(new) <= MAX_TOKEN_CHARS
            taken.add(new)
            if is_free or kind != "BPE":
                texts["".join(pair)] = new
            if not is_free:
                tokens.append(None)
            elif kind == "Unigram":
                tokens.append((new, self._score(lines.ids_in("".join(pair)))))
            else:
                tokens.append((left, right) if kind == "BPE" else new)
        return tokens

    def _score(self, pieces: list[int]) -> float:
        table = self.table
        return score_above([table.scores.get(id_, table.lowest_score) for id_ in pieces])
