"""The result of encoding or decoding: ids, and everything known about each of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from markupsafe import Markup

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.phrases import count
from tokview.core.report import Outline, Report
from tokview.core.static_html import MONO, MUTED, lines, tag, visible
from tokview.core.text_diff import Segment
from tokview.core.vocabulary import spelled
from tokview.encoding import sequence_ends
from tokview.encoding.round_trip import dropped_positions, text_diff
from tokview.encoding.traced_tokens import Details, TracedToken
from tokview.vocab.token_info import row

if TYPE_CHECKING:
    import pandas as pd

#: How a missing EOS is told. None where nobody expects one, as after a prompt.
NoEos = Literal["warning", "remark"] | None
IGNORED_LABEL = -100
_REPR_IDS = 24
_HTML_TOKENS = 400


class Trace(Report):
    """Token ids with their texts, spans and masks. It displays itself in a notebook."""

    _plain_names = ("ids", "text", "pair", "assistant_mask", "trained", "counts", "notes")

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
        """With `is_judged`, the warnings cover BOS, EOS and the length already."""
        self.ids = ids
        #: What was encoded: for a chat, the rendered template. For ids, what they decode to.
        self.text = text
        self.pair = pair
        #: None where the template marks nothing.
        self.assistant_mask = assistant_mask
        self._snapshot, self._load_details = snapshot, details
        self._decoded_from_ids, self._remarks = decoded_from_ids, remarks
        self._warnings, self._no_eos, self._is_judged = warnings, no_eos, is_judged

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def details(self) -> Details:
        return self._load_details()

    @property
    def texts(self) -> list[str]:
        """The text, and the second one of a pair."""
        return [self.text] if self.pair is None else [self.text, self.pair]

    sources = texts  # Its name in the first release.

    @cached_property
    def trained(self) -> list[bool] | None:
        """For each of `ids`, whether the loss sees it. None where nothing says."""
        d = self.details
        if d.trained is None:
            return None
        return [bool(on) for at, on in enumerate(d.trained) if at not in d.cut]

    def _as_row(
        self,
        trained: Sequence[int] | None,
        most: int | None,
        warnings: Sequence[str],
        remarks: Sequence[str],
    ) -> "Trace":
        """As a trainer has it: with its labels, and cut to `most` tokens."""
        cut = range(0) if most is None else range(most, len(self.ids))
        trained = trained and [*trained[:most], *[0] * len(cut)]
        return Trace(
            self._snapshot,
            self.ids[:most],
            self.text,
            lambda: replace(self.details, trained=trained, cut=cut),
            pair=self.pair,
            assistant_mask=self.assistant_mask and self.assistant_mask[:most],
            decoded_from_ids=self._decoded_from_ids,
            remarks=remarks,
            warnings=warnings,
            no_eos=None,
            is_judged=True,
        )

    def tokens(self, start: int = 0, stop: int | None = None) -> list[TracedToken]:
        """The tokens from `start` to `stop`. Those that truncation cut are in their place."""
        d, state, unknown = self.details, self._snapshot.state, self._snapshot.unknown_id()
        found = []
        for at in range(len(d.ids))[start:stop]:
            attention = d.attention[at] if d.attention else 1
            inserted = bool(d.inserted and d.inserted[at])
            found.append(
                TracedToken(
                    row=row(state, d.ids[at]),
                    span=d.spans[at] if d.spans and not inserted else None,
                    sequence=d.sequences[at] if d.sequences else None,
                    type_id=d.type_ids[at] if d.type_ids else 0,
                    attention=attention,
                    inserted=inserted and bool(attention),
                    trained=None if d.trained is None else bool(d.trained[at]),
                    cut=at in d.cut,
                    unknown=d.ids[at] == unknown and not inserted and bool(attention),
                    from_content=at in d.from_content,
                )
            )
        return found

    @cached_property
    def text_without_special(self) -> str:
        """The ids decoded with `skip_special_tokens=True`."""
        known = [id_ for id_ in self.ids if self._snapshot.state.token(id_) is not None]
        return calls.decode(self._snapshot, known, skip_special_tokens=True)

    @cached_property
    def round_trips(self) -> list[tuple[str, str]]:
        """Each text with what its tokens decode to, where that is something else."""
        d = self.details
        if self._decoded_from_ids or d.sequences is None:
            return []
        found = []
        for sequence, text in enumerate(self.texts):
            ids = [id_ for id_, own in zip(d.ids, d.sequences, strict=True) if own == sequence]
            if (decoded := calls.decode(self._snapshot, ids)) != text:
                found.append((text, decoded))
        return found

    def round_trip_diffs(self) -> list[list[Segment]]:
        """For each of `round_trips`, the parts that are the same, lost and gained."""
        return [text_diff(text, decoded) for text, decoded in self.round_trips]

    @cached_property
    def dropped(self) -> list[list[int]]:
        """For each text, the positions of the characters other than spaces that no token has."""
        d = self.details
        if d.spans is None or d.sequences is None:
            return [[] for _ in self.texts]
        both = list(zip(d.spans, d.sequences, strict=True))
        return [
            dropped_positions(self._snapshot, text, [span for span, own in both if own == sequence])
            for sequence, text in enumerate(self.texts)
        ]

    @cached_property
    def counts(self) -> dict[str, int]:
        """Of tokens, characters and bytes, and of what was unknown, dropped, cut or padded."""
        d, state, unknown = self.details, self._snapshot.state, self._snapshot.unknown_id()
        attention = d.attention or [1] * len(d.ids)
        marks = zip(d.ids, d.inserted or [0] * len(d.ids), attention, strict=True)
        padding = attention.count(0)
        counts = {
            "tokens": len(self.ids),
            "characters": sum(map(len, self.texts)),
            "bytes": sum(len(text.encode()) for text in self.texts),
            "unknown": sum(id_ == unknown and seen and not put for id_, put, seen in marks),
            "dropped": sum(map(len, self.dropped)),
            "inserted": max(0, sum(d.inserted) - padding) if d.inserted else 0,
            "cut": len(d.cut),
            "padding": padding,
            "from_content": len(d.from_content),
            "invalid": sum(state.token(id_) is None for id_ in self.ids if self._decoded_from_ids),
        }
        if self._decoded_from_ids and "\ufffd" in self.text:  # Each stands for one stray byte.
            counts["bytes"] = sum(len(row(state, id_).data) for id_ in self.ids)
        return counts if self.trained is None else counts | {"trained": sum(self.trained)}

    @cached_property
    def _seen_ids(self) -> list[int]:
        d = self.details
        return [
            id_
            for at, id_ in enumerate(d.ids)
            if at not in d.cut and (not d.attention or d.attention[at])
        ]

    def _missing_eos(self, told_as: NoEos) -> list[str]:
        if self._no_eos == told_as and self._seen_ids:
            return sequence_ends.Ends(self._snapshot.state).no_eos_notes(self._seen_ids)
        return []

    @cached_property
    def remarks(self) -> list[str]:
        """Those of the `notes` that hold for most inputs, and so are only information."""
        return [*self._remarks, *self._missing_eos("remark")]

    @cached_property
    def notes(self) -> list[str]:
        """What a person checking these ids should know."""
        d, state, seen = self.details, self._snapshot.state, self._seen_ids
        notes = list(self._warnings)
        if not self._is_judged:
            notes += sequence_ends.Ends(state).second_bos_notes(seen)
        notes += self._missing_eos("warning")
        if d.from_content:
            notes.append(
                f"{count(len(d.from_content), 'control token')} came from a message's content, "
                "not from the template."
            )
        most = state.settings["model_max_length"]
        if most and len(self.ids) > most and not self._is_judged:
            notes.append(f"Longer than model_max_length, which is {most:,}.")
        return [*notes, *self.remarks]

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each of `ids`."""
        import pandas as pd

        kept = [token for token in self.tokens() if not token.cut]
        frame = pd.DataFrame(
            {
                "id": [token.row.id for token in kept],
                "token": [token.row.token for token in kept],
                "text": [token.row.text for token in kept],
                "kind": [token.row.kind for token in kept],
                "start": pd.array([t.span and t.span[0] for t in kept], "Int64"),
                "end": pd.array([t.span and t.span[1] for t in kept], "Int64"),
                "sequence": pd.array([token.sequence for token in kept], "Int64"),
                "type_id": [token.type_id for token in kept],
                "attention_mask": [token.attention for token in kept],
                "inserted": [token.inserted for token in kept],
            }
        )
        if self.details.trained is not None:
            frame["trained"] = [token.trained for token in kept]
        return frame

    def _outline(self) -> Outline:
        more = ", …" if len(self.ids) > _REPR_IDS else ""
        shown = ", ".join(map(str, self.ids[:_REPR_IDS]))
        return Outline(f"Trace: {count(len(self), 'token')} [{shown}{more}]", self.notes)

    def _html(self) -> Markup:
        shown = self.tokens(0, _HTML_TOKENS)
        hidden = len(self.details.ids) - len(shown)
        more = [f"… and {hidden:,} more"] if hidden else []
        return render(count(len(self), "token"), shown, [*more, *self.notes])


_HUES = (215, 145, 40, 330, 270)


def render(title: str, tokens: Sequence[TracedToken], remarks: Sequence[str]) -> Markup:
    return tag(
        "div",
        tag("b", title),
        tag("div", *map(_chip, tokens, range(len(tokens))), style=f"{MONO};margin:4px 0"),
        tag("div", lines(*remarks), style=MUTED),
    )


def _chip(token: TracedToken, at: int) -> Markup:
    style = f"background:hsl({_HUES[at % len(_HUES)]} 80% 55%/.22)"
    if token.row.kind in ("special", "hole"):
        style = "box-shadow:inset 0 0 0 1px #888"
    if token.cut or not token.attention or token.trained is False:
        style += ";opacity:.55"
    if token.trained:
        style += ";border-bottom:2px solid #16a34a"
    text = "no token" if token.row.kind == "hole" else visible(spelled(token.row.data, 200))
    return tag(
        "span",
        tag("bdi", text),
        tag("small", token.row.id, style=f"display:block;{MUTED}"),
        style=f"display:inline-block;padding:0 3px;margin:1px;border-radius:3px;{style}",
    )
