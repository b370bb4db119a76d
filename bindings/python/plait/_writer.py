"""Writing an HDF5 file of tables and arrays collectively."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _structs, _types
from ._blocks import block_to_write
from ._context import Committable, Context, collective, context_or_world
from ._errors import ArgumentError
from ._library import PathLike, choose, encode
from ._table import Dataset, described


def _steps(path: str) -> tuple[bytes, ...]:
    return tuple(step for step in encode(path).split(b"/") if step not in (b"", b"."))


Compression = Literal["none", "gzip", "zstd"]


def _storage(
    dtype: np.dtype[Any],
    axes: int,
    chunk_size: int,
    chunk_shape: Sequence[int] | None,
    compression: Compression | None,
    level: int,
) -> _structs.DatasetOptions:
    """The options of a dataset with so many axes, but for its row shape."""
    chunk = None if chunk_shape is None else _arrays.integers(chunk_shape, "`chunk_shape`")
    if chunk is not None and len(chunk) != axes:
        raise ArgumentError(f"`chunk_shape` has {len(chunk)} axes, but the dataset {axes}")
    return _structs.DatasetOptions(
        string_size=dtype.itemsize if dtype.kind == "S" else 0,
        chunk_size=chunk_size,
        chunk_shape=chunk if axes else None,
        compression=choose("compression", compression, _structs.COMPRESSIONS),
        level=level,
    )


def _dtype_of(values: ArrayLike) -> np.dtype[Any]:
    dtype: np.dtype[Any] = values.dtype if isinstance(values, np.ndarray) else np.dtype(object)
    return dtype


def _typed_block(values: ArrayLike, shape: Sequence[int], start: Sequence[int]) -> tuple[int, _structs.FileBlock, Any]:
    """Arrays of plain values are described as they lie in memory."""
    axes = len(_arrays.integers(shape, "`shape`"))
    dtype = _dtype_of(values)
    is_plain = dtype.kind in "biufcV" and dtype.isnative and not dtype.hasobject
    if _types.item_dtype(dtype) is not None:
        code, count, memory = _arrays.typed_sequences(np.asarray(values)[()], axes)
        code = _types.element_code(dtype) if code == _types.SEQUENCE else code
    elif is_plain:
        memory = _arrays.as_array(values)
        code, count = _types.element_code(dtype), memory.shape
    else:
        code, count, memory = _arrays.typed(values, labelled=True)
    if len(count) != axes:
        raise ArgumentError(f"`shape` has {axes} axes, but the array {len(count)}")
    block, array = block_to_write(memory.reshape(count), shape, start)
    return code, block, array if is_plain else memory


class Writer(Committable):
    """Collective. An HDF5 file that changes at the commit or not at all. Every method is collective.

    "create" makes a new file, and "append" adds to one that exists.
    """

    _commit_call = "writer_commit"
    _needs_commit = True

    @collective
    def __init__(
        self,
        path: PathLike,
        mode: Literal["create", "append"] = "create",
        *,
        replace: bool = False,
        no_sync: bool = False,
        context: Context | None = None,
    ) -> None:
        call = choose("mode", mode, {"create": "writer_create", "append": "writer_open"})
        options = _structs.WriterOptions(replace=bool(replace), no_sync=bool(no_sync))
        self._known: dict[tuple[bytes, ...], Dataset] = {}  # for their types and row shapes
        self._open(context_or_world(context), call, "writer_destroy", path, options)

    @collective
    def add_dataset(
        self,
        path: str,
        dtype: DTypeLike,
        row_shape: Sequence[int] = (),
        *,
        chunk_size: int = 0,
        chunk_shape: Sequence[int] | None = None,
        compression: Compression | None = None,
        level: int = 0,
    ) -> None:
        """Adds a dataset without rows. The dtype `str` is text of any length, and such as "S8" of a fixed width.

        With a dtype from `h5py.vlen_dtype`, each element is an array of any length.
        """
        stored, shape = np.dtype(dtype), _arrays.integers(row_shape, "`row_shape`")
        if stored.subdtype:
            raise ArgumentError(f"give the shape of the dtype {stored} as `row_shape`")
        options = _storage(stored, 1 + len(shape), chunk_size, chunk_shape, compression, level)
        options.row_shape, options.row_rank = shape.ctypes.data if len(shape) else None, len(shape)
        self._together("writer_add_dataset", path, _types.element_code(stored), options)

    @collective
    def add_group(self, path: str) -> None:
        self._together("writer_add_group", path)

    @collective
    def describe(self, path: str) -> Dataset:
        """A dataset of this writer or of the reopened file, with the rows that it has so far."""
        return self._describe(path)

    def _describe(self, path: str) -> Dataset:
        info = _structs.DatasetInfo()
        self._together("writer_describe", path, info)
        return described(info)

    @collective
    def append(self, path: str, values: ArrayLike) -> None:
        """Appends each rank's rows, in rank order. A value that does not fit the dataset is a DataError."""
        self.append_many({path: values})

    @collective
    def append_many(self, values: Mapping[str, ArrayLike]) -> None:
        """Appends to several datasets, which share their messages. They come in the same order on every rank."""
        rows = [self._rows(path, each) for path, each in values.items()]
        self._together("writer_append_many", len(rows), _structs.struct_array(_structs.WriterRows, rows))

    def _rows(self, path: str, values: ArrayLike) -> _structs.WriterRows:
        if _steps(path) not in self._known:
            self._known[_steps(path)] = self._describe(path)
        dataset = self._known[_steps(path)]
        row_shape, is_ragged = dataset.shape[1:], _types.item_dtype(dataset.dtype) is not None
        code, shape, memory = (
            _arrays.typed_sequences(values, 1 + len(row_shape)) if is_ragged else _arrays.typed(values)
        )
        if shape[:1] == (0,):
            return _structs.WriterRows(path=path)
        if not shape or shape[1:] != row_shape:
            raise ArgumentError(f"{path} takes rows of the shape {row_shape}, not an array of the shape {shape}")
        return _structs.WriterRows(path=path, count=shape[0], values=memory, type=code)

    @collective
    def write_block(
        self,
        path: str,
        values: ArrayLike,
        *,
        shape: Sequence[int],
        start: Sequence[int],
        chunk_size: int = 0,
        chunk_shape: Sequence[int] | None = None,
        compression: Compression | None = None,
        level: int = 0,
    ) -> None:
        """Writes a whole array of `shape`, of which this rank has the block from `start` on, as a dataset without rows.

        If there is none, it is added with the values' dtype and the options. Views of halos and transposes are not
        copied. An array without axes is rank 0's value.
        """
        code, block, memory = _typed_block(values, shape, start)
        options = _storage(_dtype_of(values), block.axes, chunk_size, chunk_shape, compression, level)
        self._together("writer_write_block", path, code, options, block, memory)

    @collective
    def append_block(
        self,
        path: str,
        values: ArrayLike,
        *,
        shape: Sequence[int],
        start: Sequence[int],
        chunk_size: int = 0,
        chunk_shape: Sequence[int] | None = None,
        compression: Compression | None = None,
        level: int = 0,
    ) -> None:
        """The same, but the array is one more row of the dataset, such as a time step."""
        code, block, memory = _typed_block(values, shape, start)
        options = _storage(_dtype_of(values), 1 + block.axes, chunk_size, chunk_shape, compression, level)
        self._together("writer_append_block", path, code, options, block, memory)

    @collective
    def set_attribute(self, path: str, name: str, values: ArrayLike) -> None:
        """Gives a dataset, a group or "/" an attribute with rank 0's values."""
        code, shape, memory = _arrays.typed(values if self.context.rank == 0 else 0, labelled=True)
        self._together("writer_set_attribute", path, name, code, len(shape), np.array(shape, np.int64), memory)
