"""Turns the ordinary tokens of another vocabulary into merges or pieces that this one reaches."""

from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import split_model_words
from tokview.core.limits import MAX_TOKEN_CHARS
from tokview.core.piece_table import Merge, NewToken, join_pieces, split_characters
from tokview.core.progress import Progress
from tokview.core.resplitting import Resplitter
from tokview.core.state import State
from tokview.fitting.append import read_piece_table, score_above
from tokview.fitting.readings import index_readings, is_fallback_byte, read_tokens, to_stored_form
from tokview.fitting.split import LEAD, build_plain_backend
from tokview.vocab.token_info import to_token_bytes

#: Why a token is skipped. Each follows a number.
UNWRITABLE = "that this tokenizer cannot write"
CUT = "that the normalizer here changes or the pre-tokenizer cuts"
UNREACHABLE = "that no merge can reach"
_TOKENS_A_REPORT = 2_000


class TakenTokens(NamedTuple):
    """The tokens to append, in order."""

    tokens: list[NewToken]
    #: For each that the source has, by its stored form here, its id there.
    source_ids: dict[str, int]
    #: How many were skipped, by the reason.
    skipped: Counter[str]


def take_ordinary_tokens(
    snapshot: Snapshot, source: State, n: int, reserved: Collection[str], progress: Progress
) -> TakenTokens:
    """Chooses up to `n` tokens that the source has and this lacks. None gets a `reserved` name."""
    state = snapshot.state
    progress("Comparing the vocabularies", 0, None)
    # An added token is matched first, so an ordinary one for the same text would never be used.
    present = {*index_readings(state, read_tokens(state)), *map(str.encode, reserved)}
    skipped: Counter[str] = Counter()
    offered: dict[str, int] = {}
    for id_, data in _rank_readings(source):
        if data in present:
            continue
        form = to_stored_form(data, state.spelling)
        if form is None or len(form) > MAX_TOKEN_CHARS or form in reserved:
            skipped[UNWRITABLE] += 1
        elif state.id_of(form) is None:
            offered.setdefault(form, id_)

    builder = _TokenBuilder(snapshot, offered, reserved)
    for done, form in enumerate(offered):
        if done % _TOKENS_A_REPORT == 0:
            progress("Taking tokens", done, len(offered))
        room = n - len(builder.tokens)
        if room == 0:
            break
        if form not in builder.tokens and (reason := builder.take(form, room)):
            skipped[reason] += 1
    source_ids = {form: offered[form] for form in builder.tokens if form in offered}
    return TakenTokens(list(builder.tokens.values()), source_ids, skipped)


def _rank_readings(source: State) -> list[tuple[int, bytes]]:
    """Lists the ordinary tokens with what they read as, the most used first.

    Trainers number tokens by how much they saved, but list the alphabet as they please.
    """
    readings = {
        id_: data
        for id_, data in read_tokens(source).items()
        if id_ not in source.added and not is_fallback_byte(source, source.token(id_) or "")
    }
    if scores := source.base.scores():
        return sorted(readings.items(), key=lambda item: -scores[item[0]])
    mark = source.spelling.continuation or ""

    def is_in_alphabet(id_: int) -> bool:
        return len((source.token(id_) or "").removeprefix(mark)) == 1

    return sorted(readings.items(), key=lambda item: is_in_alphabet(item[0]))


class _TokenBuilder:
    """Gathers new tokens, each after the tokens that it is built from."""

    def __init__(
        self, snapshot: Snapshot, offered: Collection[str], reserved: Collection[str]
    ) -> None:
        self._state = snapshot.state
        self._table = read_piece_table(self._state)
        self._resplitter = Resplitter(self._table)
        self._backend = build_plain_backend(snapshot)
        self._ranks = {form: rank for rank, form in enumerate(offered)}
        self._reserved = reserved
        #: By their stored forms.
        self.tokens: dict[str, NewToken] = {}

    def take(self, form: str, room: int) -> str | None:
        """Makes a form a token, with at most `room` new ones. Gives the reason if it cannot."""
        if not self._is_in_one_word(form):
            return CUT
        table = self._table
        steps: dict[str, NewToken] = {}
        for letter in self._split_letters(form):
            if letter in table.ids or letter in self.tokens:
                continue
            # A token for a character such as the newline would change every text.
            if self._read(letter).isascii() or not self._is_free(letter):
                return UNWRITABLE
            steps[letter] = letter
        if table.kind == "BPE":
            return self._merge_up(form, steps, room)
        steps.setdefault(form, self._with_score(form) if table.kind == "Unigram" else form)
        if len(steps) <= room:
            self.tokens |= steps
        return None

    def _split_letters(self, form: str) -> list[str]:
        return split_characters(form, self._table.continuation, self._table.word_end)

    def _read(self, form: str) -> bytes:
        return to_token_bytes(form, self._state.spelling)

    def _is_free(self, form: str) -> bool:
        is_taken = form in self.tokens or form in self._reserved
        return not is_taken and self._state.id_of(form) is None

    def _is_in_one_word(self, form: str) -> bool:
        """Tells whether some text brings this form to the model whole."""
        table = self._table
        # A token may begin or end inside a character. Its whole ones then decide.
        text = self._read(form).decode(errors="ignore")
        body = to_stored_form(text.encode(), self._state.spelling)
        if body is None:
            return True
        body = body.removeprefix(table.continuation).removesuffix(table.word_end)
        goes_on = bool(table.continuation) and form.startswith(table.continuation)
        for sample in (LEAD + text, text):
            for word in split_model_words(self._backend, sample):
                if body in (word[1:] if goes_on else word):
                    return True
        return False

    def _with_score(self, form: str) -> NewToken:
        """Gives a Unigram token the score that just beats its present pieces."""
        table = self._table
        scores = []
        for piece in self._resplitter.likeliest(form, lambda _: True):
            is_known = piece in table.ids
            scores.append(table.scores[table.ids[piece]] if is_known else table.lowest_score)
        return form, score_above(scores)

    def _merge_up(self, form: str, steps: dict[str, NewToken], room: int) -> str | None:
        """Joins the present pieces of a form, two at a time. New merges rank after all others."""
        ranks = self._resplitter.ranks
        merges: list[Merge] = []
        pieces = self._resplitter.merge(form)
        while len(pieces) > 1 and len(steps) < room:
            merge = self._choose_merge(pieces, steps)
            if merge is None:
                break
            merges.append(merge)
            ranks[merge] = len(self._table.merges) + len(self.tokens) + len(steps)
            steps[join_pieces(*merge, self._table.continuation)] = merge
            pieces = self._resplitter.merge_pieces(pieces)
        if len(pieces) == 1 and len(steps) <= room:
            self.tokens |= steps
            return None
        for merge in merges:
            del ranks[merge]
        return UNREACHABLE if len(steps) < room else None

    def _choose_merge(self, pieces: list[str], steps: Collection[str]) -> Merge | None:
        """Chooses the neighbours that make the source's most used token, or else the first two.

        Those then make a token that the source lacks. Without such steps, an eighth of a BPE's
        tokens and most of a Unigram's could not be reached.
        """
        choices = {}
        for merge in pairwise(pieces):
            joined = join_pieces(*merge, self._table.continuation)
            if joined not in steps and self._is_free(joined):
                choices[merge] = self._ranks.get(joined, len(self._ranks))
        return min(choices, key=choices.__getitem__, default=None)
