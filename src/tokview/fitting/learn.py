"""Learns the tokens that save a corpus most, by going on with BPE from its present splits."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_CHARS
from tokview.core.phrases import count, quote_all
from tokview.core.piece_table import Merge, NewToken, PieceTable, join_pieces
from tokview.core.progress import Progress
from tokview.fitting.append import append_tokens, check_can_fit, read_piece_table, score_above
from tokview.fitting.chunks import Chunks, Mask, Numbers
from tokview.fitting.corpus import (
    Corpus,
    collect_corpus_notes,
    find_fallback_ids,
    find_missing_characters,
    get_sample,
    split_parts,
    split_sample,
)
from tokview.fitting.piece_use import TokenTester
from tokview.fitting.split import Split, find_unknown_id, split_chunks
from tokview.fitting.token_lines import LEAST_COUNT, TokenLines


class Candidate(NamedTuple):
    """A token that may be learned."""

    token: NewToken
    #: Tokens that it saves in the held-out texts, if that was asked for.
    held_out_saving: int


class Learner:
    """Learns new tokens from a corpus, but none that would change how `keep` is split."""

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
        self._snapshot = snapshot
        self._state = snapshot.state
        self._progress = progress
        self._corpus = corpus
        self._keep = keep
        #: What is learned from, and which share of the corpus that is.
        self.chunks, self._share = get_sample(corpus, progress)
        #: As it is split now.
        self.split = split_sample(corpus, snapshot, progress, with_words=True)
        unknown = find_unknown_id(snapshot)
        self._unknown_ids = [] if unknown is None else [unknown]
        self._fallback_ids = find_fallback_ids(self._state)
        self._unknown_characters = self._find_missing(self._unknown_ids)
        self._learned_unknown = self._unknown_characters if learn_unknown else []
        in_bytes = [text for text in self._find_missing(self._fallback_ids) if not text.isascii()]
        #: The characters that may get a token of their own.
        self._characters = list(dict.fromkeys([*self._learned_unknown, *in_bytes]))
        #: The state with a token for each of them, so that merges can build on them.
        self._spelled = self._state
        self._spelled_split = self.split
        if self._characters:
            self._spelled = append_tokens(self._state, self.table, self._characters)
            spelled = snapshot.in_state(self._spelled)
            self._spelled_split = split_chunks(spelled, self.chunks, progress, with_words=True)

    @cached_property
    def table(self) -> PieceTable:
        return read_piece_table(self._state)

    def _split_kept(self) -> Iterator[tuple[Chunks, Split]]:
        if self._keep:
            yield from split_parts(self._keep, self._snapshot, self._progress, with_words=True)

    def _find_missing(self, stand_ins: list[int]) -> list[str]:
        """Finds the characters that the corpus needs `stand_ins` for, and the kept text lacks."""
        found = set(find_missing_characters(self._snapshot, self.chunks, self.split, stand_ins))
        if not found:
            return []
        for chunks, split in self._split_kept():
            found.difference_update(
                find_missing_characters(self._snapshot, chunks, split, stand_ins)
            )
        return sorted(found)

    @cached_property
    def _joins(self) -> Mask:
        """Which tokens may be joined to the one before: in a word, and not so in the kept text."""
        span = self._spelled.span
        joins = self._spelled_split.continues_a_word()
        if self._keep:
            # Only the corpus's distinct pairs are held, since the kept text may be of any size.
            pairs, places = np.unique(self._spelled_split.number_pairs(span), return_inverse=True)
            is_kept = np.zeros(len(pairs), bool)
            for _, kept in self._split_kept():
                is_kept |= np.isin(pairs, kept.number_pairs(span)[kept.continues_a_word()])
            joins &= ~is_kept[places]
        return joins

    def notes(self, asked: int, learned: int) -> list[str]:
        """Gives notes for the user, who asked for so many tokens and got so many."""
        notes = collect_corpus_notes(self._corpus, [self._snapshot])
        if self._keep:
            notes += collect_corpus_notes(self._keep, [self._snapshot])
        if self._share < 1:
            notes.append(
                f"The corpus is large, so tokens are learned from a seeded sample of "
                f"{100 * self._share:.2g}% of it."
            )
        if learned < asked:
            fewer = f"The corpus gives only {count(learned, 'useful token')}, not {asked:,}."
            notes.append(f"{fewer} {self._explain_useful()}")
        return notes

    def _explain_useful(self) -> str:
        spared = ", and leave the kept text as it is" if self._keep else ""
        return f"A new token must join pieces that stand together at least twice{spared}."

    def still_unknown(self) -> list[str]:
        """Lists the corpus's characters that are unknown to the tokenizer, and will stay so."""
        mark = self._state.spelling.continuation or ""
        left = set(self._unknown_characters).difference(self._characters)
        return sorted({text.removeprefix(mark) for text in left})

    def learn_tokens(self, n: int) -> list[NewToken]:
        """Learns the `n` best tokens, or fewer if the corpus has no more to give."""
        is_bpe = self._state.base.kind == "BPE"
        # Some candidates drop out, so more are asked for, and more again if those are too few.
        most = n + n // 10 + 10 if is_bpe else 2 * n + 10
        while True:
            candidates, are_all = self.rank_candidates(most, self.chunks.counts)
            tokens = [candidate.token for candidate in candidates]
            if not is_bpe:
                tokens = self._make_tester().select_useful(tokens, n)
            if are_all and not tokens:
                raise self._make_nothing_learned_error()
            if len(tokens) >= n or are_all:
                return tokens[:n]
            most *= 2

    def _make_nothing_learned_error(self) -> EditError:
        message = f"The corpus gives no useful token. {self._explain_useful()}"
        unknown = self.still_unknown()
        if not unknown:
            return EditError(message)
        message += f" It has unknown characters, such as {quote_all(unknown[:3])}."
        return EditError(message, remedy="learn_unknown")

    def _make_tester(self) -> TokenTester:
        spelled = self._snapshot.in_state(self._spelled)
        return TokenTester(
            self._snapshot, self.table, self._corpus, spelled, self._keep, self._progress
        )

    def rank_candidates(
        self, most: int, counts: Numbers, held_out: Numbers | None = None
    ) -> tuple[list[Candidate], bool]:
        """Gives up to about `most` candidates, best first, and whether there are no more.

        They are learned from the chunks as `counts` counts them, and rated on `held_out`.
        """
        state = self._spelled
        uses = self._spelled_split.count_uses(counts, state.span)
        rare = [id_ for id_ in self._character_ids if uses[id_] < LEAST_COUNT]
        apart = [*state.added, *self._unknown_ids, *self._fallback_ids, *rare]
        lines = TokenLines(state, self._spelled_split, apart, self._joins)
        merges = lines.learn_merges(counts, most, self._progress)
        are_all = len(merges) < most
        saved = [0] * len(merges) if held_out is None else lines.count_savings(merges, held_out)
        # By the number of their merge.
        candidates: dict[int, Candidate] = {}
        for number, token in enumerate(self._as_tokens(merges, lines)):
            if token is not None:
                candidates[number] = Candidate(token, saved[number])
        if not self._characters:
            return list(candidates.values()), are_all

        # Characters and merges are ranked together, by what they save. A character saves at least
        # what any merge of it does, and the running minimum keeps the merges in their order.
        ranked = self._rate_characters(uses, held_out)
        if merges:
            gains = np.minimum.accumulate(lines.count_savings(merges, counts)).tolist()
            ranked += [(gains[number], candidate) for number, candidate in candidates.items()]
        ranked.sort(key=lambda pair: -pair[0])
        if not are_all:
            ranked = ranked[:most]
        return [candidate for _, candidate in ranked], are_all

    @property
    def _character_ids(self) -> range:
        return range(self._spelled.span - len(self._characters), self._spelled.span)

    def _rate_characters(
        self, uses: Numbers, held_out: Numbers | None
    ) -> list[tuple[float, Candidate]]:
        """Gives the gain and the candidate of each character that is used often enough."""
        held_out_uses = np.zeros_like(uses)
        if held_out is not None:
            held_out_uses = self._spelled_split.count_uses(held_out, self._spelled.span)
        unknown = set(self._learned_unknown)
        # An unknown character saves no token, but keeps its text. That beats any other gain.
        above_all = 4 * uses.max()
        rated: list[tuple[float, Candidate]] = []
        for id_, text in zip(self._character_ids, self._characters, strict=True):
            if uses[id_] < LEAST_COUNT:
                continue
            saved_each = 0 if text in unknown else len(text.encode()) - 1
            gain = uses[id_] * saved_each if saved_each else above_all + uses[id_]
            rated.append((gain, Candidate(text, int(held_out_uses[id_]) * saved_each)))
        return rated

    def _as_tokens(self, merges: Sequence[Merge], lines: TokenLines) -> list[NewToken | None]:
        """Turns merges of symbols into new tokens of the model's kind.

        It gives None for a merge whose text cannot be used, and in BPE for all that is built on it.
        """
        state = self._spelled
        kind = self._state.base.kind
        mark = state.spelling.continuation or ""
        text_by_symbols: dict[str, str] = {}
        taken: set[str] = set()

        def find_text(symbols: str) -> str | None:
            if len(symbols) == 1:
                return state.token(lines.to_ids(symbols)[0])
            return text_by_symbols.get(symbols)

        tokens: list[NewToken | None] = []
        for merge in merges:
            left, right = map(find_text, merge)
            if left is None or right is None:
                tokens.append(None)
                continue
            symbols = "".join(merge)
            text = join_pieces(left, right, mark)
            is_free = text not in taken and state.id_of(text) is None
            # "#" and "#a" would make "##a", which reads as the continuation of a word.
            keeps_its_place = text.startswith(mark) == left.startswith(mark)
            is_usable = is_free and keeps_its_place and len(text) <= MAX_TOKEN_CHARS
            taken.add(text)
            if is_usable or kind != "BPE":
                text_by_symbols[symbols] = text
            if not is_usable:
                tokens.append(None)
            elif kind == "BPE":
                tokens.append((left, right))
            elif kind == "Unigram":
                tokens.append((text, self._score(lines.to_ids(symbols))))
            else:
                tokens.append(text)
        return tokens

    def _score(self, pieces: list[int]) -> float:
        table = self.table
        return score_above([table.scores.get(id_, table.lowest_score) for id_ in pieces])
