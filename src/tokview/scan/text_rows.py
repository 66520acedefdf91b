"""Reads rows of text or of messages, as TRL's trainers do by default."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import DataLayout
from tokview.core.errors import InputError, LayoutError
from tokview.core.limits import check_text
from tokview.core.phrases import quote, quoted
from tokview.core.text_diff import shared_length
from tokview.core.vocabulary import BYTE_SYMBOLS
from tokview.data import chat_rows
from tokview.data.rows import Record, is_missing, value_in
from tokview.encoding.chat_encoder import Chat, ChatEncoder, Rendered
from tokview.encoding.chat_omissions import losses
from tokview.encoding.chat_trace import trace_chat
from tokview.encoding.round_trip import dropped_positions
from tokview.encoding.text_trace import encode_text
from tokview.encoding.trace import Trace
from tokview.scan.layouts import Choice, usable_columns
from tokview.scan.sequences import Example
from tokview.templates.sample_chats import marks_assistant

_HOW: dict[DataLayout, str] = {
    "text": "Read as SFTTrainer does: eos is appended, and every token is trained.",
    "plain": "Read as the tokenizer alone encodes it, with nothing appended.",
    "messages": "Read as SFTTrainer does: through the chat template, with {loss}.",
    "prompt_completion": "Read as SFTTrainer does: joined, with the loss on the completion alone.",
    "preference": "Read as DPOTrainer does: each answer is joined to the prompt, and has the loss.",
    "pair": "Read as the tokenizer encodes a pair of texts.",
}
_UNCERTAIN = "Only a trainer's own batches are certain."
_SHAREGPT = (
    "ShareGPT's speakers are read as user and assistant. SFTTrainer keeps 'human' and 'gpt' as "
    "the roles, so convert the rows before you train."
)
_NOT_TRLS = "TRL takes the prompt from a column named 'prompt', so make one before you train."
_EOS_ELSEWHERE = "SFTTrainer appends eos to the column 'text' and not the completion, so remove it."
_NOT_PREFIX = (
    "The prompt alone ends in other tokens than it does before its answer. The loss starts where "
    "they part."
)


class _Inputs(NamedTuple):
    """Texts, pairs of them or chats."""

    #: One a part.
    wholes: list[Any]
    #: What the loss skips at the start of each, if anything.
    prompt: Any
    is_empty: list[bool]


class TextReader:
    def __init__(
        self, encoder: ChatEncoder, choice: Choice, first: Sequence[Record], *, replies_only: bool
    ) -> None:
        self._encoder, self._snapshot, self._choice = encoder, encoder.snapshot, choice
        self._replies_only, self._lost = replies_only, LostCharacters(encoder.snapshot)
        self._eos = self._snapshot.state.roles.get("eos_token", "")
        self._has_prompt = choice.layout in ("prompt_completion", "preference")
        if replies_only:
            self._check_can_mask(usable_columns(first))
        self.reading = str(choice)
        self.parts: tuple[str, ...] = (
            ("chosen", "rejected") if choice.layout == "preference" else ()
        )
        self.wanted = {*choice.columns, *(chat_rows.OPTION_COLUMNS if choice.is_chat else ())}
        if choice.is_chat and encoder.processor is not None:
            self.wanted.update(chat_rows.IMAGE_COLUMNS)
        loss = "the loss on its assistant mask" if replies_only else "every token trained"
        self.remarks = [f"{_HOW[choice.layout].format(loss=loss)} {_UNCERTAIN}"]
        if not choice.is_chat and self._ends_elsewhere(first[0]):
            self.wanted.add("text")
            self.remarks.append(_EOS_ELSEWHERE)
        if chat_rows.first_turn(first[0], choice.columns[0]):
            self.remarks.append(_SHAREGPT)
        elif self._has_prompt and choice.columns[0] not in ("prompt", "chosen"):
            self.remarks.append(_NOT_TRLS)

    def _check_can_mask(self, usable: list[str]) -> None:
        if not self._choice.is_chat or self._choice.layout == "preference":
            raise LayoutError(
                "A loss on replies alone is for messages, or a prompt and completion of them.",
                usable,
            )
        has_mask = any(map(marks_assistant, self._encoder.templates.values()))
        if not (has_mask and self._snapshot.can("offsets")):
            raise LayoutError(
                "The template has no {% generation %} block, so nothing marks the replies. TRL "
                "swaps in its own template for the families that it knows: look at the trainer.",
                usable,
            )

    def _inputs(self, record: Record) -> _Inputs:
        layout, columns = self._choice.layout, self._choice.columns
        if self._choice.is_chat:
            return self._chats(record)
        values = [self._text(record, column) for column in columns]
        if layout == "pair":
            return _Inputs([tuple(values)], None, [not "".join(values).strip()])
        asked, answers = values[: -self._choice.answers], values[-self._choice.answers :]
        prompt = "\n\n".join(filter(None, asked))
        if layout == "preference" and not asked:
            prompt, *answers = _without_shared_start(*answers)
        eos = "" if layout == "plain" or self._ends_elsewhere(record) else self._eos
        wholes = [prompt + answer + ("" if answer.endswith(eos) else eos) for answer in answers]
        is_empty = [not answer or answer.isspace() for answer in answers]
        return _Inputs(wholes, prompt if self._has_prompt else None, is_empty)

    def _text(self, record: Record, column: str) -> str:
        if column == self._choice.optional_input and is_missing(record.get(column)):
            return ""  # As pandas reads an empty cell.
        text: str = value_in(record, column)
        check_text(f"The column {quote(column)}", text)
        return text

    def _ends_elsewhere(self, record: Record) -> bool:
        """SFTTrainer appends eos to a row's `text` if it can, even when it trains on the rest."""
        text = record.get("text") if self._choice.columns == ("prompt", "completion") else None
        return isinstance(text, str) and not text.endswith(self._eos)

    def _chats(self, record: Record) -> _Inputs:
        layout, columns = self._choice.layout, self._choice.columns
        prompt, answers = chat_rows.split_chat(record, columns, self._choice.answers)
        if layout == "messages":
            prompt, answers = [], [prompt + answers[0]]
        elif len(columns) == self._choice.answers:
            prompt, *answers = _without_shared_start(*answers)
        options = chat_rows.options_in(record, columns[0])

        def chat(messages: list[Any], **more: bool) -> Chat:
            if not messages:
                raise InputError("This row has no messages, or none before its answers part.")
            if self._encoder.processor is not None:
                messages = chat_rows.for_a_processor(messages, record)
            return self._encoder.chat(messages, {**options, **more})

        return _Inputs(
            [chat(prompt + answer) for answer in answers],
            chat(prompt, add_generation_prompt=True) if self._has_prompt else None,
            [not chat_rows.has_reply(answer) for answer in answers],
        )

    def _encoded(self, inputs: Sequence[Any], *, with_masks: bool = False) -> list[Rendered]:
        if self._choice.is_chat:
            return self._encoder.encode_many(inputs, with_masks=with_masks)
        if self._choice.layout == "pair":
            ids = calls.encode_many(self._snapshot, *zip(*inputs, strict=True))
            return list(map(Rendered, map(" ".join, inputs), ids))
        return list(map(Rendered, inputs, calls.encode_many(self._snapshot, inputs)))

    def examples(self, records: Sequence[Record]) -> list[list[Example]]:
        rows = list(map(self._inputs, records))
        wholes = [whole for row in rows for whole in row.wholes]
        encoded = self._encoded(wholes, with_masks=self._replies_only)
        prompts = self._encoded([row.prompt for row in rows]) if self._has_prompt else None
        rest = zip(encoded, self._lost.each([one.text for one in encoded]), strict=True)
        return [
            list(self._parts(row, [next(rest) for _ in row.wholes], prompts and prompts[at].ids))
            for at, row in enumerate(rows)
        ]

    def _parts(
        self, row: _Inputs, encoded: list[tuple[Rendered, str]], prompt: Any
    ) -> Iterator[Example]:
        start = min(shared_length(prompt, one.ids) for one, _ in encoded) if prompt else 0
        for whole, is_empty, (one, lost) in zip(row.wholes, row.is_empty, encoded, strict=True):
            example = Example(one.ids, self._trained(one, start))
            if prompt and start < len(prompt):
                example.remarks = [_NOT_PREFIX]
            if is_empty:
                what = "reply" if self._choice.is_chat else "answer" if self._has_prompt else "text"
                example.found["nothing_to_train"] = [f"Nothing to train on: there is no {what}."]
            if lost:
                example.found["characters_lost"] = [f"No token has {quoted(lost)}."]
            if self._choice.is_chat:
                dropped, remarks = losses(self._encoder, whole, one.text)
                example.remarks = [*example.remarks, *remarks]
                if dropped:
                    example.found["dropped_content"] = dropped
            yield example

    def _trained(self, one: Rendered, start: int) -> list[int] | None:
        if self._choice.layout in ("plain", "pair"):
            return None
        size = len(one.ids)
        mask = (one.mask or [0] * size) if self._replies_only else [1] * size
        return [0] * start + mask[start:] if start else mask

    def trace(self, record: Record, part: int, example: Example) -> Trace:
        whole = self._inputs(record).wholes[part]
        if self._choice.is_chat:
            return trace_chat(self._encoder, whole)
        return encode_text(self._snapshot, *(whole if type(whole) is tuple else [whole]))


def _without_shared_start(chosen: Any, rejected: Any) -> list[Any]:
    """The prompt, and the two answers. As in TRL, a space before the answers belongs to them."""
    size = shared_length(chosen, rejected)
    if size and (size == min(len(chosen), len(rejected)) or chosen[size - 1] == " "):
        size -= 1
    return [chosen[:size], chosen[size:], rejected[size:]]


class LostCharacters:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, state = snapshot, snapshot.state
        #: By code point.
        self._is_seen = np.zeros(sys.maxunicode + 1, bool)
        #: Those that get no token when they stand alone.
        self._suspects: set[str] = set()
        pipeline = state.pipeline
        has_all_bytes = state.spelling.byte_alphabet == "mapped" and all(
            state.id_of(BYTE_SYMBOLS[byte]) is not None for byte in range(256)
        )
        self._can_lose = pipeline is not None and bool(pipeline.normalizer or not has_all_bytes)

    def each(self, texts: Sequence[str]) -> Iterator[str]:
        """The characters that each text loses, whitespace aside."""
        if self._can_lose:
            codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
            new = np.unique(codes[~self._is_seen[codes]])
            self._suspects.update(char for char in map(chr, new) if self._lost_from(char))
            self._is_seen[new] = True
        suspects = self._suspects
        for text in texts:
            yield self._lost_from(text) if suspects and not suspects.isdisjoint(text) else ""

    def _lost_from(self, text: str) -> str:
        encoded = calls.encode(self._snapshot, text, add_special_tokens=False)
        lost = dropped_positions(self._snapshot, text, encoded.offsets or ())
        return "".join(dict.fromkeys(text[at] for at in lost))
