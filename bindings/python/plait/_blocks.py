"""A rank's block of a larger array. Its strides tell C about halos and transposes, so such views need no copy."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _mpi, _structs
from ._arrays import Array, Shape
from ._context import Context
from ._errors import ArgumentError


def _memory_layout(array: Array, axes: int) -> tuple[list[int], list[int]] | None:
    """The shape and the order of axes of a dense array that has `array` in its corner, if there is one."""
    shape = list(array.shape[:axes])
    if not array.flags.aligned:
        return None
    if array.flags.c_contiguous:
        return shape, list(range(axes))
    element = array[(slice(1),) * axes]
    moving = sorted((axis for axis in range(axes) if shape[axis] > 1), key=lambda axis: -array.strides[axis])
    thin = [axis for axis in range(axes) if axis not in moving]
    if not element.flags.c_contiguous:
        return None
    strides = [array.strides[axis] for axis in moving]
    if strides[-1] != element.nbytes:
        # An axis that is one cell thick can account for the gaps between elements.
        if not thin or strides[-1] <= 0:
            return None
        moving.append(thin.pop())
        strides.append(element.nbytes)
    for inner, outer_stride, inner_stride in zip(moving[1:], strides, strides[1:]):
        length, rest = divmod(outer_stride, inner_stride)
        if rest or length < shape[inner]:
            return None
        shape[inner] = length
    return shape, thin + moving


def _describe(array: Array, shape: Sequence[int], start: Sequence[int]) -> _structs.FileBlock | None:
    whole = _arrays.integers(shape, "`shape`")
    axes = len(whole)
    corner = _arrays.integers(start, "`start`")
    if len(corner) != axes or array.ndim < axes:
        raise ArgumentError(f"`shape` has {axes} axes, but `start` has {len(corner)} and the array {array.ndim}")
    layout = _memory_layout(array, axes)
    if layout is None:
        return None
    return _structs.FileBlock(
        axes=axes,
        element_size=array.itemsize * math.prod(array.shape[axes:]),
        shape=whole,
        start=corner,
        count=np.array(array.shape[:axes], np.int64),
        memory_shape=np.array(layout[0], np.int64),
        memory_order=np.array(layout[1], np.int64),
    )


def block_to_write(values: ArrayLike, shape: Sequence[int], start: Sequence[int]) -> tuple[_structs.FileBlock, Array]:
    array = _arrays.plain(values)
    block = _describe(array, shape, start)
    return (block, array) if block else block_to_write(array.copy(order="C"), shape, start)


def block_to_read(out: Array, shape: Sequence[int], start: Sequence[int]) -> _structs.FileBlock:
    block = _describe(_arrays.writable(out), shape, start)
    if not block:
        raise ArgumentError("`out` must be contiguous, or a transpose of such an array or a slice of it without steps")
    return block


def grid_block(
    grid: _mpi.Communicator, shape: Sequence[int], mapping: Sequence[int] | None = None
) -> tuple[Shape, Shape]:
    """Not collective. The start and the count of this rank's block, for a Cartesian communicator of mpi4py.

    The array's axis i is split along the grid's dimension mapping[i], by default i.
    """
    whole = _arrays.integers(shape, "`shape`")
    dimensions = _arrays.integers(range(len(whole)) if mapping is None else mapping, "`mapping`")
    _arrays.row_size(dimensions, len(whole))
    comm = _mpi.handle_of(grid)
    start, count = np.zeros_like(whole), np.zeros_like(whole)
    # A shared context may date from before MPI started.
    with Context("self") as context:
        handle = context._resource.handle
        context._alone("file_grid_block_f", handle, comm, len(whole), whole, dimensions, start, count)
    return tuple(start.tolist()), tuple(count.tolist())
