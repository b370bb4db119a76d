"""Checks numpy arrays before C sees their memory. An input is copied only if it has to be, and an output never."""

from __future__ import annotations

import contextlib
import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _types
from ._errors import ArgumentError
from ._library import invoke, items_at
from ._types import NUMBERS, SEQUENCE, SEQUENCES, STORED, STRING, TEXT, TEXT_KINDS

Array = NDArray[Any]
Shape = tuple[int, ...]


def as_array(values: ArrayLike) -> Array:
    if np.ma.is_masked(values):  # type: ignore[no-untyped-call]
        raise ArgumentError("the array has masked values; fill them first")
    return np.asarray(values)


def packed(array: Array) -> Array:
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy(order="C")


def plain(values: ArrayLike) -> Array:
    """An array whose bytes are its values. It need not be contiguous."""
    array = np.frombuffer(values, np.uint8) if isinstance(values, bytes) else as_array(values)
    if array.dtype.hasobject:
        raise ArgumentError("an array of Python objects holds only pointers, which mean nothing elsewhere")
    return array


def integers(values: ArrayLike, what: str, dtype: DTypeLike = np.int64, axes: int = 1) -> Array:
    array, wanted = as_array(values), np.dtype(dtype)
    if array.ndim != axes:
        raise ArgumentError(f"{what} must have {axes} {'axis' if axes == 1 else 'axes'}, not the shape {array.shape}")
    if array.size and array.dtype.kind not in "iu":
        raise ArgumentError(f"{what} must be integers, not {array.dtype}")
    if array.size and not np.can_cast(array.dtype, wanted):
        limits = np.iinfo(wanted.name)
        if int(array.min()) < limits.min or int(array.max()) > limits.max:
            raise ArgumentError(f"{what} must fit {wanted}")
    return packed(array.astype(wanted, copy=False))


def writable(out: Array) -> Array:
    if not isinstance(out, np.ndarray) or isinstance(out, np.ma.MaskedArray):
        raise ArgumentError(f"`out` must be a numpy array, not {type(out).__name__}")
    if not out.flags.writeable:
        raise ArgumentError("`out` is read-only")
    return plain(out)


def output(out: Array, shape: Shape | None = None, dtype: np.dtype[Any] | None = None) -> Array:
    """Checks an array that C is to fill."""
    writable(out)
    if not (out.flags.c_contiguous and out.flags.aligned):
        raise ArgumentError("`out` must be aligned and contiguous in C order")
    if shape is not None and out.shape != shape:
        raise ArgumentError(f"`out` must have the shape {shape}, not {out.shape}")
    if dtype is not None and out.dtype != dtype:
        raise ArgumentError(f"`out` must have the dtype {dtype}, not {out.dtype}")
    return out


def require_same_length(**arrays: Array) -> None:
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"`{name}` has {len(array)}" for name, array in arrays.items())
        raise ArgumentError(f"the arrays must be of one length, but {lengths}")


def row_size(array: Array, rows: int) -> int:
    """The bytes in each of the `rows` rows that the array must have."""
    if array.shape[:1] != (rows,):
        raise ArgumentError(f"the array must have {rows} rows, not the shape {array.shape}")
    return array.itemsize * math.prod(array.shape[1:])


def element_form(array: Array, axes: int) -> str:
    """What one index of the first `axes` axes holds, for ranks to compare."""
    return f"{_layout(array.dtype)} {array.shape[axes:]}"


def _layout(dtype: np.dtype[Any]) -> str:
    """numpy's `descr` refuses members that do not lie in order, as a file's may not."""
    if dtype.subdtype:
        return f"{_layout(dtype.base)}{dtype.shape}"
    fields = [f"{name}@{offset}: {_layout(field)}" for name, field, offset in _types.fields_of(dtype)]
    return f"{dtype.str}({', '.join(fields)})" if fields else dtype.str


def typed(values: ArrayLike, *, labelled: bool = False) -> tuple[int, Shape, Any]:
    """The plait_type, shape and memory of numbers, texts or records that C is to convert.

    An array of an enum or of booleans counts as its integers, unless it is to stay `labelled`.
    """
    array = as_array(values)
    if array.dtype.kind in TEXT_KINDS:
        # numpy makes text of the numbers in a mixed list, and drops final NULs.
        texts = (array if isinstance(values, np.ndarray) else np.array(values, object)).ravel().tolist()
        return STRING, array.shape, _text_pointers(texts)
    if isinstance(values, (list, tuple)) and _may_be_rounded(array):
        array = _unrounded(array, np.array(values, object))
    array = packed(array.astype(_types.in_machine_order(array.dtype), copy=False))
    numbers = np.dtype(np.uint8) if array.dtype.kind == "b" else _types.unlabelled(array.dtype)
    code = _types.element_code(array.dtype if labelled else numbers)
    return code, array.shape, _pointing(array) if array.dtype.hasobject else array


def _pointing(records: Array) -> Array:
    """A copy with pointers in place of texts."""
    if _types.item_dtype(records.dtype) is not None:
        raise ArgumentError("a record that is written cannot hold ragged rows")
    if not records.dtype.names:
        return _text_pointers(records.ravel().tolist())
    copy = np.zeros(records.shape, _types.with_pointers(records.dtype)).view(_Pointing)
    copy.targets = []
    for name in records.dtype.names:
        member = records[name]
        copy.targets.append(_pointing(member) if member.dtype.hasobject else member)
        copy[name] = copy.targets[-1].reshape(member.shape)
    return copy


def _may_be_rounded(array: Array) -> bool:
    """numpy makes floats of integers that it joins with floats, and of signed with unsigned ones."""
    return array.dtype == np.float64 and bool((np.abs(array) >= 2**53).any())


def _unrounded(floats: Array, numbers: Array) -> Array:
    """The first of floats and integers that holds Python's numbers exactly; failing that, the floats."""
    for dtype in np.float64, np.int64, np.uint64:
        with contextlib.suppress(OverflowError, ValueError):
            if (numbers.astype(dtype).astype(object) == numbers).all():
                return numbers.astype(dtype)
    return floats


def typed_sequences(values: Any, axes: int) -> tuple[int, Shape, Any]:
    """The same for ragged rows: arrays of numbers, in an array or in lists with so many axes."""
    shape: Shape = ()
    rows = [values]
    try:
        for _ in range(axes):
            lengths = {len(row) for row in rows} or {0}
            if len(lengths) > 1:
                raise ArgumentError("only the last axis of ragged rows may differ in length")
            shape, rows = (*shape, *lengths), [part for row in rows for part in row]
        counts = np.fromiter(map(len, rows), np.int64, len(rows))
        # An empty list would count as floats.
        filled = [row for row, count in zip(rows, counts.tolist()) if count]
        if any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, filled))):
            filled = [as_array(row) for row in filled]
        joined = np.concatenate(filled) if filled else np.empty(0)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"ragged rows must be arrays of numbers, in {axes} axes: {error}") from None
    if joined.ndim != 1 or joined.dtype.kind in TEXT_KINDS:
        raise ArgumentError("each element of ragged rows must be an array of numbers with one axis")
    if _may_be_rounded(joined) and any(getattr(row, "dtype", object) != joined.dtype for row in filled):
        joined = _unrounded(joined, np.concatenate([np.array(row, object) for row in filled]))
    code, _, items = typed(joined)
    sequences = np.empty(len(rows), SEQUENCES).view(_Pointing)
    sequences.targets = items
    sequences["count"] = counts
    sequences["items"] = items.ctypes.data + (np.cumsum(counts) - counts) * items.itemsize
    return SEQUENCE + (code if filled else STORED), shape, sequences


class _Pointing(np.ndarray):  # type: ignore[type-arg]
    """Keeps alive what its elements point to."""

    targets: Any


def _text_pointers(texts: list[Any]) -> Array:
    """Encodes the texts all at once, unless some are bytes or hold a NUL."""
    try:
        joined = "\0".join([*texts, ""]).encode("utf-8", "surrogateescape")
    except TypeError:
        joined = b""
    if joined.count(b"\0") != len(texts):
        joined = b"\0".join([*map(_encode_value, texts), b""])
    characters = np.frombuffer(joined, np.uint8)
    starts = np.append(0, np.flatnonzero(characters == 0) + 1)[:-1]
    pointers = (starts + characters.ctypes.data).astype(np.uintp).view(_Pointing)
    pointers.targets = characters
    return pointers


def _encode_value(text: object) -> bytes:
    encoded = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
    if not isinstance(encoded, bytes) or b"\0" in encoded:
        raise ArgumentError(f"{text!r:.80} is not text without NUL characters, nor in an array of numbers")
    return encoded


def room_for(code: int, shape: Shape) -> Array:
    """Memory for values of a plait_type; `finished` makes it what the user sees."""
    return np.empty(shape, np.uintp if code == STRING else NUMBERS[code])


def finished(code: int, room: Array) -> Array:
    return copied(room.ctypes.data, room.size, STRING).reshape(room.shape) if code == STRING else room


def copied(address: int | None, count: int, code: int) -> Array:
    """A copy of values that belong to C."""
    if code == STRING:
        joined = np.empty(invoke("python_join_texts", count, address, None), np.uint8)
        invoke("python_join_texts", count, address, joined)
        return np.array(str(joined.data, "utf-8", "surrogateescape").split("\0")[:-1], TEXT)
    return copied_as(address, (count,), NUMBERS[code])


def copied_as(address: int | None, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """The same for values of any dtype, with all that they point to."""
    room = np.empty(shape, _types.with_pointers(dtype))
    if address and room.size:
        ctypes.memmove(room.ctypes.data, address, room.nbytes)
    return followed(room, dtype)


def followed(room: Array, dtype: np.dtype[Any]) -> Array:
    """The values of a dtype that C has put in `room`, with what their pointers lead to."""
    dtype, item = dtype.base, _types.item_dtype(dtype.base)
    if not dtype.hasobject:
        return room
    if not dtype.names:
        return finished(STRING, packed(room)) if item is None else copied_sequences(packed(room), item)
    records = np.empty(room.shape, dtype)
    for name in dtype.names:
        records[name] = followed(room[name], dtype[name])
    return records


def copied_sequences(sequences: Array, item: np.dtype[Any]) -> Array:
    """A copy of sequences that belong to C, as views of one array of all their items."""
    ends = np.cumsum(sequences["count"]).tolist()
    items = np.empty(ends[-1] if ends else 0, item)
    invoke("python_join_items", sequences.size, sequences, item.itemsize, items)
    arrays = np.empty(sequences.size, _types.ragged(item))
    for index, (start, end) in enumerate(zip([0, *ends], ends)):
        arrays[index] = items[start:end]
    return arrays.reshape(sequences.shape)


def lengths_at(address: int | None, count: int) -> Shape:
    return tuple(items_at(address, count, ctypes.c_int64))
