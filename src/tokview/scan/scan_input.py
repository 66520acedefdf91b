"""What `scan` was given, opened: one split's rows, and how to read them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.data.columns import find_forms
from tokview.data.open_data import ReadOptions, choose_split, is_loader, is_trainer, open_data
from tokview.data.rows import ROWS_TO_CHOOSE_BY, Record, Rows, reading
from tokview.data.streams import keep_rows
from tokview.data.unread_columns import UnreadColumns
from tokview.encoding.chat_encoder import ChatEncoder
from tokview.model.live.collators import datasets_of, loader_of, parts_of
from tokview.scan.batches import Batches
from tokview.scan.layouts import Choice, choose, usable_columns
from tokview.scan.sequences import Cutting, Reader, are_slices, cutting_of, dropped_rows
from tokview.scan.text_rows import TextReader
from tokview.scan.tokenized_rows import BatchReader, TokenizedReader


@dataclass(frozen=True)
class Asked:
    """The arguments of `Workbench.scan`."""

    read: ReadOptions
    layout: str | None
    max_length: int | None
    assistant_only_loss: bool


@dataclass(frozen=True)
class Source:
    split: str
    #: The number of rows in each; None for a stream.
    splits: dict[str, int | None]
    rows: Rows
    reader: Reader
    cutting: Cutting
    #: None for a trainer's or a loader's batches, which leave nothing to choose.
    choice: Choice | None = None
    usable: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: None where ids are read, beside which the texts that they came from may well stay.
    unread: UnreadColumns | None = None
    #: That of the file or the folder.
    name: str | None = None


def open_source(encoder: ChatEncoder, tokenizer: Any, data: Any, asked: Asked) -> Source:
    snapshot = encoder.snapshot
    snapshot.require("encode", InputError)
    if is_trainer(data) or is_loader(data):
        return _open_batches(snapshot, tokenizer, data, asked)
    opened = open_data(keep_rows(data, keeps_all=True), asked.read)
    first = _first_rows(opened.rows(), opened.name)
    choice = choose(snapshot.state, first, asked.layout, asked.read.columns)
    reader: Reader
    unread = None
    if choice.layout in ("tokenized", "seq2seq"):  # Their masks always apply.
        reader = TokenizedReader(snapshot, choice)
    else:
        reader = TextReader(encoder, choice, first, replies_only=asked.assistant_only_loss)
        unread = UnreadColumns(choice.columns)
        reader.wanted.update(unread.select_watched(find_forms(first)))
    return Source(
        opened.split,
        opened.count_rows(),
        opened.rows(reader.wanted),
        reader,
        _seen_in(snapshot, reader, first, Cutting(asked.max_length)),
        choice,
        usable_columns(first),
        opened.notes + (opened.split_notes if opened.name and not asked.read.split else []),
        unread,
        opened.name,
    )


def _first_rows(rows: Rows, name: str | None = None) -> list[Record]:
    first: list[Record] = []
    try:
        with reading():
            first.extend(islice(rows.rows(), ROWS_TO_CHOOSE_BY))
    except InputError:
        if not first:  # Otherwise the scan comes to it, and keeps what was before.
            raise
    if not first:
        raise InputError(f"{name or 'The data'} has no rows.")
    return first


def _open_batches(snapshot: Snapshot, tokenizer: Any, data: Any, asked: Asked) -> Source:
    has_columns = asked.read.columns is not None
    if asked.layout or has_columns or asked.max_length or asked.assistant_only_loss:
        raise InputError(
            "A trainer or a DataLoader has made its batches already, so layout, columns, "
            "max_length and assistant_only_loss do not apply."
        )
    datasets = datasets_of(data) if is_trainer(data) else {"": data.dataset}
    split = choose_split(datasets, asked.read.split)
    with failing_as(InputError, "The batches could not be set up"):
        loader = loader_of(data, split) if is_trainer(data) else parts_of(data)
        rows = Batches(loader, snapshot, tokenizer).rows()
    sizes = {name: len(own) if hasattr(own, "__len__") else None for name, own in datasets.items()}
    whose = "trainer" if is_trainer(data) else "loader"
    first, config = _first_rows(rows), getattr(getattr(data, "model", None), "config", None)
    is_seq2seq = getattr(config, "is_encoder_decoder", False) is True
    reader = BatchReader(
        snapshot, first, whose, keeps_padding=loader.is_in_order, is_seq2seq=is_seq2seq
    )
    cutting = _seen_in(snapshot, reader, first, cutting_of(data, split))
    warnings = [
        *_other_tokenizer(snapshot, getattr(data, "processing_class", None)),
        *dropped_rows(data, datasets[split]),
    ]
    return Source(split, sizes | {split: rows.length}, rows, reader, cutting, warnings=warnings)


def _seen_in(snapshot: Snapshot, reader: Reader, first: list[Record], cutting: Cutting) -> Cutting:
    if isinstance(reader, TokenizedReader) and not reader.parts:
        with suppress(InputError):  # The scan will count that row.
            examples = [parts[0] for parts in reader.examples(first)]
            if are_slices(examples, snapshot.state.role_id("eos_token")):
                return cutting._replace(is_running_text=True)
    return cutting


def _other_tokenizer(snapshot: Snapshot, holder: Any) -> Iterator[str]:
    theirs, state = getattr(holder, "tokenizer", holder), snapshot.state
    if not hasattr(theirs, "convert_ids_to_tokens"):
        return
    ids = [id_ for id_ in (state.span // 3, state.span - 1) if state.token(id_) is not None]
    with failing_as(InputError, "The trainer's tokenizer could not be read"):
        is_same = len(theirs) >= state.size and theirs.convert_ids_to_tokens(ids) == list(
            map(state.token, ids)
        )
    if not is_same or str(theirs.eos_token or "") != state.roles.get("eos_token", ""):
        yield "The trainer has another tokenizer than this one, so tokens and faults may be wrong."
