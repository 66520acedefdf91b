"""Ranks tokens by how much a corpus needs them, and makes the state of a pruned copy."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.piece_table import PieceTable, characters_of
from tokview.core.progress import Progress
from tokview.core.resplitting import Resplitter
from tokview.core.state import State, number_anew, renumber_state
from tokview.fitting.append import check_can_fit, table_of, with_table
from tokview.fitting.chunks import Numbers
from tokview.fitting.corpus import Corpus, fallback_ids, usage_of
from tokview.templates.sample_renders import Trial


class Shrinker:
    def __init__(self, state: State, table: PieceTable, pinned: Iterable[int]) -> None:
        self._state, self._table, self._resplitter = state, table, Resplitter(table)
        # A byte's token only looks as if it were spelled with characters.
        self._known_parts: dict[int, list[int]] = {id_: [] for id_ in fallback_ids(state)}
        #: The tokens that no corpus can do without, with those that they are merged from.
        self.must_stay = self._with_parts([*state.added, *self._alphabet(), *pinned], set())

    def _alphabet(self) -> Iterator[int]:
        """What it takes to encode any text that can be encoded now."""
        table, spelling = self._table, self._state.spelling
        if table.unknown_id is not None:
            yield table.unknown_id
        yield from (bytes_ := fallback_ids(self._state))
        if len(bytes_) == 256 and table.options.get("byte_fallback"):
            # Decoders turn the space mark into a space before they put bytes together.
            yield from (table.ids[mark] for mark in [spelling.space] if mark in table.ids)
            return
        marks = table.continuation, table.word_end
        longest = 1 + sum(map(len, marks))
        short = (text for text in table.ids if len(text) <= longest)
        letters = {text for text in short if len(characters_of(text, *marks)) == 1}
        yield from map(table.ids.__getitem__, letters)
        if table.kind != "BPE":  # These may know a character only as part of longer tokens.
            yield from (
                id_
                for id_, text in table.tokens.items()
                if not letters.issuperset(characters_of(text, *marks) if marks[0] else text)
            )

    def _parts(self, id_: int) -> list[int]:
        """The tokens that BPE makes this one from. The other models need none."""
        if self._table.kind != "BPE" or id_ not in self._table.tokens:
            return []
        if id_ not in self._known_parts:
            self._known_parts[id_] = (
                self._resplitter.pieces(self._table.tokens[id_], id_.__ne__) or []
            )
        return self._known_parts[id_]

    def _built_up(self, ids: Iterable[int], known: set[int]) -> Iterator[int]:
        """Those that are not `known` yet, each after its parts."""
        for wanted in ids:
            waiting = [wanted]
            while waiting:
                id_ = waiting[-1]
                # An added token is matched whole, and needs no parts.
                parts = () if id_ in known or id_ in self._state.added else self._parts(id_)
                if missing := [part for part in parts if part not in known]:
                    waiting += missing
                elif waiting.pop() not in known:
                    known.add(id_)
                    yield id_

    def _with_parts(self, ids: Iterable[int], known: set[int]) -> list[int]:
        return list(self._built_up(ids, known))

    def needed(self, uses: Numbers) -> list[int]:
        """The fewest that split the corpus as it is split now."""
        return self.must_stay + self._with_parts(uses.nonzero()[0].tolist(), set(self.must_stay))

    def ranked(self, uses: Numbers, most: int, least: int) -> list[int]:
        """The best `most`. Cut anywhere from `least` on, they are the best of that size."""
        needed = self.needed(uses)
        dropped = list(islice(self._rarest_first(needed, uses), max(0, len(needed) - least)))
        gone = set(dropped)
        order = [id_ for id_ in needed if id_ not in gone] + dropped[::-1]
        # Vocabularies list the tokens that were commonest in training first.
        spare = self._built_up(sorted(self._table.tokens), set(needed))
        return [*order[:most], *islice(spare, max(0, most - len(order)))]

    def _rarest_first(self, needed: list[int], uses: Numbers) -> Iterator[int]:
        """Never one that another is merged from. Its pieces take over its count."""
        alive, counts = set(needed), uses.tolist()
        droppable = set(needed[len(self.must_stay) :])
        built_on = Counter(part for id_ in droppable for part in self._parts(id_))
        # Each cost is a lower bound until its token comes up. Of equals, the later token goes.
        heap = [(counts[id_], -id_) for id_ in droppable if not built_on[id_]]
        heapq.heapify(heap)
        while heap:
            assumed, id_ = heapq.heappop(heap)
            alive.remove(id_ := -id_)
            text = self._table.tokens[id_]
            pieces = self._parts(id_) or self._resplitter.pieces(text, alive.__contains__) or []
            if (cost := counts[id_] * max(1, len(pieces) - 1)) > assumed:
                alive.add(id_)
                heapq.heappush(heap, (cost, -id_))
                continue
            yield id_
            for piece in pieces:
                counts[piece] += counts[id_]
            for part in self._parts(id_):
                built_on[part] -= 1
                if not built_on[part] and part in droppable:
                    heapq.heappush(heap, (counts[part], -part))


class Pruner:
    def __init__(
        self,
        snapshot: Snapshot,
        corpus: Corpus,
        keep: Corpus | None,
        model_ids: Collection[int],
        progress: Progress,
    ) -> None:
        """`model_ids` are those that the model's configs name."""
        check_can_fit(snapshot)
        self._state, self._has_keep = snapshot.state, keep is not None
        self.table = table_of(self._state)
        pinned = {*model_ids, *_written_by_the_tokenizer(snapshot)}
        if keep:
            pinned.update(_uses(keep, snapshot, progress).nonzero()[0].tolist())
        known = sorted(id_ for id_ in pinned if self._state.token(id_) is not None)
        self.shrinker = Shrinker(self._state, self.table, known)
        self.uses = _uses(corpus, snapshot, progress)

    def kept_ids(self, size: int | None) -> list[int]:
        if size is None:
            return sorted(self.shrinker.needed(self.uses))
        if size < (least := len(self.shrinker.must_stay)):
            kept_text = ", the tokens of the kept text" if self._has_keep else ""
            raise InputError(
                f"The size must be at least {least:,}, not {size:,}. That many must stay: the "
                f"alphabet, the added tokens{kept_text} and what the templates write."
            )
        return sorted(self.shrinker.ranked(self.uses, size, size))


def _uses(corpus: Corpus, snapshot: Snapshot, progress: Progress) -> Numbers:
    usage = usage_of(corpus, snapshot, progress)
    uses: Numbers = np.maximum(usage.counts.by_id, usage.is_needed)
    return uses


def _written_by_the_tokenizer(snapshot: Snapshot) -> Iterator[int]:
    state = snapshot.state
    yield from (*state.layout.ids, *state.roles_by_id)
    yield from (id_ for text in state.extras if (id_ := state.id_of(text)) is not None)
    yield from [state.padding["pad_id"]] if state.padding else ()
    for template in state.templates.values():
        chats = list(Trial(state, template).texts.values())
        for ids in calls.encode_many(snapshot, chats, add_special_tokens=False):
            yield from ids


def pruned_state(state: State, table: PieceTable, new_ids: Mapping[int, int]) -> State:
    """Gives the state that has only these tokens, under their new ids."""
    return renumber_state(state, with_table(state, table.with_only(new_ids)).base, new_ids)


#: Is replaced by `number_anew` at the merge.
numbered = number_anew
