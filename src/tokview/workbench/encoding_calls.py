"""The calls that encode and decode: a text, a chat, ids or a whole dataset."""

from collections.abc import Sequence
from typing import Any, Literal

from tokview.core.choices import DataLayout
from tokview.core.limits import check_count, check_text
from tokview.core.progress import Progress
from tokview.data.columns import Columns
from tokview.data.open_data import ReadOptions
from tokview.edits.validation import check_bool
from tokview.encoding.chat_encoder import choose_template_name
from tokview.encoding.chat_trace import encode_chat
from tokview.encoding.decode_ids import decode_sequences, take_only_sequence
from tokview.encoding.explain import Explanation, explain, explain_in_context
from tokview.encoding.stage_settings import StageEffect, preview_stage_settings
from tokview.encoding.stages import Stages, describe_pipeline
from tokview.encoding.text_trace import encode_text
from tokview.encoding.trace import Trace
from tokview.scan.dataset_report import DatasetReport
from tokview.scan.scan_input import ScanArguments
from tokview.session.tokenizer_queries import can_encode_chats, make_chat_encoder, start_scan
from tokview.workbench.workbench_base import WorkbenchBase


class EncodingCalls(WorkbenchBase):
    def encode(
        self,
        text: str,
        pair: str | None = None,
        *,
        add_special_tokens: bool = True,
        max_length: int | None = None,
        truncation: bool | None = None,
        padding: bool | Literal["max_length", "longest", "do_not_pad"] = False,
    ) -> Trace:
        """Encodes a text to the same ids as `tok(text, pair)`, without changing the tokenizer.

        Args:
            text: Up to 2 MB.
            pair: The second text of a pair.
            add_special_tokens: Whether BOS, EOS and the like go around it.
            max_length: The length to cut or pad to. By default it is `model_max_length`.
            truncation: Cuts to `max_length`. A `max_length` without padding implies it.
            padding: "max_length" pads to that length.

        Returns:
            A `Trace` with the `ids`, and each token's text, span and masks. It displays itself.

        Raises:
            InputError: The text cannot be encoded, or padding has no pad token or no length.

        Example:
            >>> bench.encode("Hello").ids == tok("Hello").input_ids
            True
        """
        return encode_text(
            self._session.read("keystroke"),
            text,
            pair,
            add_special_tokens=add_special_tokens,
            max_length=max_length,
            truncation=truncation,
            padding=padding,
            no_eos=None if pair is None else "remark",
        )

    def encode_chat(
        self,
        messages: Any,
        *,
        add_generation_prompt: bool = False,
        tools: Sequence[Any] | None = None,
        chat_template: str | None = None,
        **options: Any,
    ) -> Trace:
        """Encodes a chat to the same ids as `apply_chat_template`.

        A workbench of a processor uses the processor's template, and expands its placeholders.

        Args:
            messages: A list of dicts with "role" and "content", or ShareGPT turns. It may be
                a text: their JSON, or what Python prints for them.
            add_generation_prompt: Ends with the start of the assistant's turn.
            tools: JSON schemas or functions.
            chat_template: The name of one of the tokenizer's templates, or the text of another.
            **options: Go to `apply_chat_template`, and from there to the template.

        Returns:
            A `Trace`. Its `text` is the rendered chat, and `assistant_mask` marks the replies.
            Its `notes` say what the template drops or mangles.

        Raises:
            InputError: A message lacks its role, or the chat is past a limit.
            TemplateError: There is no template, or it fails or runs too long.

        Example:
            >>> "Hi" in bench.encode_chat([{"role": "user", "content": "Hi"}]).text
            True
        """
        if tools is not None:
            options["tools"] = tools
        if chat_template is not None:
            options["chat_template"] = chat_template
        options["add_generation_prompt"] = add_generation_prompt
        return encode_chat(make_chat_encoder(self._session, "keystroke"), messages, **options)

    @property
    def can_chat(self) -> bool:
        """Whether there is a template, its own or a processor's, or code in place of one."""
        return can_encode_chats(self._session)

    def template_name(self, *, with_tools: bool = False) -> str:
        """Tells which of `templates` a chat gets when it names none.

        Args:
            with_tools: Whether the chat comes with tools.

        Returns:
            "tool_use" where that applies, else "default", even if there is no such template.

        Example:
            >>> bench.template_name()
            'default'
        """
        return choose_template_name(self.templates, with_tools=with_tools)

    def decode(self, ids: Any) -> Trace:
        """Shows what ids stand for, and marks those that have no token, such as -100.

        Args:
            ids: One sequence, as a list, a tensor, an array or the printed form of one.

        Returns:
            A `Trace`. Its `text` is the decoded text.

        Raises:
            InputError: They are not ids, or are a batch of several sequences.

        Example:
            >>> bench.decode("tensor([990, 991])").text
            '<|bos|><|eos|>'
        """
        return take_only_sequence(self.decode_batch(ids))

    def decode_batch(self, ids: Any) -> list[Trace]:
        """Decodes each sequence of a batch, as `decode` does.

        Args:
            ids: Sequences of ids, or a dict or `BatchEncoding`, or the printed form of either. The
                `labels` and `attention_mask` of a dict mark its `input_ids`.

        Returns:
            A `Trace` for each sequence.

        Raises:
            InputError: They are not ids.

        Example:
            >>> [trace.text for trace in bench.decode_batch("labels: tensor([[990], [991]])")]
            ['<|bos|>', '<|eos|>']
        """
        return decode_sequences(self._session.read("keystroke"), ids)

    def explain(self, word: str, *, span: tuple[int, int] | None = None) -> Explanation:
        """Shows why a word is split as it is.

        Args:
            word: Up to 1,000 characters. A leading space matters. With `span`, the whole text.
            span: The start and end of the part to explain. It is explained as it is split in that
                text, which may differ from how it is split alone.

        Returns:
            An `Explanation`: the normalizer's output, the pre-tokenizer's pieces and, for BPE,
            each merge.

        Raises:
            InputError: The word is too long, or the tokenizer is pure Python.

        Example:
            >>> [piece.text for piece in bench.explain("Hello world").pieces]
            ['Hello', 'Ġworld']
        """
        snapshot = self._session.read("keystroke")
        return explain(snapshot, word) if span is None else explain_in_context(snapshot, word, span)

    def pipeline(self, text: str | None = None) -> Stages:
        """Describes each stage from normalizer to decoder, in plain words.

        Args:
            text: Up to 1,000 characters. Each stage then has the text as it leaves that stage.

        Returns:
            `Stages`. Each of its `stages` has `name`, `steps` and `output`, and `in_file` where
            tokenizer.json has another stage. Its `settings` are those of `configure`.

        Raises:
            InputError: The text is too long, or there is only a config.

        Example:
            >>> bench.pipeline("Hello world").stages[1].output
            ['Hello', 'Ġworld']
        """
        return describe_pipeline(self._session.read("keystroke"), text)

    def preview_pipeline(self, text: str | None = None, **settings: Any) -> StageEffect:
        """Shows what settings of the pipeline would do to a text, and changes nothing.

        Args:
            text: By default, a sample that shows those settings.
            **settings: `lowercase`, `strip_accents`, `unicode_form`, `split_digits` or
                `add_prefix_space`, as for `configure`.

        Returns:
            A `StageEffect`, with the tokens `before` and `after`, and a `warning` if text would
            become unknown.

        Raises:
            InputError: A setting or its value is not valid.
            EditError: The setting does not apply to this tokenizer.

        Example:
            >>> bench.preview_pipeline("Hello", add_prefix_space=True).after[0][0]
            'Ġ'
        """
        if text is not None:
            check_text("The text", text)
        return preview_stage_settings(self._session.read("keystroke"), settings, text)

    def scan(
        self,
        data: Any,
        *,
        layout: DataLayout | None = None,
        columns: Columns = None,
        max_length: int | None = None,
        assistant_only_loss: bool = False,
        split: str | None = None,
        encoding: str | None = None,
        sample: int | None = None,
        seconds: float | None = None,
        progress: Progress | None = None,
    ) -> DatasetReport:
        """Shows what a trainer trains on, and counts the lengths and the faults of the rows.

        A trainer's or a `DataLoader`'s rows are those of its collator. Other rows are read as
        TRL's trainers read them by default. The trainer and all random seeds stay as they were.

        Args:
            data: A trainer, a `DataLoader` or one batch. Or whatever `read_corpus` takes: files,
                a dataset, a DataFrame, a list or a generator.
            layout: "text", "plain", "messages", "prompt_completion", "preference", "tokenized",
                "seq2seq" or "pair". By default the columns tell.
            columns: Those that the layout reads, in its order. They are needed only where the
                names do not tell.
            max_length: Where the trainer will cut each row. Without it no row is cut, and
                `answer_cut` is judged by `model_max_length`.
            assistant_only_loss: Trains only the template's assistant mask, as in `SFTConfig`.
            split: Which split to read. By default it is "train", or else the first.
            encoding: That of files which are not Unicode, such as "cp1251".
            sample: Reads only this many rows, chosen at random but the same each time.
            seconds: Returns after about this long; `report.advance()` goes on. With 0, no row is
                scanned yet.
            progress: A function of (stage, done, total), in place of the progress bar.

        Returns:
            A `DatasetReport`. `report.row(i)` is the `Trace` of one row.

        Raises:
            LayoutError: The columns do not tell the layout, or the arguments do not fit it.
            InputError: The data or another argument cannot be used.
            TemplateError: The chat template runs too long.

        Example:
            >>> report = bench.scan([{"text": "Hello"}, {"text": "<|bos|>Hello"}])
            >>> report.rows["double_bos"]
            [1]
            >>> report.row(1).ids[:2]
            [990, 990]
        """
        if sample is not None:
            sample = check_count("sample", sample)
        if max_length is not None:
            max_length = check_count("max_length", max_length)
        check_bool("assistant_only_loss", assistant_only_loss)
        options = ReadOptions(columns, split, encoding)
        asked = ScanArguments(options, layout, max_length, assistant_only_loss)
        report = start_scan(self._session, data, asked, sample)
        report.advance(seconds, progress=progress)
        return report
