"""Reads rows of text or of messages, as TRL's trainers do by default."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import DataLayout
from tokview.core.errors import InputError, LayoutError
from tokview.core.limits import check_text
from tokview.core.phrases import quote, quote_all
from tokview.core.row_values import is_missing
from tokview.core.text_diff import count_shared_start
from tokview.core.vocabulary import BYTE_SYMBOLS
from tokview.data import chat_rows
from tokview.data.rows import Row, require_value
from tokview.encoding.chat_encoder import Chat, ChatEncoder, RenderedChat
from tokview.encoding.chat_omissions import find_omissions
from tokview.encoding.chat_trace import trace_chat
from tokview.encoding.round_trip import find_dropped_positions
from tokview.encoding.text_trace import encode_text
from tokview.encoding.trace import Trace
from tokview.scan.filled_nulls import describe_nulls, look_filled
from tokview.scan.layouts import LayoutChoice, find_usable_columns
from tokview.scan.sequences import Example
from tokview.scan.turns import Turns
from tokview.templates.sample_chats import has_generation_block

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
_NEWER_TRL = (
    "From 1.21 on, TRL adds no BOS to a text that starts with one. Earlier releases do, and so "
    "does a plain call of the tokenizer."
)
_NOT_PREFIX = (
    "The prompt alone ends in other tokens than it does before its answer. The loss starts where "
    "they part."
)


class _Inputs(NamedTuple):
    """What is encoded of one row: texts, pairs of them or chats."""

    #: One a part.
    wholes: list[Any]
    #: What the loss skips at the start of each, if anything.
    prompt: Any
    #: For each part, whether it has no answer.
    is_empty: list[bool]


class TextReader:
    """Encodes rows of text or of messages into examples."""

    def __init__(
        self,
        encoder: ChatEncoder,
        choice: LayoutChoice,
        first: Sequence[Row],
        turns: Turns,
        *,
        replies_only: bool,
        is_arrow: bool,
    ) -> None:
        self._encoder = encoder
        self._snapshot = encoder.snapshot
        self._choice = choice
        self._replies_only = replies_only
        self._turns = turns
        self._may_be_filled = choice.is_chat and (is_arrow or look_filled(first, choice.columns))
        self._dropped_characters = DroppedCharacters(encoder.snapshot)
        self._eos = self._snapshot.state.roles.get("eos_token", "")
        state = self._snapshot.state
        is_for_trl = choice.layout not in ("plain", "pair")
        self._second_bos = state.roles["bos_token"] if is_for_trl and state.adds_bos else ""
        if replies_only:
            self._check_can_mask(find_usable_columns(first))
        self.description = str(choice)
        self.parts: tuple[str, ...] = (
            ("chosen", "rejected") if choice.layout == "preference" else ()
        )
        self.wanted = set(choice.columns)
        if choice.is_chat:
            self.wanted.update(chat_rows.OPTION_COLUMNS)
            if encoder.processor is not None:
                self.wanted.update(chat_rows.IMAGE_COLUMNS)
        loss = "the loss on its assistant mask" if replies_only else "every token trained"
        self.remarks = [f"{_HOW[choice.layout].format(loss=loss)} {_UNCERTAIN}"]
        if not choice.is_chat and self._ends_elsewhere(first[0]):
            self.wanted.add("text")
            self.remarks.append(_EOS_ELSEWHERE)
        if chat_rows.find_first_turn(first[0], choice.columns[0]):
            self.remarks.append(_SHAREGPT)
        elif choice.has_prompt and choice.columns[0] not in ("prompt", "chosen"):
            self.remarks.append(_NOT_TRLS)

    def _check_can_mask(self, usable: list[str]) -> None:
        """Refuses a loss on replies alone where nothing marks the replies."""
        if not self._choice.is_chat or self._choice.layout == "preference":
            raise LayoutError(
                "A loss on replies alone is for messages, or a prompt and completion of them.",
                usable,
            )
        has_mask = any(map(has_generation_block, self._encoder.templates.values()))
        if not (has_mask and self._snapshot.can("offsets")):
            raise LayoutError(
                "The template has no {% generation %} block, so nothing marks the replies. TRL "
                "swaps in its own template for the families that it knows: look at the trainer.",
                usable,
            )

    def _read_inputs(self, row: Row) -> _Inputs:
        choice = self._choice
        if choice.is_chat:
            return self._read_chats(row)
        texts = [self._read_text(row, column) for column in choice.columns]
        if choice.layout == "pair":
            return _Inputs([tuple(texts)], None, [not "".join(texts).strip()])
        prompt_texts = texts[: -choice.answers]
        answers = texts[-choice.answers :]
        prompt = "\n\n".join(text for text in prompt_texts if text)
        if choice.layout == "preference" and not prompt_texts:
            prompt, *answers = _split_off_prompt(*answers)
        eos = "" if choice.layout == "plain" or self._ends_elsewhere(row) else self._eos
        wholes = [prompt + answer.removesuffix(eos) + eos for answer in answers]
        is_empty = [not answer or answer.isspace() for answer in answers]
        return _Inputs(wholes, prompt if choice.has_prompt else None, is_empty)

    def _read_text(self, row: Row, column: str) -> str:
        if column == self._choice.optional_input and is_missing(row.get(column)):
            return ""  # As pandas reads an empty cell.
        text: str = require_value(row, column)
        check_text(f"The column {quote(column)}", text)
        return text

    def _ends_elsewhere(self, row: Row) -> bool:
        """Tells whether SFTTrainer puts eos after the row's `text`, though it trains the rest."""
        text = row.get("text") if self._choice.columns == ("prompt", "completion") else None
        return isinstance(text, str) and not text.endswith(self._eos)

    def _read_chats(self, row: Row) -> _Inputs:
        columns = self._choice.columns
        prompt, answers = chat_rows.split_chat(row, columns, self._choice.answers)
        if self._choice.layout == "messages":
            answers = [prompt + answers[0]]
            prompt = []
        elif len(columns) == self._choice.answers:
            prompt, *answers = _split_off_prompt(*answers)
        options = chat_rows.read_options(row, columns[0])

        def make_chat(messages: list[Any], **more: bool) -> Chat:
            if not messages:
                raise InputError("This row has no messages, or none before its answers part.")
            if self._encoder.processor is not None:
                messages = chat_rows.to_processor_messages(messages, row)
            return self._encoder.chat(messages, {**options, **more})

        return _Inputs(
            [make_chat(prompt + answer) for answer in answers],
            make_chat(prompt, add_generation_prompt=True) if self._choice.has_prompt else None,
            [not chat_rows.has_reply(answer) for answer in answers],
        )

    def _encode(self, inputs: Sequence[Any], *, with_masks: bool = False) -> list[RenderedChat]:
        if self._choice.is_chat:
            return self._encoder.encode_many(inputs, with_masks=with_masks)
        if self._choice.layout == "pair":
            ids = calls.encode_many(self._snapshot, *zip(*inputs, strict=True))
            return list(map(RenderedChat, map(" ".join, inputs), ids))
        return list(map(RenderedChat, inputs, calls.encode_many(self._snapshot, inputs)))

    def read_examples(self, rows: Sequence[Row]) -> list[list[Example]]:
        inputs_by_row = list(map(self._read_inputs, rows))
        # The parts of all rows are encoded in one call, and then dealt back to their rows.
        wholes = list(chain.from_iterable(inputs.wholes for inputs in inputs_by_row))
        encoded = self._encode(wholes, with_masks=self._replies_only)
        prompt_ids = self._encode_prompts(inputs_by_row)
        dropped = self._dropped_characters.find_each([rendered.text for rendered in encoded])
        remaining = zip(encoded, dropped, strict=True)
        examples = []
        for inputs, prompt in zip(inputs_by_row, prompt_ids, strict=True):
            parts = list(islice(remaining, len(inputs.wholes)))
            examples.append(list(self._make_examples(inputs, parts, prompt)))
        return examples

    def _encode_prompts(self, inputs_by_row: list[_Inputs]) -> list[list[int]]:
        """Gives the ids of each row's prompt, which are none in a layout without one."""
        if not self._choice.has_prompt:
            return [[] for _ in inputs_by_row]
        prompts = self._encode([inputs.prompt for inputs in inputs_by_row])
        return [prompt.ids for prompt in prompts]

    def _make_examples(
        self, inputs: _Inputs, parts: list[tuple[RenderedChat, str]], prompt: list[int]
    ) -> Iterator[Example]:
        """Yields a row's examples. `parts` has each one's encoding and dropped characters."""
        loss_start = 0
        if prompt:
            loss_start = min(count_shared_start(prompt, rendered.ids) for rendered, _ in parts)
        for index, (rendered, dropped) in enumerate(parts):
            example = Example(rendered.ids, self._make_loss_mask(rendered, loss_start))
            if loss_start < len(prompt):
                example.remarks = [_NOT_PREFIX]
            if inputs.is_empty[index]:
                note = f"Nothing to train on: there is no {self._name_answer()}."
                example.faults["nothing_to_train"] = [note]
            if dropped:
                example.faults["characters_lost"] = [f"No token has {quote_all(dropped)}."]
            if self._choice.is_chat:
                self._check_chat(example, inputs, inputs.wholes[index], rendered.text)
            else:
                example.faults.update(self._turns.check_text(rendered.text.removesuffix(self._eos)))
                if self._second_bos and rendered.text.startswith(self._second_bos):
                    example.remarks = [*example.remarks, _NEWER_TRL]
            yield example

    def _check_chat(self, example: Example, inputs: _Inputs, chat: Chat, text: str) -> None:
        """Adds the faults that show in a chat's messages, and no longer in its ids."""
        answer_start = len(inputs.prompt.messages) if inputs.prompt else 0
        example.faults.update(self._turns.check_messages(chat.messages, answer_start))
        omissions, remarks = find_omissions(self._encoder, chat, text)
        example.remarks = [*example.remarks, *remarks]
        if omissions:
            example.faults["dropped_content"] = omissions
        if self._may_be_filled and (notes := describe_nulls(chat)):
            example.faults["filled_nulls"] = notes

    def _name_answer(self) -> str:
        if self._choice.is_chat:
            return "reply"
        return "answer" if self._choice.has_prompt else "text"

    def _make_loss_mask(self, rendered: RenderedChat, start: int) -> list[int] | None:
        """Marks the tokens from `start` on that the loss sees. Gives None if no trainer says."""
        if self._choice.layout in ("plain", "pair"):
            return None
        size = len(rendered.ids)
        mask = [1] * size
        if self._replies_only:
            mask = rendered.mask or [0] * size
        return [0] * start + mask[start:] if start else mask

    def trace(self, row: Row, part: int, example: Example) -> Trace:
        whole = self._read_inputs(row).wholes[part]
        if self._choice.is_chat:
            return trace_chat(self._encoder, whole)
        if self._choice.layout == "pair":
            return encode_text(self._snapshot, *whole)
        return encode_text(self._snapshot, whole)


def _split_off_prompt(chosen: Any, rejected: Any) -> list[Any]:
    """Gives the start that two answers share, and then the rest of each.

    As in TRL, a space before the answers belongs to them, and neither is left empty.
    """
    size = count_shared_start(chosen, rejected)
    if size and (size == min(len(chosen), len(rejected)) or chosen[size - 1] == " "):
        size -= 1
    return [chosen[:size], chosen[size:], rejected[size:]]


class DroppedCharacters:
    """Finds the characters that get no token. Only a text with a suspect one is encoded again."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        #: By code point.
        self._is_seen = np.zeros(sys.maxunicode + 1, bool)
        #: Those that get no token when they stand alone.
        self._suspects: set[str] = set()
        state = snapshot.state
        pipeline = state.pipeline
        has_all_bytes = state.spelling.byte_alphabet == "mapped" and all(
            state.id_of(BYTE_SYMBOLS[byte]) is not None for byte in range(256)
        )
        self._can_drop = pipeline is not None and bool(pipeline.normalizer or not has_all_bytes)

    def find_each(self, texts: Sequence[str]) -> Iterator[str]:
        """Yields the characters that are dropped from each text, whitespace aside."""
        if self._can_drop:
            codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
            new = np.unique(codes[~self._is_seen[codes]])
            self._suspects.update(char for char in map(chr, new) if self._find(char))
            self._is_seen[new] = True
        suspects = self._suspects
        for text in texts:
            yield self._find(text) if suspects and not suspects.isdisjoint(text) else ""

    def _find(self, text: str) -> str:
        encoded = calls.encode(self._snapshot, text, add_special_tokens=False)
        positions = find_dropped_positions(self._snapshot, text, encoded.offsets or ())
        return "".join(dict.fromkeys(text[position] for position in positions))
