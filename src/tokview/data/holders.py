"""Rows from the Python objects that hold data: datasets, frames, tables, mappings and lists."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from numbers import Real
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.row_values import to_plain
from tokview.data.columns import COUNT, WORD, is_known_name, is_message
from tokview.data.rows import (
    Rows,
    StreamedRows,
    get_class_names,
    is_column,
    select_row_columns,
    transpose,
)
from tokview.data.streams import Stream, is_arrow_stream, read_arrow_stream

WantedColumns = Collection[Any] | None
#: `datasets` decodes these as a row is read, which is slow and needs further libraries.
_MEDIA = ("Audio(", "Image(", "Video(", "Pdf(", "Nifti(")
#: In these, `datasets` gives tables where we ask for rows.
_TABLE_FORMATS = ("pandas", "arrow", "polars")
#: Streams that start anew each time that they are read.
_RESTARTABLE = {"IterableDataset", "IterableColumn", "LazyFrame"}


class DataObject:
    """An object with rows, which can be read more than once."""

    def __init__(self, data: Any) -> None:
        if is_arrow_stream(data):
            data = read_arrow_stream(data)
        is_indexed = hasattr(data, "__len__") and hasattr(data, "__getitem__")
        is_restartable = isinstance(data, Stream) or bool(get_class_names(data) & _RESTARTABLE)
        can_read_again = is_indexed or is_restartable
        has_rows = can_read_again or isinstance(data, Iterable)
        if isinstance(data, bytes) or not has_rows:
            raise InputError(
                "Expected a list or an iterable of rows, a DataFrame, a dataset, or the path of a "
                f"file or a folder; got {type(data).__name__}: {quote(data)}."
            )
        self._data: Any = data if can_read_again else Stream(data)

    @property
    def is_arrow(self) -> bool:
        return hasattr(self._data, "features") or hasattr(self._data, "schema")

    def rows(self, wanted: WantedColumns = None) -> Rows:
        """Gives its rows, with only the `wanted` columns where the object allows that.

        Without `wanted`, a dataset's images and audio are left out.
        """
        data = self._data
        classes = get_class_names(data)
        if "LazyFrame" in classes:
            return StreamedRows(lambda: read_arrow_stream(data.collect_batches()))
        if isinstance(data, Stream) or classes & _RESTARTABLE:
            formatting = getattr(data, "_formatting", None)
            if getattr(formatting, "format_type", None) in _TABLE_FORMATS:
                data = data.with_format(None)
            stream = _select_features(data, wanted)
            return StreamedRows(lambda: stream)
        if "Dataset" in classes and hasattr(data, "column_names"):
            return _wrap_dataset(data, wanted)
        if hasattr(data, "iloc"):
            return _wrap_pandas(data, wanted)
        if hasattr(data, "slice") and hasattr(data, "to_pylist"):
            table = _select_columns(data, wanted)
            return Rows(len(table), lambda start, stop: table[start:stop].to_pylist())
        if hasattr(data, "__arrow_c_stream__"):
            return _wrap_arrow(_select_columns(data, wanted))
        if isinstance(data, Mapping):
            return _wrap_mapping(data, wanted)
        if isinstance(data, list | tuple) or "Column" in classes:
            return Rows(len(data), lambda start, stop: data[start:stop])
        return _wrap_indexed(data)


def _wrap_indexed(data: Any) -> Rows:
    """Reads an object that may not take slices, such as a torch dataset, a row at a time."""
    size = len(data)

    def read(start: int, stop: int) -> Iterable[Any]:
        return (data[index] for index in range(start, min(stop, size)))

    return Rows(size, read)


def _wrap_dataset(data: Any, wanted: WantedColumns) -> Rows:
    if data.format["type"] in _TABLE_FORMATS:
        data = data.with_format(None)
    if data.format["type"] != "custom":  # A transform may make its columns from any others.
        data = _select_features(data, wanted)
    return Rows(len(data), lambda start, stop: transpose(data[start:stop]))


def _select_features(data: Any, wanted: WantedColumns) -> Any:
    """Narrows a Hugging Face dataset to the `wanted` columns, or else to all but its media."""
    features = getattr(data, "features", None)
    if not (isinstance(features, Mapping) and hasattr(data, "select_columns")):
        return data
    if wanted is None:
        wanted = [name for name, feature in features.items() if not _is_media(feature)]
    kept = [name for name in features if name in wanted]
    return data.select_columns(kept) if 0 < len(kept) < len(features) else data


def _is_media(feature: Any) -> bool:
    feature = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
    return repr(feature).startswith(_MEDIA)


def _wrap_pandas(data: Any, wanted: WantedColumns) -> Rows:
    if data.ndim == 2:
        frame = data if wanted is None else data.loc[:, data.columns.isin(wanted)]
        return Rows(len(frame), lambda start, stop: frame.iloc[start:stop].to_dict("records"))
    if data.dtype.kind in "iuf":  # As value_counts() gives it.
        return _wrap_counts(data)
    return Rows(len(data), lambda start, stop: data.iloc[start:stop])


def _select_columns(table: Any, wanted: WantedColumns) -> Any:
    """Narrows an Arrow table or a polars frame to the `wanted` columns."""
    schema = getattr(table, "schema", None)
    if wanted is None or schema is None or not hasattr(table, "select"):
        return table
    names = schema if isinstance(schema, Mapping) else schema.names
    return table.select([name for name in names if name in wanted])


def _wrap_arrow(data: Any) -> Rows:
    import pyarrow

    def read(start: int, stop: int) -> Any:
        return pyarrow.chunked_array(data.slice(start, stop - start)).to_pylist()

    return Rows(len(data), read)


def _wrap_counts(counts: Any) -> Rows:
    return StreamedRows(lambda: ({WORD: word, COUNT: times} for word, times in counts.items()))


def _wrap_mapping(data: Mapping[str, Any], wanted: WantedColumns) -> Rows:
    """Reads a mapping, which holds word counts, or columns, or one row."""
    if _has_counts(data):
        return _wrap_counts(data)
    if all(map(_is_indexed_column, data.values())):
        data = {name: list(column.values()) for name, column in data.items()}
    ids = data.get("input_ids")
    is_batch = ids is not None and len(ids) > 0 and hasattr(to_plain(ids[0]), "__len__")
    if is_batch:
        data = select_row_columns(data)
    elif ids is not None or not all(map(_has_rows, data.values())):
        return Rows(1, lambda start, stop: [data])
    lengths = {name: len(column) for name, column in data.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"The columns differ in length: {quote(lengths)}. If this is one row, pass [row]."
        )
    kept = {name: column for name, column in data.items() if wanted is None or name in wanted}

    def read(start: int, stop: int) -> Iterable[Any]:
        return transpose({name: column[start:stop] for name, column in kept.items()})

    return Rows(min(lengths.values()), read)


def _has_counts(data: Mapping[str, Any]) -> bool:
    """Tells whether a mapping goes from word to count."""
    first_value = next(iter(data.values()), 0)
    if not isinstance(first_value, Real):
        return False
    # One row can start with a number too, such as its id. But its usual columns hold none.
    first = islice(data.items(), 100)
    return all(isinstance(value, Real) for name, value in first if is_known_name(name))


def _is_indexed_column(value: Any) -> bool:
    """Tells whether a value maps row numbers to cells, as pandas' `to_dict()` gives a column."""
    return isinstance(value, Mapping) and str(next(iter(value), "")).isdigit()


def _has_rows(value: Any) -> bool:
    """Tells whether a value is a column, and not the messages of one chat."""
    return is_column(value) and not is_message(next(iter(value), None))
