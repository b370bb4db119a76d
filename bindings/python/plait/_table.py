"""Reading rows of HDF5 datasets collectively."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _structs, _types
from ._arrays import Array, Shape
from ._batches import Batch, batched, batched_many
from ._block_reads import Blocks, one_row
from ._context import Context, collective, collective_unless_in_worker, context_for_table
from ._errors import ArgumentError, NotFoundError, UnsupportedError
from ._library import Paths, decode, items_at, listed, text_array
from ._portable import Origin, Portable
from ._selection import Rows, is_one_row, selection_of
from ._types import SEQUENCE, STORED, STRING

_VOID = np.dtype(np.void)
_OWN_TYPE: Any = ...  # not None, which numpy takes for float64


@dataclass(frozen=True)
class Entry:
    """A name in a file. `kind` is "group", "dataset" or "other", and `link` is where a link leads."""

    path: str
    kind: str
    link: str | None


@dataclass(frozen=True)
class Dataset:
    """A dataset over all of a table's files. `dtype` is a read's default; the storage is the first file's.

    `stored_dtype` is the elements' very type, such as float16, a text's width or the other byte order.
    """

    rows: int
    shape: Shape
    dtype: np.dtype[Any]
    type_name: str
    chunk: Shape | None
    layout: str
    filters: str
    stored_dtype: np.dtype[Any] = field(default=_VOID, repr=False, compare=False)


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
        item = _wanted_item(dataset, wanted)
        if dtype is None and _is_own_record(wanted, dataset.stored_dtype):
            self.code, self.dtype = STORED, wanted
        elif item is None:
            self.code = _code_for(wanted, dataset.dtype)
            self.dtype = _types.TEXT if self.code == STRING else wanted
        else:
            self.code = SEQUENCE + _code_for(item, _types.item_dtype(dataset.dtype))
            self.dtype = _types.ragged(item)
        if out is None:
            self.room = np.empty(shape, _types.with_pointers(self.dtype))
        elif self.dtype.hasobject:
            raise ArgumentError(f"{'text' if item is None else 'ragged rows'} cannot be read into `out`")
        else:
            self.room = _arrays.output(out, shape, wanted)
        first, count = (0, 0) if chosen is None else (chosen.start, len(chosen))
        self.request = _structs.TableRequest(
            path=path, type=self.code, first_column=first, column_count=count, values=self.room
        )

    def result(self) -> Array:
        return _arrays.followed(self.room, self.dtype)


def _is_own_record(wanted: np.dtype[Any], stored: np.dtype[Any]) -> bool:
    """Whether the file's bytes are records of this dtype. Equal dtypes may still differ in their labels."""
    if not stored.names or stored.hasobject or wanted != stored:
        return False
    return wanted is stored or _types.element_code(wanted) == _types.element_code(stored)


def _code_for(wanted: np.dtype[Any], stored: np.dtype[Any] | None) -> int:
    # Plain void asks for the bytes of what is neither text nor a number of release 1.0.
    if stored is not None and stored.char in "VFG" and not stored.hasobject and wanted == f"V{stored.itemsize}":
        return STORED
    return _types.element_code(_types.unlabelled(wanted))


def _wanted_item(dataset: Dataset, wanted: np.dtype[Any]) -> np.dtype[Any] | None:
    """The items' dtype in a ragged read. For a ragged dataset, a dtype of numbers means that of its items."""
    stored, item = _types.item_dtype(dataset.dtype), _types.item_dtype(wanted)
    if item is not None or stored is None:
        return item
    return stored if wanted.kind == "O" else None if wanted.kind in "STU" else wanted


def _default_dtype(code: int, size: int, stored: np.dtype[Any]) -> np.dtype[Any]:
    """Given the plait_type that holds every value, if there is one."""
    if stored.kind == "b" or _types.labels_of(stored):
        return _types.in_machine_order(stored)
    if code != STORED:
        return _types.TEXT if code == STRING else _types.NUMBERS[code]
    # Programs for release 1.0 `.view` these bytes, and np.concatenate would swap those of a typed array.
    keeps_bytes = stored.hasobject or stored.newbyteorder("=") == stored
    return stored if (stored.names or stored.kind == "c") and keeps_bytes else np.dtype(f"V{size}")


def described(info: _structs.DatasetInfo) -> Dataset:
    type_name, stored = os.fsdecode(info.type_name), _types.dtype_of(info.stored_type)
    item = _types.item_dtype(stored)
    if item is None:
        dtype = _default_dtype(info.type, info.element_size, stored)
    else:
        dtype = _types.ragged(_default_dtype(info.item_type, info.item_size, item))
    shape, chunk = _arrays.lengths_at(info.shape, info.rank), _arrays.lengths_at(info.chunk, info.rank)
    layout, filters = info.layout.decode(), os.fsdecode(info.filters)
    return Dataset(info.rows, shape, dtype, type_name, chunk or None, layout, filters, stored)


def _chosen_members(path: str, dtype: np.dtype[Any], names: list[str]) -> np.dtype[Any]:
    for name in names:
        if name not in (dtype.names or ()):
            raise NotFoundError(f"{path} has no member {name!r}; it has {', '.join(dtype.names or ['none'])}")
    if not names:
        raise ArgumentError("`members` must name at least one")
    return np.dtype([(name, dtype[name]) for name in names])


def _attribute_value(attribute: _structs.Attribute) -> Any:
    """An enum's scalar stays an array, whose dtype keeps the labels."""
    has_space = attribute.rank or attribute.count
    shape = _arrays.lengths_at(attribute.shape, attribute.rank) if has_space else (0,)
    values = _arrays.copied_as(attribute.values, shape, _types.dtype_of(attribute.type))
    if values.dtype.kind == "S":
        texts = [text.decode("utf-8", "surrogateescape") for text in values.flat]
        values = np.array(texts, _types.TEXT).reshape(values.shape)
    values = values.astype(_types.in_machine_order(values.dtype), copy=False)
    return values if values.ndim or _types.labels_of(values.dtype) else values[()]


def _columns(path: str, shape: Shape, columns: slice | None) -> range | None:
    if columns is None:
        return None
    if len(shape) < 2:
        raise ArgumentError(f"{path} has no columns")
    chosen = range(shape[1])[columns] if isinstance(columns, slice) else range(0)
    if not chosen or chosen.step != 1:
        raise ArgumentError(f"`columns` must be a slice of adjoining columns among the {shape[1]} of {path}")
    return chosen


class Table(Portable):
    """Collective. One HDF5 file, or several whose datasets follow one another. Every method is collective.

    In a worker that inherits or unpickles it, it reads the same files alone.
    """

    @collective_unless_in_worker
    def __init__(self, paths: Paths, *, context: Context | None = None) -> None:
        files = text_array(paths)
        self._open(context_for_table(context), "table_open", "table_destroy", len(files) - 1, files)
        self._origin = Origin(filter(None, files[:]), self.context)

    def _reopen(self) -> None:
        self._origin.check()
        paths = self._origin.paths
        self._open(self._origin.context(), "table_open", "table_destroy", len(paths), text_array(paths))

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
        return described(info)

    @collective
    def stored_size(self, path: str) -> int:
        """The bytes that a dataset's values take in the files."""
        size = ctypes.c_int64()
        self._together("table_stored_size", path, size)
        return size.value

    @batched
    @collective
    def read(
        self,
        path: str,
        rows: Rows | None = None,
        *,
        dtype: DTypeLike = None,
        columns: slice | None = None,
        members: Sequence[str] | None = None,
        out: Array | None = None,
    ) -> Array:
        """This rank's `rows`, by default all. Numbers are converted to `dtype`, or that of `out`, if they fit.

        A single row number gives that row, without an axis of rows.
        Of records, it reads the members that this dtype has, or those named in `members`.
        """
        if members is not None:
            if dtype is not None or out is not None:
                raise ArgumentError("`members` goes with neither `dtype` nor `out`, which choose members themselves")
            dtype = _chosen_members(path, self.describe(path).stored_dtype, listed(members))
        return self._read({path: dtype}, rows, columns, out)[path]

    @batched_many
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
    def _prepare_batch(self, dtypes: dict[str, DTypeLike]) -> Batch | None:
        reads = {path: _Read(path, self.describe(path), (0,), dtype, None, None) for path, dtype in dtypes.items()}
        if any(read.dtype.hasobject for read in reads.values()):
            return None
        requests = [read.request for read in reads.values()]
        return Batch(self, requests, {path: read.room for path, read in reads.items()})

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
        axes = len(dataset.shape)
        starts = one_row(start, "`start`", axes) or np.zeros((1, axes), np.int64)
        counts, strides = one_row(count, "`count`", axes), one_row(stride, "`stride`", axes)
        blocks = Blocks(dataset.shape, starts, counts, strides, None if out is None else [out])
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
    def attributes(self, path: str) -> dict[str, Any]:
        """An object's attributes, each with its own type and shape. One that cannot be read is None."""
        found = self._attributes(path)
        return {name: _attribute_value(each) if each.values else None for name, each in found.items()}

    def _attributes(self, path: str) -> dict[str, _structs.Attribute]:
        count, address = ctypes.c_int64(), ctypes.c_void_p()
        self._together("table_list_attributes", path, count, address)
        return {os.fsdecode(each.name): each for each in items_at(address.value, count.value, _structs.Attribute)}

    @collective
    def read_attribute(self, path: str, name: str, dtype: DTypeLike = _OWN_TYPE) -> Any:
        """An attribute, as `attributes` gives it. With a `dtype`, its values are converted, and lie along one axis."""
        if dtype is _OWN_TYPE:
            return self._own_attribute(path, name)
        wanted, count, address = np.dtype(dtype), ctypes.c_int64(), ctypes.c_void_p()
        code = _types.element_code(_types.unlabelled(wanted))
        self._together("table_read_attribute", path, name, code, count, address)
        return _arrays.copied_as(address.value, (count.value,), _types.TEXT if code == STRING else wanted)

    def _own_attribute(self, path: str, name: str) -> Any:
        found = self._attributes(path).get(os.fsdecode(name))
        if found is None:
            raise NotFoundError(f"{path} has no attribute {name}")
        if not found.values:
            raise UnsupportedError(f"the attribute {name} of {path} holds {os.fsdecode(found.type_name)}")
        return _attribute_value(found)


def checked_table(table: Table) -> Table:
    if not isinstance(table, Table):
        raise ArgumentError(f"`table` must be a plait.Table, not {table!r}")
    return table
