"""A rank's block of a larger array. Its strides tell C about halos and transposes, so such views need no copy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _mpi, _structs
from ._arrays import Array, Shape
from ._context import Context, shared_context
from ._errors import ArgumentError
from ._keywords import spell_checked
from ._library import invoke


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


def _describe(
    array: Array, shape: Sequence[int], start: Sequence[int], stride: Sequence[int] | None = None
) -> _structs.FileBlock | None:
    whole = _arrays.integers(shape, "`shape`")
    axes = len(whole)
    corner = _arrays.integers(start, "`start`")
    if len(corner) != axes or array.ndim < axes:
        raise ArgumentError(f"`shape` has {axes} axes, but `start` has {len(corner)} and the array {array.ndim}")
    every = None if stride is None else _arrays.integers(stride, "`stride`")
    if every is not None and len(every) != axes:
        raise ArgumentError(f"`shape` has {axes} axes, but `stride` has {len(every)}")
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
        stride=every,
    )


def block_to_write(values: ArrayLike, shape: Sequence[int], start: Sequence[int]) -> tuple[_structs.FileBlock, Array]:
    array = _arrays.plain(values)
    block = _describe(array, shape, start)
    return (block, array) if block else block_to_write(array.copy(order="C"), shape, start)


def block_to_read(
    out: Array, shape: Sequence[int], start: Sequence[int], stride: Sequence[int] | None = None
) -> _structs.FileBlock:
    block = _describe(_arrays.writable(out), shape, start, stride)
    if not block:
        raise ArgumentError("`out` must be contiguous, or a transpose of such an array or a slice of it without steps")
    return block


def _fill_dimensions(given: list[int], size: int) -> list[int]:
    """Replaces the zeros by the factors of `size` that are left, as near to equal as may be and the largest first."""
    left, rest = divmod(size, math.prod(length for length in given if length))
    if rest or min(given) < 0 or (left > 1 and 0 not in given):
        raise ArgumentError(f"the `dimensions` {tuple(given)} make no grid of {size} ranks")
    primes = []
    for factor in range(2, left + 1):
        while left % factor == 0:
            primes.append(factor)
            left //= factor
    free = [1] * given.count(0)
    for prime in reversed(primes):
        free = sorted([free[0] * prime, *free[1:]])
    return [length or free.pop() for length in given]


def _block_of_rank(context: Context, whole: list[int], mapping: list[int], given: list[int]) -> tuple[Shape, Shape]:
    if len(given) != len(whole) or min(whole, default=-1) < 0:
        raise ArgumentError("`shape` needs one or more lengths, none negative, and `dimensions` as many")
    if sorted(mapping) != list(range(len(whole))):
        raise ArgumentError("the mapping must name each dimension of the grid once")
    parts = _fill_dimensions(given, context.size)
    place = np.unravel_index(context.rank, parts)
    start, end = (
        tuple(invoke("block_start", length, parts[along], place[along] + past) for length, along in zip(whole, mapping))
        for past in (0, 1)
    )
    return start, tuple(high - low for low, high in zip(start, end))


@spell_checked
def grid_block(
    grid: _mpi.Communicator | Context | Literal["world", "self"],
    shape: Sequence[int],
    mapping: Sequence[int] | None = None,
    *,
    dimensions: Sequence[int] | None = None,
) -> tuple[Shape, Shape]:
    """Not collective, but for the first use of "world". The start and the count of this rank's block.

    `grid` is a Cartesian communicator of mpi4py; or "world", "self" or a context, whose ranks then fill a grid of
    `dimensions` in C order. A dimension of 0, the default, is chosen. The array's axis i is split along the grid's
    dimension mapping[i], by default i.
    """
    whole = _arrays.integers(shape, "`shape`")
    along = _arrays.integers(range(len(whole)) if mapping is None else mapping, "`mapping`")
    _arrays.row_size(along, len(whole))
    if grid == "world" or grid == "self":
        grid = shared_context("world" if grid == "world" else "self")
    if isinstance(grid, Context):
        given = _arrays.integers([0] * len(whole) if dimensions is None else dimensions, "`dimensions`")
        return _block_of_rank(grid, whole.tolist(), along.tolist(), given.tolist())
    if dimensions is not None or isinstance(grid, str):
        raise ArgumentError("`grid` must be 'world', 'self' or a Context, or without `dimensions` a communicator")
    comm = _mpi.handle_of(grid)
    start, count = np.zeros_like(whole), np.zeros_like(whole)
    # A shared context may date from before MPI started.
    with Context("self") as context:
        handle = context._resource.handle
        context._alone("file_grid_block_f", handle, comm, len(whole), whole, along, start, count)
    return tuple(start.tolist()), tuple(count.tolist())
