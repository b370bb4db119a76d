"""numpy's dtypes as plait_type codes, and back. Enums, strings and ragged rows are marked as h5py marks them."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _structs
from ._errors import ArgumentError, error_for
from ._library import convert, encode, invoke, items_at, lock

STORED, STRING, SEQUENCE = 0, 13, 32
NUMBERS: dict[int, np.dtype[Any]] = {
    code: np.dtype(name)
    for code, name in enumerate(["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", *"fdgDO?eF"], 1)
    if code != STRING
}
TEXT = np.dtype(object)
TEXT_KINDS = "OSTU"
SEQUENCES = np.dtype([("count", np.int64), ("items", np.uintp)])  # plait_sequence
_CODES = {dtype: code for code, dtype in NUMBERS.items()}


def _marked(dtype: DTypeLike, **metadata: Any) -> np.dtype[Any]:
    make: Any = np.dtype  # numpy's older annotations lack `metadata`
    marked: np.dtype[Any] = make(dtype, metadata=metadata)
    return marked


def _mark(dtype: np.dtype[Any], key: str) -> Any:
    return dtype.metadata.get(key) if dtype.metadata else None


def ragged(item: DTypeLike) -> np.dtype[Any]:
    """The dtype of an array whose elements are arrays, as h5py.vlen_dtype makes it."""
    return _marked(object, vlen=np.dtype(item))


def item_dtype(dtype: DTypeLike) -> np.dtype[Any] | None:
    """What a ragged dtype's arrays hold; None for any other dtype."""
    item = _mark(np.dtype(dtype), "vlen")
    return None if item is None or item is str or item is bytes else np.dtype(item)


def labels_of(dtype: np.dtype[Any]) -> dict[str, int] | None:
    """An enum's labels; None for any other dtype."""
    return (dtype.kind in "iu" and _mark(dtype, "enum")) or None


def unlabelled(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """An enum's integer; any other dtype stays as it is."""
    return np.dtype(dtype.str) if labels_of(dtype) else dtype


def in_machine_order(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A record stays as it is, since C swaps members."""
    return dtype if dtype.isnative or dtype.names else dtype.newbyteorder("=")


def fields_of(dtype: np.dtype[Any]) -> list[tuple[str, np.dtype[Any], int]]:
    """Each member's name, dtype and offset."""
    fields: Any = dtype.fields
    return [(name, fields[name][0], fields[name][1]) for name in dtype.names or ()]


def _record(fields: list[tuple[str, np.dtype[Any], int]], size: int) -> np.dtype[Any]:
    layout: Any = {key: [field[at] for field in fields] for at, key in enumerate(["names", "formats", "offsets"])}
    record: np.dtype[Any] = np.dtype(layout | {"itemsize": size})
    return record


def with_pointers(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """How C sees a dtype: texts are pointers, and ragged rows sequences."""
    if not dtype.hasobject:
        return dtype
    if dtype.subdtype:
        return np.dtype((with_pointers(dtype.base), dtype.shape))
    if not dtype.names:
        return np.dtype(np.uintp) if item_dtype(dtype) is None else SEQUENCES
    fields = [(name, with_pointers(field), offset) for name, field, offset in fields_of(dtype)]
    if all(field.itemsize == dtype[name].itemsize for name, field, _ in fields):
        return _record(fields, dtype.itemsize)
    return np.dtype([(name, field) for name, field, _ in fields])


def type_code(dtype: DTypeLike) -> int:
    """The plait_type of numbers or text."""
    dtype = np.dtype(dtype)
    if dtype.kind in TEXT_KINDS:
        return STRING
    if dtype not in _CODES:
        names = ", ".join(map(str, NUMBERS.values()))
        raise ArgumentError(f"the dtype {dtype} is none of these numbers in the machine's byte order: {names}")
    return _CODES[dtype]


def element_code(dtype: DTypeLike) -> int:
    """The plait_type of an HDF5 file's elements: also of enums, records and ragged rows."""
    dtype, item = np.dtype(dtype), item_dtype(dtype)
    if item is not None and (item.kind in TEXT_KINDS or item.hasobject):
        raise ArgumentError(f"ragged rows hold numbers or records of them, not {item}")
    if item is not None:
        return SEQUENCE + element_code(item)
    is_defined = dtype.names or dtype.subdtype or dtype.kind == "c" or labels_of(dtype) or _mark(dtype, "plait_type")
    return member_code(dtype) if is_defined else type_code(dtype)


def member_code(dtype: np.dtype[Any]) -> int:
    """The plait_type that is laid out just as `with_pointers(dtype)` is."""
    labels, item = labels_of(dtype), item_dtype(dtype)
    if dtype.names:
        return _define_compound(dtype)
    if dtype.subdtype:
        shape = np.array(dtype.shape, np.int64)
        return _define("array", base=member_code(dtype.base), rank=len(shape), shape=shape)
    if labels:
        return _define_enum(unlabelled(dtype), labels)
    if item is not None:
        return _define("sequence", base=member_code(item))
    if dtype.kind == "S":
        return _define("text", element_size=dtype.itemsize, utf8=_mark(dtype, "h5py_encoding") == "utf-8")
    if dtype.kind == "c" and dtype not in _CODES:
        part = np.empty(0, dtype).real.dtype
        return _define_compound(np.dtype([("r", part), ("i", part)]))
    if dtype.kind in "iuf" and not dtype.isnative:
        return _define("swapped", base=type_code(in_machine_order(dtype)))
    if dtype.kind in "TU":
        raise ArgumentError(f"text in a record must be bytes of a fixed width or objects, not the dtype {dtype}")
    return int(_mark(dtype, "plait_type") or type_code(dtype))


def _define_compound(dtype: np.dtype[Any]) -> int:
    layout = with_pointers(dtype)
    members = [_structs.Member(encode(name), member_code(dtype[name]), offset) for name, _, offset in fields_of(layout)]
    array = (_structs.Member * len(members))(*members)
    return _define("compound", element_size=layout.itemsize, member_count=len(array), members=array)


def _define_enum(base: np.dtype[Any], labels: dict[str, int]) -> int:
    kind = ctypes.c_uint64 if base.kind == "u" else ctypes.c_int64
    each = [_structs.Label(encode(name), convert(kind, value)) for name, value in labels.items()]
    array = (_structs.Label * len(each))(*each)
    return _define("enum", base=member_code(base), label_count=len(array), labels=array)


def _define(kind: str, **fields: Any) -> int:
    code = ctypes.c_int()
    _call("type_define", _structs.Datatype(kind=_structs.TYPE_KINDS[kind], **fields), code)
    return code.value


def dtype_of(code: int) -> np.dtype[Any]:
    """The dtype that h5py gives a plait_type. What plait does not convert is marked with its code."""
    if code in NUMBERS:
        return NUMBERS[code]
    if code == STRING:
        return _marked(object, vlen=str)
    about = _structs.Datatype()
    _call("type_describe", code, about)
    kind = _structs.name_of(about.kind, _structs.TYPE_KINDS)
    if kind == "swapped":
        return dtype_of(about.base).newbyteorder()
    if kind == "text":
        text = np.dtype(f"S{about.element_size}")
        return _marked(text, h5py_encoding="utf-8") if about.utf8 else text
    if kind == "enum":
        return _enum_dtype(about)
    if kind == "compound":
        return _compound_dtype(about)
    if kind == "array":
        return np.dtype((dtype_of(about.base), tuple(items_at(about.shape, about.rank, ctypes.c_int64))))
    if kind == "sequence":
        return ragged(dtype_of(about.base))
    return _marked(NUMBERS.get(about.base, f"V{about.element_size}"), plait_type=code)


def _enum_dtype(about: _structs.Datatype) -> np.dtype[Any]:
    base, labels = dtype_of(about.base), items_at(about.labels, about.label_count, _structs.Label)
    values = {os.fsdecode(label.name): label.value % 2**64 if base.kind == "u" else label.value for label in labels}
    return _marked(base, enum=values)


def _compound_dtype(about: _structs.Datatype) -> np.dtype[Any]:
    members = items_at(about.members, about.member_count, _structs.Member)
    fields = [(os.fsdecode(member.name), dtype_of(member.type), member.offset) for member in members]
    record = _record(fields, about.element_size)
    if record.names == ("r", "i") and record[0].char in "fdg" and record == [("r", record[0]), ("i", record[0])]:
        return np.dtype(record[0].byteorder + record[0].char.upper())
    if record.itemsize == sum(field.itemsize for _, field, _ in fields):
        return record
    # np.concatenate closes the gaps of a C struct unless its dtype says that it is one.
    aligned = np.dtype([(name, field) for name, field, _ in fields], align=True)
    return aligned if aligned == record else record


@functools.cache
def _context() -> int | None:
    """Types belong to the process, and need a context only for their messages."""
    made = ctypes.c_void_p()
    status = invoke("context_create_local", _structs.Options(threads=1), made)
    if status:
        raise error_for(status, "cannot make a context in which to define types")
    return made.value


def _call(name: str, *values: Any) -> None:
    with lock:
        status = invoke(name, _context(), *values)
        if status:
            raise error_for(status, os.fsdecode(invoke("context_error", _context())))
