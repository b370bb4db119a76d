"""The blocks of one read of a table. There may be very many, so numpy makes their structs, all at once."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _structs
from ._arrays import Array, Shape
from ._blocks import block_to_read
from ._errors import ArgumentError


def _rows(values: ArrayLike, what: str, axes: int, count: int | None = None) -> Array:
    """One row of integers for each block."""
    array = _arrays.as_array(values)
    array = array.reshape(0, axes) if array.shape == (0,) else array
    expected = (len(np.atleast_1d(array)) if count is None else count, axes)
    if array.shape != expected:
        raise ArgumentError(f"{what} must have the shape {expected}, blocks by axes, not {array.shape}")
    return _arrays.integers(array, what, axes=2)


def one_row(values: Sequence[int] | None, what: str, axes: int) -> list[Array] | None:
    """An argument of read_block, as read_blocks takes it."""
    if values is None:
        return None
    if _arrays.as_array(values).shape != (axes,):
        raise ArgumentError(f"{what} must be a list with a number for each axis of the dataset, which has {axes}")
    return [_arrays.integers(values, what)]


def _addresses(rows: Array) -> Array:
    return np.arange(len(rows)) * rows.shape[1] * rows.itemsize + rows.ctypes.data


class Blocks:
    """They go into the arrays of `out`, or else one after another into an array of `room` elements."""

    def __init__(
        self,
        shape: Shape,
        starts: ArrayLike,
        counts: ArrayLike | None,
        strides: ArrayLike | None,
        out: Iterable[Array] | None,
    ) -> None:
        axes, whole = len(shape), np.array(shape, np.int64)
        self.out = None if out is None else [_arrays.writable(array) for array in out]
        starts = _rows(starts, "`starts`", axes)
        if self.out is not None and len(self.out) != len(starts):
            raise ArgumentError(f"`out` must have an array for each of the {len(starts)} blocks, not {len(self.out)}")
        strides = np.ones_like(starts) if strides is None else _rows(strides, "`strides`", axes, len(starts))
        if counts is None and self.out is None:
            counts = np.maximum(-((starts - whole) // np.maximum(strides, 1)), 0)
        elif counts is None:
            counts = self._shapes_of_out(axes)
        self.counts = _rows(counts, "`counts`", axes, len(starts))
        self.lists = {"start": starts, "count": self.counts, "stride": strides}
        if self.out is not None:
            self._describe_out(shape)
        # C refuses the counts that are cut here.
        self.sizes = np.clip(self.counts, 0, whole).prod(axis=1)
        self.room = int(self.sizes.sum()) if self.out is None else 0

    def _shapes_of_out(self, axes: int) -> list[Shape]:
        shapes = [array.shape for array in self.out or []]
        if any(len(shape) != axes for shape in shapes):
            raise ArgumentError(f"`out` must have the dataset's {axes} axes")
        return shapes

    def _describe_out(self, shape: Shape) -> None:
        given, expected = self._shapes_of_out(len(shape)), list(map(tuple, self.counts.tolist()))
        if given != expected:
            raise ArgumentError(f"`out` must have the shape {str(expected)[1:-1]:.80}, not {str(given)[1:-1]:.80}")
        shapes, orders = self.counts.copy(), np.tile(np.arange(len(shape)), (len(given), 1))
        for at, array in enumerate(self.out or []):
            if not (array.flags.c_contiguous and array.flags.aligned):
                block = block_to_read(array, shape, [0] * len(shape))
                shapes[at], orders[at] = block._kept["memory_shape"], block._kept["memory_order"]
        self.lists.update(memory_shape=shapes, memory_order=orders)

    def dtype(self, wanted: DTypeLike) -> DTypeLike:
        """What is asked for: by default that of `out`, which no other may differ from."""
        if not self.out:
            return wanted
        dtype = self.out[0].dtype if wanted is None else np.dtype(wanted)
        for array in self.out:
            if array.dtype != dtype:
                raise ArgumentError(f"`out` must have the dtype {dtype}, not {array.dtype}")
        return dtype

    def arguments(self, room: Array) -> tuple[int, Array, Array]:
        """The count, the blocks and their values, for C. `room` has the dtype in which it gives them."""
        if self.out and self.out[0].dtype != room.dtype:
            raise ArgumentError("text cannot be read into `out`")
        blocks = np.zeros(len(self.counts), np.dtype(_structs.FileBlock))
        blocks["size"], blocks["axes"] = ctypes.sizeof(_structs.FileBlock), self.counts.shape[1]
        blocks["element_size"] = room.itemsize
        for name, rows in self.lists.items():
            blocks[name] = _addresses(rows)
        if self.out is not None:
            return len(blocks), blocks, np.array([array.ctypes.data for array in self.out], np.uintp)
        return len(blocks), blocks, (np.cumsum(self.sizes) - self.sizes) * room.itemsize + room.ctypes.data

    def results(self, values: Array) -> list[Array]:
        if self.out is not None:
            return self.out
        ends = np.cumsum(self.sizes).tolist()
        return [values[start:end].reshape(count) for start, end, count in zip([0, *ends], ends, self.counts.tolist())]
