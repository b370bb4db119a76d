"""Selections: which rows a rank wants, and in what order."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Iterator
from typing import Any, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _types
from ._context import Context, shared_context
from ._errors import ArgumentError
from ._keywords import spell_checked
from ._library import invoke
from ._resources import Resource


class Selection:
    """Rows in any order, with repeats: from one row number or many, a range, or text such as "5:9,0:3,7".

    It never changes, and serves any context. Nothing about it is collective. `|`, `&` and `-` work as on sets, and give
    ascending rows. Selections are equal if they have the same rows in the same order. Iterating over one, or making an
    array of it, gives its row numbers.
    """

    @spell_checked
    def __init__(self, rows: ArrayLike | range | str = ()) -> None:
        if isinstance(rows, str):
            self._make("selection_parse", _local()._resource.handle, rows)
        elif isinstance(rows, Selection):
            self._make_ranges(rows.ranges)
        elif isinstance(rows, range) and rows.step == 1:
            self._make_ranges([[rows.start, rows.stop]] if rows else [])
        else:
            given: Any = np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
            numbers = _arrays.integers([given] if is_one_row(given) else given, "the rows")
            self._make("selection_create_rows", _local()._resource.handle, len(numbers), numbers)

    @classmethod
    @spell_checked
    def from_ranges(cls, ranges: ArrayLike) -> Selection:
        """From pairs of a first row and the row after the last."""
        selection = cls.__new__(cls)
        selection._make_ranges(ranges)
        return selection

    def _make_ranges(self, ranges: ArrayLike) -> None:
        given = _arrays.as_array(ranges)
        pairs = _arrays.integers(given if given.size else given.reshape(0, 2), "the ranges", axes=2)
        if pairs.shape[1] != 2:
            raise ArgumentError(f"the ranges must be pairs, not of the shape {pairs.shape}")
        self._make("selection_create", _local()._resource.handle, len(pairs), pairs)

    def _make(self, name: str, *values: Any) -> None:
        made = ctypes.c_void_p()
        _local()._alone(name, *values, made)
        self._resource = Resource(self, made.value or 0, "selection_destroy", _local()._resource)

    def _derive(self, name: str, *others: Selection) -> Selection:
        if not all(isinstance(other, Selection) for other in others):
            raise ArgumentError("a Selection combines only with another")
        selection = Selection.__new__(Selection)
        selection._make(name, *(each._resource.handle for each in (self, *others)))
        return selection

    @property
    def ranges(self) -> NDArray[np.int64]:
        """The half-open ranges, as an array of pairs."""
        return _ranges_at(self._resource.handle)

    @property
    def rows(self) -> NDArray[np.int64]:
        """Every row number, in order."""
        starts, ends = self.ranges.T
        lengths = ends - starts
        rows: NDArray[np.int64] = np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(len(self))
        return rows

    def canonical(self) -> Selection:
        """The same rows, ascending and without repeats."""
        return self._derive("selection_canonical")

    def __len__(self) -> int:
        return int(invoke("selection_row_count", self._resource.handle))

    def __iter__(self) -> Iterator[int]:
        return itertools.chain.from_iterable(itertools.starmap(range, self.ranges))

    def __contains__(self, row: Any) -> bool:
        starts, ends = self.ranges.T
        return is_one_row(row) and bool(((starts <= int(row)) & (int(row) < ends)).any())

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> _arrays.Array:
        if copy is False:
            raise ArgumentError("a Selection holds ranges, so an array of its rows is always a copy")
        return self.rows if dtype is None else self.rows.astype(dtype)

    def _runs(self) -> bytes:
        """The ranges without empty ones, and with neighbours joined: the same for the same rows."""
        ranges = self.ranges
        starts, ends = ranges[ranges[:, 0] < ranges[:, 1]].T
        breaks = starts[1:] != ends[:-1]
        return b"".join(part.tobytes() for part in (starts[:1], starts[1:][breaks], ends[:-1][breaks], ends[-1:]))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Selection):
            return NotImplemented
        return self._runs() == other._runs()

    def __hash__(self) -> int:
        return hash(self._runs())

    def __or__(self, other: Selection) -> Selection:
        return self._derive("selection_union", other)

    def __and__(self, other: Selection) -> Selection:
        return self._derive("selection_intersection", other)

    def __sub__(self, other: Selection) -> Selection:
        return self._derive("selection_difference", other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection.from_ranges, (self.ranges,)

    def __repr__(self) -> str:
        ranges = self.ranges
        text = ",".join(f"{start}:{end}" for start, end in ranges[:8]) + (",..." if len(ranges) > 8 else "")
        return f"Selection({text!r})"


Rows = Union[Selection, ArrayLike, range, slice, str]


def _local() -> Context:
    return shared_context("self")


def _ranges_at(selection: int | None) -> NDArray[np.int64]:
    numbers = 2 * invoke("selection_range_count", selection)
    return _arrays.copied(invoke("selection_ranges", selection), numbers, _types.type_code(np.int64)).reshape(-1, 2)


def taken_over(selection: ctypes.c_void_p) -> Selection:
    """Replaces a selection that C made in some context by one that may outlive that context."""
    try:
        return Selection.from_ranges(_ranges_at(selection.value))
    finally:
        invoke("selection_destroy", selection.value)


def is_one_row(rows: object) -> bool:
    """Whether this is a single number, for which, as in numpy, an array has no axis of rows."""
    if isinstance(rows, np.ndarray):
        return rows.ndim == 0 and rows.dtype.kind in "iu" and not isinstance(rows, np.ma.MaskedArray)
    return isinstance(rows, (int, np.integer)) and not isinstance(rows, bool)


def selection_of(rows: Any, count: int | None = None) -> Selection:
    """A slice, a single negative number, and None for all, are taken from `count` rows."""
    if is_one_row(rows) and count is not None and -count <= int(rows) < 0:
        return Selection(count + int(rows))
    if rows is None or isinstance(rows, slice):
        if count is None:
            raise ArgumentError("a slice or None needs one known number of rows; give a range or a Selection")
        return Selection(range(count)[rows or slice(None)])
    return rows if isinstance(rows, Selection) else Selection(rows)
