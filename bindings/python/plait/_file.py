"""Files of plain bytes that all ranks read and write together."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _arrays, _structs
from ._arrays import Array
from ._blocks import block_to_read, block_to_write
from ._context import Committable, Context, collective, context_or_world
from ._errors import ArgumentError
from ._keywords import spell_checked
from ._library import PathLike, choose, invoke, text_array
from ._selection import Rows, is_one_row, selection_of


@contextmanager
def file_options(hints: Mapping[str, str] | None, **flags: bool) -> Iterator[_structs.FileOptions]:
    info = None
    if hints:
        info = invoke("python_hints_create", text_array([str(text) for pair in hints.items() for text in pair]))
        if not info:
            raise ArgumentError("a hint's key or value is empty, or too long for MPI")
    try:
        yield _structs.FileOptions(hints=info, **{name: bool(flag) for name, flag in flags.items()})
    finally:
        invoke("python_hints_destroy", info)


class File(Committable):
    """Collective. A file of arrays' bytes, as they lie in memory. Offsets are in bytes.

    "create" makes a file that appears at the commit, and "append" adds bytes that stay only if committed; "in_place"
    undoes nothing. Methods are collective unless they say otherwise. Reads fill `out`. With `wait=False` a transfer
    only begins: leave its array alone, and call `end` next.
    """

    _commit_call = "file_commit"
    _began_alone = False

    @collective
    def __init__(
        self,
        path: PathLike,
        mode: Literal["read", "create", "append", "in_place"] = "read",
        *,
        replace: bool = False,
        keep_previous: bool = False,
        no_sync: bool = False,
        hints: Mapping[str, str] | None = None,
        context: Context | None = None,
    ) -> None:
        code = choose("mode", mode, {**_structs.FILE_MODES, "create": -1})
        with file_options(hints, replace=replace, keep_previous=keep_previous, no_sync=no_sync) as options:
            if mode == "create":
                self._open(context_or_world(context), "file_create", "file_destroy", path, options)
            else:
                self._open(context_or_world(context), "file_open", "file_destroy", path, code, options)
        self._needs_commit = mode != "read"

    @collective
    def size(self) -> int:
        size = ctypes.c_int64()
        self._together("file_size", size)
        return size.value

    @collective
    def resize(self, size: int) -> None:
        self._together("file_resize", size)

    @collective
    def reserve(self, size: int) -> None:
        """Sets storage aside, so that a full disk shows now."""
        self._together("file_reserve", size)

    @collective
    def flush(self) -> None:
        """Lets every rank see every rank's writes."""
        self._together("file_flush")

    @collective
    def sync(self) -> None:
        """As `flush`, and puts the writes on storage, without committing them."""
        self._together("file_sync")

    @spell_checked
    def write_at(self, values: ArrayLike, offset: int, *, wait: bool = True) -> None:
        """Not collective. Ranks must keep to different bytes."""
        array = _arrays.packed(_arrays.plain(values))
        self._transfer_alone("file_write_at", wait, offset, array)

    @spell_checked
    def read_at(self, out: Array, offset: int, *, wait: bool = True) -> Array:
        """Not collective. Returns `out`."""
        self._transfer_alone("file_read_at", wait, offset, _arrays.output(out))
        return out

    def _transfer_alone(self, name: str, wait: bool, offset: int, array: Array) -> None:
        self._ranks.run(name, lambda: self._transfer(name, wait, offset, array.nbytes, array), voting=False)
        self._began_alone = not wait

    @collective
    def write_ordered(self, values: ArrayLike, offset: int = 0, *, wait: bool = True) -> int:
        """Writes the ranks' arrays end to end, and returns the offset after the last."""
        return self._ordered("file_write_ordered", _arrays.packed(_arrays.plain(values)), offset, wait)

    @collective
    def read_ordered(self, out: Array, offset: int = 0, *, wait: bool = True) -> int:
        """Fills the ranks' arrays from bytes that lie end to end, and returns the offset after the last."""
        return self._ordered("file_read_ordered", _arrays.output(out), offset, wait)

    def _ordered(self, name: str, array: Array, offset: int, wait: bool) -> int:
        end = ctypes.c_int64()
        self._transfer(name, wait, offset, array.nbytes, array, end)
        return end.value

    @collective
    def write_rows(self, values: ArrayLike, rows: Rows, offset: int = 0, *, wait: bool = True) -> None:
        """Writes values[i] as row rows[i] of an array. The ranks together give each row once."""
        self._rows("file_write_rows", _arrays.packed(_arrays.plain(values)), rows, offset, wait)

    @collective
    def read_rows(self, out: Array, rows: Rows, offset: int = 0, *, wait: bool = True) -> Array:
        """Reads row rows[i] of an array into out[i], and returns `out`."""
        self._rows("file_read_rows", _arrays.output(out), rows, offset, wait)
        return out

    def _rows(self, name: str, array: Array, rows: Any, offset: int, wait: bool) -> None:
        if is_one_row(rows):
            array, rows = array[None], [rows]
        numbers = _arrays.integers(selection_of(rows) if isinstance(rows, str) else rows, "the rows")
        size = _arrays.row_size(array, len(numbers))
        self._transfer(name, wait, offset, size, len(numbers), numbers, array, match=_arrays.element_form(array, 1))

    @collective
    def write_block(
        self, values: ArrayLike, shape: Sequence[int], start: Sequence[int], offset: int = 0, *, wait: bool = True
    ) -> None:
        """Writes this rank's block, at `start` in an array of `shape`. The blocks cover that array once."""
        block, array = block_to_write(values, shape, start)
        self._transfer("file_write_block", wait, offset, block, array, match=_arrays.element_form(array, block.axes))

    @collective
    def read_block(
        self,
        out: Array,
        shape: Sequence[int],
        start: Sequence[int],
        offset: int = 0,
        *,
        stride: Sequence[int] | None = None,
        wait: bool = True,
    ) -> Array:
        """Reads the block at `start` of an array of `shape`, its indices `stride` apart, and returns `out`."""
        block = block_to_read(out, shape, start, stride)
        self._transfer("file_read_block", wait, offset, block, out, match=_arrays.element_form(out, block.axes))
        return out

    def end(self) -> None:
        """Completes the transfer that was begun. Collective if that is."""
        alone, self._began_alone = self._began_alone, False
        self._ranks.run("File.end", lambda: self._transfer("file_end", True), voting=not alone)


@collective
def delete(path: PathLike, *, context: Context | None = None) -> None:
    """Collective. Removes a file that no writer holds, and its journal."""
    context = context_or_world(context)
    context._together("file_delete", context._resource.handle, path)


@collective
def recover(path: PathLike, *, context: Context | None = None) -> bool:
    """Collective. Undoes a change that was cut short, and tells whether there was one."""
    context, rolled_back = context_or_world(context), ctypes.c_int()
    context._together("file_recover", context._resource.handle, path, rolled_back)
    return bool(rolled_back.value)
