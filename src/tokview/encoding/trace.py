"""The result of encoding or decoding: ids, and everything known about each of them."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeVar

from markupsafe import Markup

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.phrases import count
from tokview.core.report import Outline, Report
from tokview.core.static_html import MONO, MUTED, lines, make_visible, tag
from tokview.core.text_diff import Segment
from tokview.core.vocabulary import spell_bytes
from tokview.encoding import sequence_ends
from tokview.encoding.round_trip import diff_round_trip, find_dropped_positions
from tokview.encoding.traced_tokens import Details, Scores, TracedToken
from tokview.vocab.token_info import describe_token

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
#: How a missing EOS is told. None where nobody expects one, as after a prompt.
NoEos = Literal["warning", "remark"] | None
IGNORED_LABEL = -100
_REPR_IDS = 24
_HTML_TOKENS = 400
#: A token with so many nats gets the deepest tint.
HIGH_LOSS = 10
_HUES = (215, 145, 40, 330, 270)


class Trace(Report):
    """Token ids with their texts, spans and masks. It displays itself in a notebook."""

    _plain_names = ("ids", "text", "pair", "assistant_mask", "trained", "loss", "counts", "notes")

    def __init__(
        self,
        snapshot: Snapshot,
        ids: list[int],
        text: str,
        details: Callable[[], Details],
        *,
        pair: str | None = None,
        assistant_mask: list[int] | None = None,
        decoded_from_ids: bool = False,
        remarks: Sequence[str] = (),
        warnings: Sequence[str] = (),
        no_eos: NoEos = "warning",
        is_judged: bool = False,
    ) -> None:
        """Keeps the ids. The slower `details` are called for on first use.

        With `is_judged`, the warnings cover BOS, EOS and the length already.
        """
        self.ids = ids
        #: What was encoded: for a chat, the rendered template. For ids, what they decode to.
        self.text = text
        self.pair = pair
        #: None where the template marks nothing.
        self.assistant_mask = assistant_mask
        self._snapshot = snapshot
        self._load_details = details
        self._decoded_from_ids = decoded_from_ids
        self._remarks = remarks
        self._warnings = warnings
        self._no_eos = no_eos
        self._is_judged = is_judged
        self._scores: Scores | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def details(self) -> Details:
        """The spans and masks of the tokens."""
        return self._load_details()

    @property
    def texts(self) -> list[str]:
        """The text, and the second one of a pair."""
        return [self.text] if self.pair is None else [self.text, self.pair]

    @cached_property
    def trained(self) -> list[bool] | None:
        """For each of `ids`, whether the loss sees it. None where nothing says."""
        trained = self.details.trained
        if trained is None:
            return None
        cut = self.details.cut
        return [bool(mark) for position, mark in enumerate(trained) if position not in cut]

    @property
    def loss(self) -> list[float | None] | None:
        """For each of `ids`, the model's loss in nats, or None if nothing predicts that token.

        It is None itself unless the trace comes from `score`.
        """
        if self._scores is None:
            return None
        details = self.details
        kept = [position for position in range(len(details.ids)) if position not in details.cut]
        return [self._scores.losses.get(position) for position in kept]

    def _with_scores(self, scores: Scores, remarks: Sequence[str]) -> "Trace":
        """Gives the same trace with a model's scores."""
        scored = copy.copy(self)
        scored._scores = scores
        scored.remarks = [*self.remarks, *remarks]
        scored.notes = [*self.notes, *remarks]
        return scored

    def _as_trained(
        self,
        trained: Sequence[int] | None,
        most: int | None,
        warnings: Sequence[str],
        remarks: Sequence[str],
        starts: Sequence[int],
    ) -> "Trace":
        """Gives the trace as a trainer has it: with its labels, and cut to `most` tokens."""
        cut = range(0) if most is None else range(most, len(self.ids))
        if trained:
            trained = list(trained[:most]) + [0] * len(cut)
        assistant_mask = None if self.assistant_mask is None else self.assistant_mask[:most]
        return Trace(
            self._snapshot,
            self.ids[:most],
            self.text,
            lambda: replace(self.details, trained=trained, cut=cut, starts=starts),
            pair=self.pair,
            assistant_mask=assistant_mask,
            decoded_from_ids=self._decoded_from_ids,
            remarks=remarks,
            warnings=warnings,
            no_eos=None,
            is_judged=True,
        )

    def tokens(self, start: int = 0, stop: int | None = None) -> list[TracedToken]:
        """Gives the tokens from `start` to `stop`. Those that truncation cut are in their place."""
        details = self.details
        state = self._snapshot.state
        unknown_id = self._snapshot.unknown_id()
        losses, alternatives = self._scores or ({}, {})
        tokens = []
        for position in range(len(details.ids))[start:stop]:
            id_ = details.ids[position]
            attention = details.attention[position] if details.attention else 1
            is_padding = not attention
            is_inserted = bool(details.inserted and details.inserted[position])
            tokens.append(
                TracedToken(
                    row=describe_token(state, id_),
                    span=details.spans[position] if details.spans and not is_inserted else None,
                    sequence=details.sequences[position] if details.sequences else None,
                    type_id=details.type_ids[position] if details.type_ids else 0,
                    attention=attention,
                    inserted=is_inserted and not is_padding,
                    trained=None if details.trained is None else bool(details.trained[position]),
                    cut=position in details.cut,
                    unknown=id_ == unknown_id and not is_inserted and not is_padding,
                    from_content=position in details.from_content,
                    loss=losses.get(position),
                    alternatives=alternatives.get(position, ()),
                )
            )
        return tokens

    @cached_property
    def text_without_special(self) -> str:
        """The ids decoded with `skip_special_tokens=True`."""
        known = [id_ for id_ in self.ids if self._snapshot.state.token(id_) is not None]
        return calls.decode(self._snapshot, known, skip_special_tokens=True)

    @cached_property
    def round_trips(self) -> list[tuple[str, str]]:
        """Each text with what its tokens decode to, where that is something else."""
        details = self.details
        if self._decoded_from_ids or details.sequences is None:
            return []
        changed = []
        for sequence, text in enumerate(self.texts):
            ids = _select_sequence(details.ids, details.sequences, sequence)
            decoded = calls.decode(self._snapshot, ids)
            if decoded != text:
                changed.append((text, decoded))
        return changed

    def round_trip_diffs(self) -> list[list[Segment]]:
        """Gives, for each of `round_trips`, the parts that are the same, lost and gained."""
        return [diff_round_trip(text, decoded) for text, decoded in self.round_trips]

    @cached_property
    def dropped(self) -> list[list[int]]:
        """For each text, the positions of the characters other than spaces that no token has."""
        details = self.details
        if details.spans is None or details.sequences is None:
            return [[] for _ in self.texts]
        positions = []
        for sequence, text in enumerate(self.texts):
            spans = _select_sequence(details.spans, details.sequences, sequence)
            positions.append(find_dropped_positions(self._snapshot, text, spans))
        return positions

    @cached_property
    def counts(self) -> dict[str, int]:
        """The numbers of tokens, characters and bytes, and of what was unknown, dropped or cut."""
        details = self.details
        state = self._snapshot.state
        padding = details.attention.count(0) if details.attention else 0
        counts = {
            "tokens": len(self.ids),
            "characters": sum(map(len, self.texts)),
            "bytes": sum(len(text.encode()) for text in self.texts),
            "unknown": self._count_unknown(),
            "dropped": sum(map(len, self.dropped)),
            "inserted": max(0, sum(details.inserted) - padding) if details.inserted else 0,
            "cut": len(details.cut),
            "padding": padding,
            "from_content": len(details.from_content),
            "invalid": 0,
        }
        if self._decoded_from_ids:
            counts["ignored"] = self.ids.count(IGNORED_LABEL)
            counts["invalid"] = list(map(state.token, self.ids)).count(None) - counts["ignored"]
            if "\ufffd" in self.text:  # Each stands for one stray byte.
                counts["bytes"] = sum(len(describe_token(state, id_).data) for id_ in self.ids)
        if self.trained is not None:
            counts["trained"] = self.trained.count(True)
        return counts

    def _count_unknown(self) -> int:
        """Counts the unknown tokens, but for those that serve as padding or as an affix."""
        details = self.details
        unknown_id = self._snapshot.unknown_id()
        attention = details.attention or [1] * len(details.ids)
        inserted = details.inserted or [0] * len(details.ids)
        unknown = 0
        for id_, is_inserted, is_seen in zip(details.ids, inserted, attention, strict=True):
            if id_ == unknown_id and is_seen and not is_inserted:
                unknown += 1
        return unknown

    @cached_property
    def seen_positions(self) -> list[int]:
        """The places in `tokens()` of those that are neither cut nor padding."""
        cut = self.details.cut
        attention = self.details.attention
        return [
            position
            for position in range(len(self.details.ids))
            if position not in cut and (not attention or attention[position])
        ]

    @cached_property
    def _seen_ids(self) -> list[int]:
        return [self.details.ids[position] for position in self.seen_positions]

    def _report_missing_eos(self, told_as: NoEos) -> list[str]:
        """Gives the note on a missing EOS, if this trace tells that in the given way."""
        if self._no_eos == told_as and self._seen_ids:
            return sequence_ends.SequenceEnds(self._snapshot.state).no_eos_notes(self._seen_ids)
        return []

    @cached_property
    def remarks(self) -> list[str]:
        """Those of the `notes` that hold for most inputs, and so are only information."""
        return [*self._remarks, *self._report_missing_eos("remark")]

    @cached_property
    def notes(self) -> list[str]:
        """What a person checking these ids should know."""
        state = self._snapshot.state
        notes = list(self._warnings)
        if not self._is_judged:
            notes += sequence_ends.SequenceEnds(state).second_bos_notes(self._seen_ids)
        notes += self._report_missing_eos("warning")
        if from_content := self.details.from_content:
            notes.append(
                f"{count(len(from_content), 'control token')} came from a message's content, "
                "not from the template."
            )
        most = state.settings["model_max_length"]
        if most and len(self.ids) > most and not self._is_judged:
            notes.append(f"Longer than model_max_length, which is {most:,}.")
        return [*notes, *self.remarks]

    def to_pandas(self) -> "pd.DataFrame":
        """Gives a DataFrame with a line for each of `ids`."""
        import pandas as pd

        kept = [token for token in self.tokens() if not token.cut]
        spans = [token.span or (None, None) for token in kept]
        frame = pd.DataFrame(
            {
                "id": [token.row.id for token in kept],
                "token": [token.row.token for token in kept],
                "text": [token.row.text for token in kept],
                "kind": [token.row.kind for token in kept],
                "start": pd.array([start for start, _ in spans], "Int64"),
                "end": pd.array([end for _, end in spans], "Int64"),
                "sequence": pd.array([token.sequence for token in kept], "Int64"),
                "type_id": [token.type_id for token in kept],
                "attention_mask": [token.attention for token in kept],
                "inserted": [token.inserted for token in kept],
            }
        )
        if self.details.trained is not None:
            frame["trained"] = [token.trained for token in kept]
        if self._scores is not None:
            frame["loss"] = pd.array([token.loss for token in kept], "Float64")
        return frame

    def _outline(self) -> Outline:
        more = ", …" if len(self.ids) > _REPR_IDS else ""
        shown = ", ".join(map(str, self.ids[:_REPR_IDS]))
        return Outline(f"Trace: {self._write_size()} [{shown}{more}]", self.notes)

    def _write_size(self) -> str:
        size = count(len(self), "token")
        losses = self._scores.losses.values() if self._scores else ()
        return f"{size}, mean loss {sum(losses) / len(losses):.2f}" if losses else size

    def _html(self) -> Markup:
        shown = self.tokens(0, _HTML_TOKENS)
        chips = [_render_chip(token, position) for position, token in enumerate(shown)]
        hidden = len(self.details.ids) - len(shown)
        more = [f"… and {hidden:,} more"] if hidden else []
        return tag(
            "div",
            tag("b", self._write_size()),
            tag("div", *chips, style=f"{MONO};margin:4px 0"),
            tag("div", lines(*more, *self.notes), style=MUTED),
        )


def _select_sequence(column: Sequence[T], sequences: Sequence[int | None], wanted: int) -> list[T]:
    """Picks the entries of a column that belong to one text of a pair."""
    return [entry for entry, sequence in zip(column, sequences, strict=True) if sequence == wanted]


def _render_chip(token: TracedToken, position: int) -> Markup:
    """Draws one token as a coloured box, with its id or its loss below."""
    style = f"background:hsl({_HUES[position % len(_HUES)]} 80% 55%/.22)"
    if token.row.kind in ("special", "hole"):
        style = "box-shadow:inset 0 0 0 1px #888"
    below = f"{token.row.id}"
    if token.loss is not None:
        style = f"background:hsl(15 90% 55%/{0.6 * min(1, token.loss / HIGH_LOSS):.2f})"
        below = f"{token.loss:.1f}"
    if token.cut or not token.attention or token.trained is False:
        style += ";opacity:.55"
    if token.trained:
        style += ";border-bottom:2px solid #16a34a"
    text = (
        "no token" if token.row.kind == "hole" else make_visible(spell_bytes(token.row.data, 200))
    )
    return tag(
        "span",
        tag("bdi", text),
        tag("small", below, style=f"display:block;{MUTED}"),
        style=f"display:inline-block;padding:0 3px;margin:1px;border-radius:3px;{style}",
    )
