"""Writing an HDF5 file of tables collectively."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _structs, _types
from ._context import Committable, Context, collective, context_or_world
from ._errors import ArgumentError, NotFoundError
from ._library import PathLike, choose, encode


def _steps(path: str) -> tuple[bytes, ...]:
    return tuple(step for step in encode(path).split(b"/") if step not in (b"", b"."))


class Writer(Committable):
    """Collective. A new HDF5 file, which appears whole at the commit or not at all. Every method is collective."""

    _commit_call = "writer_commit"
    _needs_commit = True

    @collective
    def __init__(
        self, path: PathLike, *, replace: bool = False, no_sync: bool = False, context: Context | None = None
    ) -> None:
        options = _structs.WriterOptions(replace=bool(replace), no_sync=bool(no_sync))
        self._row_shapes: dict[tuple[bytes, ...], _arrays.Shape] = {}
        self._ragged: set[tuple[bytes, ...]] = set()
        self._open(context_or_world(context), "writer_create", "writer_destroy", path, options)

    @collective
    def add_dataset(
        self,
        path: str,
        dtype: DTypeLike,
        row_shape: Sequence[int] = (),
        *,
        chunk_size: int = 0,
        compression: Literal["none", "gzip", "zstd"] | None = None,
        level: int = 0,
    ) -> None:
        """Adds a dataset without rows. The dtype `str` is text of any length, and such as "S8" of a fixed width.

        With a dtype from `h5py.vlen_dtype`, each element is an array of any length.
        """
        stored, shape, steps = np.dtype(dtype), _arrays.integers(row_shape, "`row_shape`"), _steps(path)
        options = _structs.DatasetOptions(
            row_shape=shape if len(shape) else None,
            row_rank=len(shape),
            string_size=stored.itemsize if stored.kind == "S" else 0,
            chunk_size=chunk_size,
            compression=choose("compression", compression, _structs.COMPRESSIONS),
            level=level,
        )
        if stored.subdtype:
            raise ArgumentError(f"give the shape of the dtype {stored} as `row_shape`")
        code = _types.element_code(stored)
        self._together("writer_add_dataset", path, code, options)
        self._row_shapes[steps] = tuple(shape.tolist())
        if _types.item_dtype(stored) is not None:
            self._ragged.add(steps)

    @collective
    def add_group(self, path: str) -> None:
        self._together("writer_add_group", path)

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
        row_shape = self._row_shapes.get(_steps(path))
        if row_shape is None:
            raise NotFoundError(f"no dataset {path} has been added")
        is_ragged = _steps(path) in self._ragged
        code, shape, memory = (
            _arrays.typed_sequences(values, 1 + len(row_shape)) if is_ragged else _arrays.typed(values)
        )
        if shape[:1] == (0,):
            return _structs.WriterRows(path=path)
        if not shape or shape[1:] != row_shape:
            raise ArgumentError(f"{path} takes rows of the shape {row_shape}, not an array of the shape {shape}")
        return _structs.WriterRows(path=path, count=shape[0], values=memory, type=code)

    @collective
    def set_attribute(self, path: str, name: str, values: ArrayLike) -> None:
        """Gives a dataset, a group or "/" an attribute with rank 0's values."""
        code, shape, memory = _arrays.typed(values if self.context.rank == 0 else 0)
        self._together("writer_set_attribute", path, name, code, len(shape), np.array(shape, np.int64), memory)
