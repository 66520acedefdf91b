"""Ranks tokens by how much a corpus needs them, and makes the state of a pruned copy."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice

import numpy as np

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.piece_table import PieceTable, split_characters
from tokview.core.progress import Progress
from tokview.core.resplitting import Resplitter
from tokview.core.state import State, renumber_state
from tokview.fitting.append import check_can_fit, read_piece_table, replace_piece_table
from tokview.fitting.chunks import Numbers
from tokview.fitting.corpus import Corpus, count_usage, find_fallback_ids
from tokview.templates.sample_renders import SampleRenders


class Shrinker:
    """Orders a vocabulary's tokens so that any first part of the order is a working vocabulary."""

    def __init__(self, state: State, table: PieceTable, pinned: Iterable[int]) -> None:
        self._state = state
        self._table = table
        self._resplitter = Resplitter(table)
        # A byte's token only looks as if it were spelled with characters.
        self._known_parts: dict[int, list[int]] = {id_: [] for id_ in find_fallback_ids(state)}
        #: The tokens that no corpus can do without, with those that they are merged from.
        self.must_stay = list(
            self._build_up([*state.added, *self._find_alphabet(), *pinned], set())
        )

    def _find_alphabet(self) -> Iterator[int]:
        """Finds the tokens that it takes to encode any text that can be encoded now."""
        table = self._table
        if table.unknown_id is not None:
            yield table.unknown_id
        byte_ids = find_fallback_ids(self._state)
        yield from byte_ids
        if len(byte_ids) == 256 and table.options.get("byte_fallback"):
            # Decoders turn the space mark into a space before they put bytes together.
            space = self._state.spelling.space
            if space in table.ids:
                yield table.ids[space]
            return
        marks = (table.continuation, table.word_end)
        longest = 1 + sum(map(len, marks))
        short = (text for text in table.ids if len(text) <= longest)
        letters = {text for text in short if len(split_characters(text, *marks)) == 1}
        yield from (table.ids[letter] for letter in letters)
        if table.kind == "BPE":
            return
        # The other models may know a character only as part of longer tokens.
        for id_, text in table.tokens.items():
            characters = split_characters(text, *marks) if table.continuation else text
            if not letters.issuperset(characters):
                yield id_

    def _find_parts(self, id_: int) -> list[int]:
        """Finds the tokens that BPE makes this one from. The other models need none."""
        if self._table.kind != "BPE" or id_ not in self._table.tokens:
            return []
        if id_ not in self._known_parts:
            text = self._table.tokens[id_]
            self._known_parts[id_] = self._resplitter.pieces(text, id_.__ne__) or []
        return self._known_parts[id_]

    def _build_up(self, ids: Iterable[int], known: set[int]) -> Iterator[int]:
        """Gives those of `ids` that are not `known` yet, each after its parts, and adds them."""
        for wanted in ids:
            waiting = [wanted]
            while waiting:
                id_ = waiting[-1]
                # An added token is matched whole, and needs no parts.
                parts = () if id_ in known or id_ in self._state.added else self._find_parts(id_)
                if missing := [part for part in parts if part not in known]:
                    waiting += missing
                    continue
                waiting.pop()
                if id_ not in known:
                    known.add(id_)
                    yield id_

    def find_needed(self, uses: Numbers) -> list[int]:
        """Finds the fewest tokens that split the corpus as it is split now."""
        used = uses.nonzero()[0].tolist()
        return [*self.must_stay, *self._build_up(used, set(self.must_stay))]

    def rank(self, uses: Numbers, most: int, least: int) -> list[int]:
        """Lists the `most` best tokens. Cut anywhere from `least` on, they are the best so many."""
        needed = self.find_needed(uses)
        dropped = list(islice(self._drop_rarest_first(needed, uses), max(0, len(needed) - least)))
        gone = set(dropped)
        order = [id_ for id_ in needed if id_ not in gone] + dropped[::-1]
        # Vocabularies list the tokens that were commonest in training first.
        spare = self._build_up(sorted(self._table.tokens), set(needed))
        return [*order[:most], *islice(spare, max(0, most - len(order)))]

    def _drop_rarest_first(self, needed: list[int], uses: Numbers) -> Iterator[int]:
        """Gives the needed tokens in the order in which they are best dropped.

        A token never goes before one that is merged from it. Its pieces take over its count.
        """
        alive = set(needed)
        counts = uses.tolist()
        droppable = set(needed[len(self.must_stay) :])
        # How many tokens are merged from each one.
        built_on = Counter(chain.from_iterable(map(self._find_parts, droppable)))
        # Each cost is a lower bound until its token comes up. Of equals, the later token goes.
        heap = [(counts[id_], -id_) for id_ in droppable if not built_on[id_]]
        heapq.heapify(heap)
        while heap:
            assumed_cost, negated_id = heapq.heappop(heap)
            id_ = -negated_id
            alive.remove(id_)
            text = self._table.tokens[id_]
            pieces = (
                self._find_parts(id_) or self._resplitter.pieces(text, alive.__contains__) or []
            )
            cost = counts[id_] * max(1, len(pieces) - 1)
            if cost > assumed_cost:
                alive.add(id_)
                heapq.heappush(heap, (cost, -id_))
                continue
            yield id_
            for piece in pieces:
                counts[piece] += counts[id_]
            for part in self._find_parts(id_):
                built_on[part] -= 1
                if not built_on[part] and part in droppable:
                    heapq.heappush(heap, (counts[part], -part))


class Pruner:
    """Chooses the tokens to keep for a corpus."""

    def __init__(
        self,
        snapshot: Snapshot,
        corpus: Corpus,
        keep: Corpus | None,
        model_ids: Collection[int],
        progress: Progress,
    ) -> None:
        """Counts the corpus's tokens. `model_ids` are those that the model's configs name."""
        check_can_fit(snapshot)
        self._state = snapshot.state
        self._has_keep = keep is not None
        self.table = read_piece_table(self._state)
        pinned = {*model_ids, *_find_written_ids(snapshot)}
        if keep:
            pinned.update(_count_uses(keep, snapshot, progress).nonzero()[0].tolist())
        known = sorted(id_ for id_ in pinned if self._state.token(id_) is not None)
        self.shrinker = Shrinker(self._state, self.table, known)
        self.uses = _count_uses(corpus, snapshot, progress)

    def kept_ids(self, size: int | None) -> list[int]:
        """Gives the best `size` ids in order, or with no size, all that the corpus needs."""
        if size is None:
            return sorted(self.shrinker.find_needed(self.uses))
        least = len(self.shrinker.must_stay)
        if size < least:
            kept_text = ", the tokens of the kept text" if self._has_keep else ""
            raise InputError(
                f"The size must be at least {least:,}, not {size:,}. That many must stay: the "
                f"alphabet, the added tokens{kept_text} and what the templates write."
            )
        return sorted(self.shrinker.rank(self.uses, size, size))


def _count_uses(corpus: Corpus, snapshot: Snapshot, progress: Progress) -> Numbers:
    """Counts how often a corpus uses each id. One that it needs in any form counts as used."""
    usage = count_usage(corpus, snapshot, progress)
    uses: Numbers = np.maximum(usage.counts.by_id, usage.is_needed)
    return uses


def _find_written_ids(snapshot: Snapshot) -> Iterator[int]:
    """Finds the ids that the tokenizer writes itself: affixes, roles, padding and chat markers."""
    state = snapshot.state
    yield from (*state.affixes.ids, *state.roles_by_id)
    yield from (id_ for id_ in map(state.id_of, state.extras) if id_ is not None)
    if state.padding:
        yield state.padding["pad_id"]
    for template in state.templates.values():
        chats = list(SampleRenders(state, template).texts.values())
        for ids in calls.encode_many(snapshot, chats, add_special_tokens=False):
            yield from ids


def prune_state(state: State, table: PieceTable, new_ids: Mapping[int, int]) -> State:
    """Gives the state that has only these tokens, under their new ids."""
    return renumber_state(state, replace_piece_table(state, table.with_only(new_ids)).base, new_ids)
