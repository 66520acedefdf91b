"""WordPiece and Unigram follow no merges, so only trying new tokens shows which they will use."""

from dataclasses import dataclass

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalize_texts
from tokview.core.piece_table import NewToken, PieceTable
from tokview.core.progress import Progress
from tokview.fitting.append import append_tokens, spell_token
from tokview.fitting.corpus import Corpus, get_sample, split_each
from tokview.fitting.split import Splitter
from tokview.fitting.token_lines import LEAST_COUNT


@dataclass(frozen=True)
class TokenTester:
    """Splits the corpus with candidate tokens, to see which are used and which do harm."""

    snapshot: Snapshot
    table: PieceTable
    corpus: Corpus
    #: The tokenizer with a token for each character that is being learned.
    spelled: Snapshot
    kept: Corpus | None
    progress: Progress

    def select_useful(self, candidates: list[NewToken], n: int) -> list[NewToken]:
        """Selects at least `n` of the first candidates, if it can.

        The corpus uses each of them, and the kept text none.
        """
        size = n + n // 5 + 10
        while True:
            used = self._select_used(candidates[:size])
            if len(used) >= n or size >= len(candidates):
                return used
            size += 2 * (n - len(used)) + size // 10

    def _make_splitter(self, tokens: list[NewToken]) -> Splitter:
        return Splitter(
            self.snapshot.in_state(append_tokens(self.snapshot.state, self.table, tokens))
        )

    def _select_used(self, tokens: list[NewToken]) -> list[NewToken]:
        """Selects the tokens that do no harm, and that the corpus uses when it has them all."""
        tokens = self._drop_those_in_kept(tokens)
        if self.table.kind == "WordPiece":
            risky = self._find_risky(tokens)
            if risky:
                return self._select_used([token for token in tokens if token not in risky])
        first_new = self.snapshot.state.span
        sample = get_sample(self.corpus, self.progress).chunks
        split = self._make_splitter(tokens).split(sample, self.progress)
        uses = split.count_uses(sample.counts, first_new + len(tokens))[first_new:]
        # A lone character is what longer tokens fall back on, however seldom it stands alone.
        return [
            token
            for token, times in zip(tokens, uses, strict=True)
            if times >= LEAST_COUNT or len(self._to_letters(token)) == 1
        ]

    def _drop_those_in_kept(self, tokens: list[NewToken]) -> list[NewToken]:
        """Drops the tokens that the kept text takes. It may then take others, so this repeats."""
        first_new = self.snapshot.state.span
        while self.kept and tokens:
            taken: set[int] = set()
            for _, split in split_each(self.kept, self._make_splitter(tokens), self.progress):
                taken.update(split.ids[split.ids >= first_new].tolist())
            if not taken:
                break
            tokens = [token for id_, token in enumerate(tokens, first_new) if id_ not in taken]
        return tokens

    def _find_risky(self, tokens: list[NewToken]) -> set[NewToken]:
        """Finds the tokens that occur in a word which WordPiece knew, and would know no more.

        A longer first piece can leave a rest that has no token, and the word is then unknown.
        """
        unknown = self.table.unknown_id
        first_new = self.snapshot.state.span
        old_splitter = Splitter(self.spelled)
        risky: set[NewToken] = set()
        for chunks, split in split_each(self.corpus, self._make_splitter(tokens), self.progress):
            unknown_now = split.count_per_chunk(split.ids == unknown)
            is_suspect = unknown_now > 0
            suspects = chunks.select(is_suspect)
            before = old_splitter.split(suspects)
            # A word that waits for a character which is not among these was unknown all along.
            unknown_before = before.count_per_chunk(
                (before.ids == unknown) | (before.ids >= first_new)
            )
            spoiled = suspects.select(unknown_now[is_suspect] > unknown_before).texts
            spoiled_text = "\n".join(normalize_texts(self.snapshot.state.pipeline, spoiled))
            for token in tokens:
                letters = self._to_letters(token)
                if len(letters) > 1 and letters in spoiled_text:
                    risky.add(token)
        return risky

    def _to_letters(self, token: NewToken) -> str:
        return spell_token(token, self.snapshot.state).removeprefix(self.table.continuation)
