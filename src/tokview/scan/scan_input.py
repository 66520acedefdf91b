"""What `scan` was given, opened: one split's rows, and how to read them."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.data.columns import find_forms
from tokview.data.open_data import ReadOptions, choose_split, is_loader, is_trainer, open_data
from tokview.data.rows import ROWS_TO_CHOOSE_BY, Row, Rows, failing_as_unreadable
from tokview.data.streams import keep_rows
from tokview.data.unread_columns import UnreadColumns
from tokview.encoding.chat_encoder import ChatEncoder
from tokview.model.live.collators import build_loader, get_datasets, read_loader
from tokview.scan.batches import Batches
from tokview.scan.images import ImageCounter
from tokview.scan.layouts import LayoutChoice, choose_layout, find_usable_columns
from tokview.scan.model_needs import ModelNeeds
from tokview.scan.sequences import (
    Cutting,
    RowReader,
    are_slices,
    read_cutting,
    warn_of_dropped_rows,
)
from tokview.scan.text_rows import TextReader
from tokview.scan.tokenized_rows import BatchReader, TokenizedReader
from tokview.scan.turns import Turns

_PROMPT_BESIDE_MESSAGES = (
    "Beside a column 'prompt', SFTTrainer looks for 'completion' and raises KeyError. Remove that "
    "column before you train."
)


@dataclass(frozen=True)
class ScanArguments:
    """The arguments of `Workbench.scan`."""

    read: ReadOptions
    layout: str | None
    max_length: int | None
    assistant_only_loss: bool


@dataclass(frozen=True)
class ScanInput:
    """The rows of one split, with all that a scan needs to read them."""

    split: str
    #: The number of rows in each; None for a stream.
    splits: dict[str, int | None]
    rows: Rows
    reader: RowReader
    cutting: Cutting
    needs: ModelNeeds
    turns: Turns
    #: The rows are what the model gets. Otherwise a collator may still change them.
    is_collated: bool
    #: None for a trainer's or a loader's batches, which leave nothing to choose.
    choice: LayoutChoice | None = None
    usable_columns: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: None where ids are read: the texts that they came from may well lie beside them.
    unread: UnreadColumns | None = None
    #: That of the file or the folder.
    name: str | None = None
    #: False if the tokenizer has no chat template.
    can_chat: bool = True


def open_scan_input(
    encoder: ChatEncoder,
    tokenizer: Any,
    processor: Any,
    needs: ModelNeeds,
    data: Any,
    options: ScanArguments,
) -> ScanInput:
    """Opens the data, and tells from its first rows how to read it."""
    snapshot = encoder.snapshot
    snapshot.require("encode", InputError)
    turns = Turns(snapshot, encoder.templates.get("default"))
    images = ImageCounter(needs.placeholders.get("image"), _copy_processor(processor, snapshot))
    if is_trainer(data) or is_loader(data):
        return _open_batches(snapshot, tokenizer, data, options, needs, turns, images)
    opened = open_data(keep_rows(images.annotate(data), keeps_all=True), options.read)
    first = _read_first_rows(opened.rows(), opened.name)
    choice = choose_layout(
        snapshot.state, first, options.layout, options.read.columns, generates=needs.generates
    )
    reader: RowReader
    unread = None
    if choice.layout in ("tokenized", "seq2seq"):  # Their masks always apply.
        reader = TokenizedReader(snapshot, choice)
    else:
        reader = TextReader(
            encoder,
            choice,
            first,
            turns,
            replies_only=options.assistant_only_loss,
            is_arrow=opened.is_arrow,
        )
        unread = UnreadColumns(choice.columns)
        reader.wanted.update(unread.select_watched(find_forms(first)))
    warnings = opened.notes
    if opened.name and not options.read.split:
        warnings += opened.split_notes
    if choice.columns == ("messages",) and "prompt" in first[0]:
        warnings.append(_PROMPT_BESIDE_MESSAGES)
    return ScanInput(
        split=opened.split,
        splits=opened.count_rows(),
        rows=opened.rows(reader.wanted),
        reader=reader,
        cutting=Cutting(
            options.max_length, is_running_text=_is_running_text(snapshot, reader, first)
        ),
        needs=needs,
        turns=turns,
        is_collated=isinstance(data, Mapping) and getattr(data.get("labels"), "ndim", 0) == 2,
        choice=choice,
        usable_columns=find_usable_columns(first),
        warnings=warnings,
        unread=unread,
        name=opened.name,
        can_chat=bool(encoder.templates) or not snapshot.can("templates"),
    )


def _copy_processor(processor: Any, snapshot: Snapshot) -> Any:
    """Copies a processor of images with a twin, since a call rewrites a tokenizer's truncation."""
    if not hasattr(processor, "image_processor"):
        return None
    copied = copy.copy(processor)
    copied.tokenizer = snapshot.new_twin()
    return copied


def _read_first_rows(rows: Rows, name: str | None = None) -> list[Row]:
    first: list[Row] = []
    try:
        with failing_as_unreadable():
            first.extend(islice(rows.iterate(), ROWS_TO_CHOOSE_BY))
    except InputError:
        if not first:  # Otherwise the scan comes to it, and keeps what was before.
            raise
    if not first:
        raise InputError(f"{name or 'The data'} has no rows.")
    return first


def _open_batches(
    snapshot: Snapshot,
    tokenizer: Any,
    data: Any,
    options: ScanArguments,
    needs: ModelNeeds,
    turns: Turns,
    images: ImageCounter,
) -> ScanInput:
    """Opens the batches that a trainer or a DataLoader makes."""
    has_columns = options.read.columns is not None
    if options.layout or has_columns or options.max_length or options.assistant_only_loss:
        raise InputError(
            "A trainer or a DataLoader has made its batches already, so layout, columns, "
            "max_length and assistant_only_loss do not apply."
        )
    datasets = get_datasets(data) if is_trainer(data) else {"": data.dataset}
    split = choose_split(datasets, options.read.split)
    with failing_as(InputError, "The batches could not be set up"):
        loader = build_loader(data, split) if is_trainer(data) else read_loader(data)
        rows = Batches(loader, snapshot, tokenizer, images).rows()
    sizes = {name: _count_rows(dataset) for name, dataset in datasets.items()}
    sizes[split] = rows.length
    whose = "trainer" if is_trainer(data) else "loader"
    if rows.length == 0:
        raise InputError(
            " ".join(["The data has no rows.", *warn_of_dropped_rows(data, datasets[split])])
        )
    first = _read_first_rows(rows)
    config = getattr(getattr(data, "model", None), "config", None)
    is_seq2seq = getattr(config, "is_encoder_decoder", False) is True
    reader = BatchReader(
        snapshot, first, whose, keeps_padding=loader.is_in_order, is_seq2seq=is_seq2seq
    )
    cutting = read_cutting(data, split)
    if _is_running_text(snapshot, reader, first):
        cutting = cutting._replace(is_running_text=True)
    warnings = [
        *_compare_tokenizers(snapshot, getattr(data, "processing_class", None)),
        *warn_of_dropped_rows(data, datasets[split]),
    ]
    return ScanInput(
        split, sizes, rows, reader, cutting, needs, turns, is_collated=True, warnings=warnings
    )


def _count_rows(dataset: Any) -> int | None:
    return len(dataset) if hasattr(dataset, "__len__") else None


def _is_running_text(snapshot: Snapshot, reader: RowReader, first: list[Row]) -> bool:
    """Tells whether the first rows are ids that were sliced from one long text."""
    if not isinstance(reader, TokenizedReader) or reader.parts:
        return False
    try:
        examples = [parts[0] for parts in reader.read_examples(first)]
    except InputError:  # The scan will count that row.
        return False
    return are_slices(examples, snapshot.state.role_id("eos_token"))


def _compare_tokenizers(snapshot: Snapshot, holder: Any) -> Iterator[str]:
    """Yields a warning if a few samples show that the trainer's tokenizer is another one."""
    theirs = getattr(holder, "tokenizer", holder)
    if not hasattr(theirs, "convert_ids_to_tokens"):
        return
    state = snapshot.state
    ids = [id_ for id_ in (state.span // 3, state.span - 1) if state.token(id_) is not None]
    tokens = list(map(state.token, ids))
    with failing_as(InputError, "The trainer's tokenizer could not be read"):
        has_same_tokens = len(theirs) >= state.size and theirs.convert_ids_to_tokens(ids) == tokens
    if not has_same_tokens or str(theirs.eos_token or "") != state.roles.get("eos_token", ""):
        yield "The trainer has another tokenizer than this one, so tokens and faults may be wrong."
