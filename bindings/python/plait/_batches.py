"""A short way for the reads that a data loader repeats: the same datasets at other row numbers, on one rank.

Their requests are made once. Whatever is unusual or fails takes the long way, which also says what is wrong.
"""

from __future__ import annotations

import copy
import ctypes
import functools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np

from . import _structs
from ._arrays import Array
from ._context import Handle
from ._errors import Error
from ._keywords import Function
from ._library import functions, lock
from ._selection import is_one_row

Key = tuple[tuple[str, Any], ...]  # each path, with the dtype that is wanted

_MOST_BATCHES = 1024
_UNPREPARED = object()

_create, _read, _destroy = (
    functions[name] for name in ("selection_create_rows", "table_read_many", "selection_destroy")
)


def _is_plain(dtype: Any) -> bool:
    """Whether it can be a key. An object of numpy.dtype cannot, for an enum's equals that of its integers."""
    return dtype is None or isinstance(dtype, (str, type))


def _numbers(rows: Any) -> Array | None:
    """With no axis if it is a single row."""
    if type(rows) is not np.ndarray:
        if type(rows) is not list and not is_one_row(rows):
            return None
        try:
            rows = np.array(rows)
        except (TypeError, ValueError, OverflowError):
            return None
    return rows.astype(np.int64, copy=False) if rows.ndim <= 1 and rows.dtype.kind in "iu" else None


def _address(values: Array) -> int:
    """The first way is quicker, but only for what Python's buffers can describe."""
    if values.size and not values.dtype.names:
        return ctypes.addressof(ctypes.c_char.from_buffer(values.data))
    return int(values.ctypes.data)


class Batch:
    """Made from the requests for no rows, and the arrays that C would fill."""

    def __init__(self, table: Handle, requests: Sequence[_structs.Sized], results: Mapping[str, Array]) -> None:
        self._originals = requests  # which hold the paths
        self._requests = _structs.struct_array(_structs.TableRequest, requests)
        self._parts = [
            (path, self._requests[at], values.shape[1:], values.dtype)
            for at, (path, values) in enumerate(results.items())
        ]
        self._handles = table.context._resource.handle, table._resource.handle

    def read(self, rows: Any) -> dict[str, Array] | None:
        """None if the long way must be taken. The caller has the lock, and the table is open."""
        numbers = _numbers(rows)
        if numbers is None:
            return None
        count, results = numbers.size, {}
        for path, request, shape, dtype in self._parts:
            # The names of a dtype can be changed in place.
            results[path] = values = np.empty((count, *shape), copy.deepcopy(dtype) if dtype.names else dtype)
            request.values = _address(values)
        (context, table), selection = self._handles, ctypes.c_void_p()
        try:
            if _create(context, count, numbers.tobytes(), ctypes.byref(selection)):
                return None
            if _read(table, selection, len(self._parts), self._requests):
                return None
        finally:
            _destroy(selection)
        return results if numbers.ndim else {path: values[0] for path, values in results.items()}


def _note_or_prepare(table: Any, key: Key) -> None:
    """A dataset that is read only once is spared the preparing."""
    batches = table._batches
    if key not in batches:
        if len(batches) < _MOST_BATCHES:
            batches[key] = _UNPREPARED
    elif batches[key] is _UNPREPARED:
        batches[key] = None
        with suppress(Error):
            batches[key] = table._prepare_batch(dict(key))


def _read_batch(table: Any, key: Key, rows: Any) -> dict[str, Array] | None:
    with lock:
        ranks = table._ranks
        if ranks.size > 1 or ranks.is_busy or not table._resource.is_open:
            return None
        batch = table._batches.get(key)
        if type(batch) is Batch:
            return batch.read(rows)
        _note_or_prepare(table, key)
        return None


def batched(read: Function) -> Function:
    """For Table.read. Wrong arguments are left to the long way, where all ranks learn of them."""

    @functools.wraps(read)
    def run(table: Any, *arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, keywords["rows"]) if "rows" in keywords else arguments
        dtype = keywords.get("dtype")
        is_usual = not keywords or (keywords.keys() <= {"rows", "dtype"} and _is_plain(dtype))
        if is_usual and len(given) == 2 and type(given[0]) is str:
            results = _read_batch(table, ((given[0], dtype),), given[1])
            if results is not None:
                return results[given[0]]
        return read(table, *arguments, **keywords)

    return cast(Function, run)


def batched_many(read_many: Function) -> Function:
    """For Table.read_many."""

    @functools.wraps(read_many)
    def run(table: Any, *arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, keywords["rows"]) if "rows" in keywords else arguments
        paths = given[0] if len(given) == 2 and keywords.keys() <= {"rows"} else None
        if isinstance(paths, (dict, list, tuple)) and paths and all(type(path) is str for path in paths):
            dtypes = paths if isinstance(paths, dict) else dict.fromkeys(paths)
            is_plain = all(map(_is_plain, dtypes.values()))
            results = _read_batch(table, tuple(dtypes.items()), given[1]) if is_plain else None
            if results is not None:
                return results
        return read_many(table, *arguments, **keywords)

    return cast(Function, run)
