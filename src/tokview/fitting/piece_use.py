"""WordPiece and Unigram follow no merges, so only trying new tokens shows which they will use."""

from dataclasses import dataclass

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalized
from tokview.core.piece_table import NewToken, PieceTable
from tokview.core.progress import Progress
from tokview.fitting.append import grown, text_of
from tokview.fitting.corpus import Corpus, sample_of, split_each
from tokview.fitting.split import Splitter
from tokview.fitting.token_lines import LEAST_COUNT


@dataclass(frozen=True)
class Trials:
    snapshot: Snapshot
    table: PieceTable
    corpus: Corpus
    #: The tokenizer with a token for each character that is being learned.
    spelled: Snapshot
    kept: Corpus | None
    progress: Progress

    def proven(self, candidates: list[NewToken], n: int) -> list[NewToken]:
        """At least `n` of the first, if it can: the corpus uses each, and the kept text none."""
        size = n + n // 5 + 10
        while True:
            used = self._used(candidates[:size])
            if len(used) >= n or size >= len(candidates):
                return used
            size += 2 * (n - len(used)) + size // 10

    def _splitter(self, tokens: list[NewToken]) -> Splitter:
        return Splitter(self.snapshot.in_state(grown(self.snapshot.state, self.table, tokens)))

    def _harmless(self, tokens: list[NewToken]) -> list[NewToken]:
        """Dropping one that the kept text takes may leave it a shorter one, so this repeats."""
        first = self.snapshot.state.span
        while self.kept and tokens:
            met: set[int] = set()
            for _, split in split_each(self.kept, self._splitter(tokens), self.progress):
                met.update((split.ids[split.ids >= first] - first).tolist())
            if not met:
                break
            tokens = [token for at, token in enumerate(tokens) if at not in met]
        return tokens

    def _used(self, tokens: list[NewToken]) -> list[NewToken]:
        tokens = self._harmless(tokens)
        if self.table.kind == "WordPiece" and (risky := self._spoiling(tokens)):
            return self._used([token for token in tokens if token not in risky])
        first, sample = self.snapshot.state.span, sample_of(self.corpus, self.progress).chunks
        split = self._splitter(tokens).split(sample, self.progress)
        uses = split.uses(sample.counts, first + len(tokens))[first:]
        # A lone character is what longer tokens fall back on, however seldom it stands alone.
        return [
            token
            for token, times in zip(tokens, uses, strict=True)
            if times >= LEAST_COUNT or len(self._letters(token)) == 1
        ]

    def _letters(self, token: NewToken) -> str:
        return text_of(token, self.snapshot.state).removeprefix(self.table.continuation)

    def _spoiling(self, tokens: list[NewToken]) -> set[NewToken]:
        """A longer first piece can leave a rest that has no token, and the word is then unknown."""
        unknown, first = self.table.unknown_id, self.snapshot.state.span
        old_splitter = Splitter(self.spelled)
        risky: set[NewToken] = set()
        for chunks, split in split_each(self.corpus, self._splitter(tokens), self.progress):
            now = split.per_chunk(split.ids == unknown)
            suspects = chunks.only(now > 0)
            before = old_splitter.split(suspects)
            # A word that waits for a character which is not among these was unknown all along.
            was = before.per_chunk((before.ids == unknown) | (before.ids >= first))
            spoiled = suspects.only(now[now > 0] > was).texts
            text = "\n".join(normalized(self.snapshot.state.pipeline, spoiled))
            risky.update(t for t in tokens if len(own := self._letters(t)) > 1 and own in text)
        return risky
