"""Rows from the Python objects that hold data: datasets, frames, tables, mappings and lists."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from numbers import Real
from typing import Any

from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.data.columns import COUNT, WORD, is_known_name, is_message
from tokview.data.rows import (
    Rows,
    StreamedRows,
    by_row,
    class_names,
    is_column,
    plain,
    transposed,
)
from tokview.data.streams import Stream, is_arrow_stream, read_arrow_stream

Wanted = Collection[Any] | None
#: `datasets` decodes these as a row is read, which is slow and needs further libraries.
_MEDIA = ("Audio(", "Image(", "Video(", "Pdf(", "Nifti(")
#: In these, `datasets` gives tables where we ask for rows.
_TABLE_FORMATS = ("pandas", "arrow", "polars")
#: Streams that start anew each time that they are read.
_RESTARTABLE = {"IterableDataset", "IterableColumn", "LazyFrame"}


class Holder:
    """An object with rows, which can be read more than once."""

    def __init__(self, data: Any) -> None:
        if is_arrow_stream(data):
            data = read_arrow_stream(data)
        is_indexed = hasattr(data, "__len__") and hasattr(data, "__getitem__")
        is_restartable = isinstance(data, Stream) or bool(class_names(data) & _RESTARTABLE)
        if isinstance(data, bytes) or not (
            is_indexed or is_restartable or isinstance(data, Iterable)
        ):
            raise InputError(
                "Expected a list or an iterable of rows, a DataFrame, a dataset, or the path of a "
                f"file or a folder; got {type(data).__name__}: {quote(data)}."
            )
        self._data: Any = data if is_indexed or is_restartable else Stream(data)

    def rows(self, wanted: Wanted = None) -> Rows:
        """Where the object allows it, only the `wanted` columns are read, or all but its media."""
        data, names = self._data, class_names(self._data)
        if "LazyFrame" in names:
            return StreamedRows(lambda: read_arrow_stream(data.collect_batches()))
        if isinstance(data, Stream) or names & _RESTARTABLE:
            formatting = getattr(data, "_formatting", None)
            if getattr(formatting, "format_type", None) in _TABLE_FORMATS:
                data = data.with_format(None)
            stream = _select_features(data, wanted)
            return StreamedRows(lambda: stream)
        if "Dataset" in names and hasattr(data, "column_names"):
            return _dataset_rows(data, wanted)
        if hasattr(data, "iloc"):
            return _pandas_rows(data, wanted)
        if hasattr(data, "slice") and hasattr(data, "to_pylist"):
            table = _select_columns(data, wanted)
            return Rows(len(table), lambda start, stop: table[start:stop].to_pylist())
        if hasattr(data, "__arrow_c_stream__"):
            return _arrow_rows(_select_columns(data, wanted))
        if isinstance(data, Mapping):
            return _mapping_rows(data, wanted)
        if isinstance(data, list | tuple) or "Column" in names:
            return Rows(len(data), lambda start, stop: data[start:stop])
        size = len(data)
        return Rows(size, lambda start, stop: (data[at] for at in range(start, min(stop, size))))


def _dataset_rows(data: Any, wanted: Wanted) -> Rows:
    if data.format["type"] in _TABLE_FORMATS:
        data = data.with_format(None)
    if data.format["type"] != "custom":  # A transform may make its columns from any others.
        data = _select_features(data, wanted)
    return Rows(len(data), lambda start, stop: transposed(data[start:stop]))


def _select_features(data: Any, wanted: Wanted) -> Any:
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


def _pandas_rows(data: Any, wanted: Wanted) -> Rows:
    if data.ndim == 2:
        frame = data if wanted is None else data.loc[:, data.columns.isin(wanted)]
        return Rows(len(frame), lambda start, stop: frame.iloc[start:stop].to_dict("records"))
    if data.dtype.kind in "iuf":  # As value_counts() gives it.
        return _count_rows(data)
    return Rows(len(data), lambda start, stop: data.iloc[start:stop])


def _select_columns(table: Any, wanted: Wanted) -> Any:
    """Arrow's tables and polars' frames both have a schema and `select`."""
    schema = getattr(table, "schema", None)
    if wanted is None or schema is None or not hasattr(table, "select"):
        return table
    names = schema if isinstance(schema, Mapping) else schema.names
    return table.select([name for name in names if name in wanted])


def _arrow_rows(data: Any) -> Rows:
    import pyarrow

    def read(start: int, stop: int) -> Any:
        return pyarrow.chunked_array(data.slice(start, stop - start)).to_pylist()

    return Rows(len(data), read)


def _count_rows(counts: Any) -> Rows:
    return StreamedRows(lambda: ({WORD: word, COUNT: times} for word, times in counts.items()))


def _mapping_rows(data: Mapping[str, Any], wanted: Wanted) -> Rows:
    """A mapping holds word counts, or columns, or one row."""
    if _holds_counts(data):
        return _count_rows(data)
    if all(map(_is_indexed_column, data.values())):
        data = {name: list(column.values()) for name, column in data.items()}
    ids = data.get("input_ids")
    if ids is not None and len(ids) and hasattr(plain(ids[0]), "__len__"):
        data = by_row(data)
    elif ids is not None or not all(map(_holds_rows, data.values())):
        return Rows(1, lambda start, stop: [data])
    lengths = {name: len(column) for name, column in data.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"The columns differ in length: {quote(lengths)}. If this is one row, pass [row]."
        )
    kept = {name: column for name, column in data.items() if wanted is None or name in wanted}
    return Rows(
        min(lengths.values()),
        lambda start, stop: transposed({name: column[start:stop] for name, column in kept.items()}),
    )


def _holds_counts(data: Mapping[str, Any]) -> bool:
    """One row can start with a number too, such as its id."""
    if not isinstance(next(iter(data.values()), 0), Real):
        return False
    first = islice(data.items(), 100)
    return all(isinstance(value, Real) for name, value in first if is_known_name(name))


def _is_indexed_column(value: Any) -> bool:
    """As pandas' `to_dict()` and `to_json()` give a column."""
    return isinstance(value, Mapping) and str(next(iter(value), "")).isdigit()


def _holds_rows(value: Any) -> bool:
    return is_column(value) and not is_message(next(iter(value), None))
