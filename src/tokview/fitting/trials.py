"""WordPiece and Unigram follow no merges, so only trying new tokens shows which they will use."""

from dataclasses import dataclass

from tokview.backends.progress import Progress
from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalized
from tokview.core.piece_table import NewToken, PieceTable
from tokview.fitting.chunks import Chunks
from tokview.fitting.grown import grown, text_of
from tokview.fitting.split import Split, split_chunks
from tokview.fitting.token_lines import LEAST_COUNT


@dataclass(frozen=True)
class Trials:
    snapshot: Snapshot
    table: PieceTable
    corpus: Chunks
    before: Split
    kept: Chunks | None
    progress: Progress

    def proven(self, candidates: list[NewToken], n: int) -> list[NewToken]:
        """At least `n` of the first, if it can: the corpus uses each, and the kept text none."""
        size = n + n // 5 + 10
        while True:
            used = self._used(candidates[:size])
            if len(used) >= n or size >= len(candidates):
                return used
            size += 2 * (n - len(used)) + size // 10

    def _split(self, chunks: Chunks, tokens: list[NewToken]) -> Split:
        state = grown(self.snapshot.state, self.table, tokens)
        return split_chunks(self.snapshot.in_state(state), chunks, self.progress)

    def _harmless(self, tokens: list[NewToken]) -> list[NewToken]:
        """Dropping one that the kept text takes may leave it a shorter one, so this repeats."""
        first = self.snapshot.state.span
        while self.kept and tokens:
            ids = self._split(self.kept, tokens).ids
            if not (met := set((ids[ids >= first] - first).tolist())):
                break
            tokens = [token for at, token in enumerate(tokens) if at not in met]
        return tokens

    def _used(self, tokens: list[NewToken]) -> list[NewToken]:
        tokens = self._harmless(tokens)
        split = self._split(self.corpus, tokens)
        if self.table.kind == "WordPiece" and (risky := self._spoiling(tokens, split)):
            return self._used([token for token in tokens if token not in risky])
        first = self.snapshot.state.span
        uses = split.uses(self.corpus.counts, first + len(tokens))[first:]
        # A lone character is what longer tokens fall back on, however seldom it stands alone.
        return [
            token
            for token, times in zip(tokens, uses, strict=True)
            if times >= LEAST_COUNT or len(self._letters(token)) == 1
        ]

    def _letters(self, token: NewToken) -> str:
        return text_of(token, self.snapshot.state).removeprefix(self.table.continuation)

    def _spoiling(self, tokens: list[NewToken], split: Split) -> set[NewToken]:
        """A longer first piece can leave a rest that has no token, and the word is then unknown."""
        unknown, first = self.table.unknown_id, self.snapshot.state.span
        was, now = (one.per_chunk(one.ids == unknown) for one in (self.before, split))
        # Words that wait for a character which is not among these tokens were unknown all along.
        was += self.before.per_chunk(self.before.ids >= first)
        spoiled = self.corpus.only(now > was).texts
        text = "\n".join(normalized(self.snapshot.state.pipeline, spoiled))
        return {t for t in tokens if len(letters := self._letters(t)) > 1 and letters in text}
