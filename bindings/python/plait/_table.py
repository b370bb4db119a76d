"""Reading rows of HDF5 datasets collectively."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _structs
from ._arrays import SEQUENCE, STORED, STRING, Array, Shape
from ._block_reads import Blocks
from ._context import Context, Handle, collective, context_or_world
from ._errors import ArgumentError
from ._library import Paths, decode, items_at, listed, text_array
from ._selection import Rows, is_one_row, selection_of

_BOOLEAN = "enum int8 {FALSE=0, TRUE=1}"  # as h5py stores it


@dataclass(frozen=True)
class Entry:
    """A name in a file. `kind` is "group", "dataset" or "other", and `link` is where a link leads."""

    path: str
    kind: str
    link: str | None


@dataclass(frozen=True)
class Dataset:
    """A dataset over all of a table's files. `dtype` is a read's default; the storage is the first file's."""

    rows: int
    shape: Shape
    dtype: np.dtype[Any]
    type_name: str
    chunk: Shape | None
    layout: str
    filters: str


def wanted_dtypes(names: Iterable[str] | Mapping[str, DTypeLike]) -> dict[str, DTypeLike]:
    return dict(names) if isinstance(names, Mapping) else dict.fromkeys(listed(names))


class _Read:
    """One dataset's part in a read: the request for C, and the array that results."""

    def __init__(
        self, path: str, dataset: Dataset, rows: Shape, dtype: DTypeLike, columns: slice | None, out: Array | None
    ) -> None:
        chosen = _columns(path, dataset.shape, columns)
        shape = (*rows, *dataset.shape[1:]) if chosen is None else (*rows, len(chosen), *dataset.shape[2:])
        default = dataset.dtype if out is None else _arrays.writable(out).dtype
        wanted = default if dtype is None else np.dtype(dtype)
        self.item = _wanted_item(dataset, wanted)
        if self.item is None:
            self.code = _code_for(wanted, dataset.dtype)
        else:
            self.code = SEQUENCE + _code_for(self.item, _arrays.item_dtype(dataset.dtype))
        if (self.code == STRING or self.item is not None) and out is not None:
            raise ArgumentError(f"{'text' if self.item is None else 'ragged rows'} cannot be read into `out`")
        if out is not None:
            self.room = _arrays.output(out, shape, wanted)
        elif self.item is not None:
            self.room = np.empty(shape, _arrays.SEQUENCES)
        else:
            self.room = np.empty(shape, wanted) if self.code == STORED else _arrays.room_for(self.code, shape)
        first, count = (0, 0) if chosen is None else (chosen.start, len(chosen))
        self.request = _structs.TableRequest(
            path=path, type=self.code, first_column=first, column_count=count, values=self.room
        )

    def result(self) -> Array:
        if self.item is None:
            return _arrays.finished(self.code, self.room)
        return _arrays.copied_sequences(self.room, self.item)


def _code_for(wanted: np.dtype[Any], stored: np.dtype[Any] | None) -> int:
    is_stored = wanted.kind in "bV" and stored is not None and wanted == stored
    return STORED if is_stored else _arrays.type_code(wanted)


def _wanted_item(dataset: Dataset, wanted: np.dtype[Any]) -> np.dtype[Any] | None:
    """The items' dtype in a ragged read. For a ragged dataset, a dtype of numbers means that of its items."""
    stored, item = _arrays.item_dtype(dataset.dtype), _arrays.item_dtype(wanted)
    if item is not None or stored is None:
        return item
    return stored if wanted.kind == "O" else None if wanted.kind in "STU" else wanted


def _default_dtype(code: int, size: int, type_name: str) -> np.dtype[Any]:
    if type_name == _BOOLEAN:
        return np.dtype(bool)
    if code == STRING:
        return _arrays.TEXT
    return np.dtype(f"V{size}") if code == STORED else _arrays.NUMBERS[code]


def _columns(path: str, shape: Shape, columns: slice | None) -> range | None:
    if columns is None:
        return None
    if len(shape) < 2:
        raise ArgumentError(f"{path} has no columns")
    chosen = range(shape[1])[columns] if isinstance(columns, slice) else range(0)
    if not chosen or chosen.step != 1:
        raise ArgumentError(f"`columns` must be a slice of adjoining columns among the {shape[1]} of {path}")
    return chosen


class Table(Handle):
    """Collective. One HDF5 file, or several whose datasets follow one another. Every method is collective."""

    @collective
    def __init__(self, paths: Paths, *, context: Context | None = None) -> None:
        files = text_array(paths)
        self._open(context_or_world(context), "table_open", "table_destroy", len(files) - 1, files)

    @collective
    def entries(self, group: str = "/", *, recursive: bool = False) -> list[Entry]:
        """What lies in a group, by name."""
        count, address = ctypes.c_int64(), ctypes.c_void_p()
        self._together("table_list", group, bool(recursive), count, address)
        return [
            Entry(os.fsdecode(entry.path), _structs.name_of(entry.kind, _structs.ENTRY_KINDS), decode(entry.link))
            for entry in items_at(address.value, count.value, _structs.TableEntry)
        ]

    @collective
    def describe(self, path: str) -> Dataset:
        info = _structs.DatasetInfo()
        self._together("table_describe", path, info)
        type_name = os.fsdecode(info.type_name)
        if info.item_size:
            item_name = type_name.removeprefix("sequence of ")
            dtype = _arrays.ragged(_default_dtype(info.item_type, info.item_size, item_name))
        else:
            dtype = _default_dtype(info.type, info.element_size, type_name)
        shape, chunk = _arrays.lengths_at(info.shape, info.rank), _arrays.lengths_at(info.chunk, info.rank)
        return Dataset(
            info.rows, shape, dtype, type_name, chunk or None, info.layout.decode(), os.fsdecode(info.filters)
        )

    @collective
    def stored_size(self, path: str) -> int:
        """The bytes that a dataset's values take in the files."""
        size = ctypes.c_int64()
        self._together("table_stored_size", path, size)
        return size.value

    @collective
    def read(
        self,
        path: str,
        rows: Rows | None = None,
        *,
        dtype: DTypeLike = None,
        columns: slice | None = None,
        out: Array | None = None,
    ) -> Array:
        """This rank's `rows`, by default all. Numbers are converted to `dtype`, or that of `out`, if they fit."""
        return self._read({path: dtype}, rows, columns, out)[path]

    @collective
    def read_many(self, paths: Iterable[str] | Mapping[str, DTypeLike], rows: Rows | None = None) -> dict[str, Array]:
        """The same rows of several datasets, which share their messages. A mapping gives each one's dtype."""
        return self._read(wanted_dtypes(paths), rows, None, None)

    def _read(
        self, dtypes: dict[str, DTypeLike], rows: Rows | None, columns: slice | None, out: Array | None
    ) -> dict[str, Array]:
        datasets = {path: self.describe(path) for path in dtypes}
        lengths = {dataset.rows for dataset in datasets.values()} or {0}
        selection = selection_of(rows, lengths.pop() if len(lengths) == 1 else None)
        reads = {}
        for path, dataset in datasets.items():
            whole_scalar = rows is None and not dataset.shape and dataset.rows == 1
            axis = () if whole_scalar or is_one_row(rows) else (len(selection),)
            reads[path] = _Read(path, dataset, axis, dtypes[path], columns, out)
        requests = _structs.struct_array(_structs.TableRequest, [read.request for read in reads.values()])
        self._together("table_read_many", selection._resource.handle, len(requests), requests)
        as_scalars = is_one_row(rows) and out is None
        return {path: read.result()[()] if as_scalars else read.result() for path, read in reads.items()}

    @collective
    def read_block(
        self,
        path: str,
        *,
        start: Sequence[int] | None = None,
        count: Sequence[int] | None = None,
        stride: Sequence[int] | None = None,
        dtype: DTypeLike = None,
        out: Array | None = None,
    ) -> Array:
        """This rank's block: along each axis, `count` indices from `start` on, `stride` apart.

        It starts by default at 0, and has the shape of `out`, or else goes to the end. `out` may be the inside of an
        array with a halo, or a transpose. Values are converted as by `read`.
        """
        dataset = self.describe(path)
        start = [0] * len(dataset.shape) if start is None else start
        counts, strides = None if count is None else [count], None if stride is None else [stride]
        blocks = Blocks(dataset.shape, [start], counts, strides, None if out is None else [out])
        return self._read_blocks(path, dataset, blocks, dtype)[0]

    @collective
    def read_blocks(
        self,
        path: str,
        *,
        starts: ArrayLike,
        counts: ArrayLike | None = None,
        strides: ArrayLike | None = None,
        dtype: DTypeLike = None,
        out: Iterable[Array] | None = None,
    ) -> list[Array]:
        """The same for any number of blocks: each has a row in `starts`, `counts` and `strides`, and an array."""
        dataset = self.describe(path)
        return self._read_blocks(path, dataset, Blocks(dataset.shape, starts, counts, strides, out), dtype)

    def _read_blocks(self, path: str, dataset: Dataset, blocks: Blocks, dtype: DTypeLike) -> list[Array]:
        read = _Read(path, replace(dataset, shape=()), (blocks.room,), blocks.dtype(dtype), None, None)
        self._together("table_read_blocks", path, read.code, *blocks.arguments(read.room))
        return blocks.results(read.result())

    @collective
    def read_attribute(self, path: str, name: str, dtype: DTypeLike) -> Array:
        """An attribute's values, along one axis and converted to `dtype`: `str` for text, or a `h5py.vlen_dtype`."""
        code, count, address = _arrays.element_code(dtype), ctypes.c_int64(), ctypes.c_void_p()
        self._together("table_read_attribute", path, name, code, count, address)
        return _arrays.copied(address.value, count.value, code)


def checked_table(table: Table) -> Table:
    if not isinstance(table, Table):
        raise ArgumentError(f"`table` must be a plait.Table, not {table!r}")
    return table
