"""LIME files: records, lattices, and ILDG and SciDAC fields."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _structs, _types
from ._arrays import Array, Shape
from ._blocks import block_to_read, block_to_write
from ._context import Committable, Context, collective, context_or_world
from ._errors import ArgumentError
from ._file import file_options
from ._keywords import spell_checked
from ._library import PathLike, choose, decode

_OPENERS = {"read": "lime_open", "create": "lime_create", "append": "lime_append", "salvage": "lime_salvage"}


@dataclass(frozen=True)
class Record:
    """`offset` and `size` are those of the payload, in bytes."""

    type: str
    offset: int
    size: int
    message: int
    begins_message: bool
    ends_message: bool


@dataclass(frozen=True)
class Field:
    """What a file says about a field, with None for what it leaves out. `record` holds the binary data."""

    format: str
    dtype: np.dtype[Any] | None
    shape: Shape | None
    site_size: int | None
    record: int
    file_xml_record: int | None
    field_xml_record: int | None
    lfn_record: int | None
    checksum: tuple[int, int] | None


def _number_code(dtype: np.dtype[Any]) -> int:
    """The plait_type of a site's numbers. A complex one is two of them."""
    real = np.dtype(f"{dtype.str[0]}f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype
    if real not in [np.dtype(name) for name in ("f4", "f8", "i4", "u4")]:
        kinds = "float32, float64, complex64, complex128, int32 or uint32"
        raise ArgumentError(f"a field holds {kinds} in the machine's byte order, not {dtype}")
    return _types.type_code(real)


class Lime(Committable):
    """Collective. A LIME file. "salvage" reads the whole records before any damage; the other modes are File's.

    A lattice is an array whose first axes are those of `shape`, t z y x, and whose other axes make up a site.
    Methods are collective unless they say otherwise. With `wait=False` a transfer only begins, as in File.
    """

    _commit_call = "lime_commit"

    @collective
    def __init__(
        self,
        path: PathLike,
        mode: Literal["read", "create", "append", "salvage"] = "read",
        *,
        replace: bool = False,
        keep_previous: bool = False,
        no_sync: bool = False,
        hints: Mapping[str, str] | None = None,
        context: Context | None = None,
    ) -> None:
        opener = choose("mode", mode, _OPENERS)
        with file_options(hints, replace=replace, keep_previous=keep_previous, no_sync=no_sync) as options:
            self._open(context_or_world(context), opener, "lime_destroy", path, options)
        self._needs_commit = mode in ("create", "append")

    @property
    def damage(self) -> str | None:
        """What is wrong with a salvaged file."""
        return decode(self._ask("lime_damage"))

    @property
    def record_count(self) -> int:
        return int(self._ask("lime_record_count"))

    @property
    def field_count(self) -> int:
        """The fields that the file had when it was opened."""
        return int(self._ask("lime_field_count"))

    @spell_checked
    def record(self, number: int) -> Record:
        """Not collective."""
        found = _structs.LimeRecord()
        self._alone("lime_get_record", number, found)
        flags = bool(found.begins_message), bool(found.ends_message)
        return Record(os.fsdecode(found.type), found.offset, found.bytes, found.message, *flags)

    @spell_checked
    def find(self, type: str, start: int = 0) -> int | None:
        """Not collective. The number of the first record of this type from `start` on."""
        return _known(self._ask("lime_find", type, start))

    @collective
    def add_record(self, type: str, size: int, *, ends_message: bool = True) -> int:
        """Adds a record with room for `size` bytes, and returns its number."""
        number = ctypes.c_int64()
        self._together("lime_add_record", type, size, bool(ends_message), number)
        return number.value

    @collective
    def write(self, record: int, payload: ArrayLike, offset: int = 0) -> None:
        """Writes rank 0's bytes into a record. Every rank gives as many."""
        array = _arrays.packed(_arrays.plain(payload.encode() if isinstance(payload, str) else payload))
        self._transfer("lime_write", True, record, offset, array.nbytes, array)

    @collective
    def read(self, record: int, offset: int = 0, size: int | None = None) -> bytes:
        """Gives every rank a record's bytes, by default to its end."""
        size = self.record(record).size - offset if size is None else size
        payload = np.empty(max(size, 0), np.uint8)
        self._transfer("lime_read", True, record, offset, size, payload)
        return payload.tobytes()

    @collective
    def write_lattice(
        self,
        record: int,
        sites: ArrayLike,
        shape: Sequence[int],
        start: Sequence[int],
        offset: int = 0,
        *,
        wait: bool = True,
    ) -> None:
        """Writes this rank's block into a record, with its bytes neither swapped nor summed."""
        block, array = block_to_write(sites, shape, start)
        form = _arrays.element_form(array, block.axes)
        self._transfer("lime_write_lattice", wait, record, offset, block, array, match=form)

    @collective
    def read_lattice(
        self,
        record: int,
        out: Array,
        shape: Sequence[int],
        start: Sequence[int],
        offset: int = 0,
        *,
        stride: Sequence[int] | None = None,
        wait: bool = True,
    ) -> Array:
        """Reads this rank's block of a record as it is stored, and returns `out`."""
        block = block_to_read(out, shape, start, stride)
        form = _arrays.element_form(out, block.axes)
        self._transfer("lime_read_lattice", wait, record, offset, block, out, match=form)
        return out

    @collective
    def write_field(
        self,
        sites: ArrayLike,
        shape: Sequence[int],
        start: Sequence[int],
        *,
        format: Literal["ildg", "scidac"] = "ildg",
        stored_dtype: DTypeLike = None,
        file_xml: str | None = None,
        field_xml: str | None = None,
        lfn: str | None = None,
        datatype: str | None = None,
        datacount: int = 0,
        colors: int = 0,
        spins: int = 0,
        wait: bool = True,
    ) -> None:
        """Adds a field with its metadata and checksum. The options are those of plait/lime.h."""
        given = _arrays.plain(sites)
        block, array = block_to_write(given.astype(given.dtype.newbyteorder("="), copy=False), shape, start)
        options = _structs.LimeFieldOptions(
            format=choose("format", format, _structs.LIME_FORMATS),
            stored_type=_types.STORED if stored_dtype is None else _number_code(np.dtype(stored_dtype)),
            file_xml=file_xml,
            field_xml=field_xml,
            lfn=lfn,
            datatype=datatype,
            datacount=datacount,
            colors=colors,
            spins=spins,
        )
        form = _arrays.element_form(array, block.axes)
        self._transfer("lime_write_field", wait, block, _number_code(array.dtype), array, options, match=form)

    @collective
    def field(self, number: int = 0) -> Field:
        found = _structs.LimeField()
        self._together("lime_get_field", number, found)
        return Field(
            format=_structs.name_of(found.format, _structs.LIME_FORMATS),
            dtype=_types.NUMBERS.get(found.stored_type),
            shape=tuple(found.shape[: found.axes]) or None,
            site_size=found.site_size or None,
            record=found.record,
            file_xml_record=_known(found.file_xml_record),
            field_xml_record=_known(found.field_xml_record),
            lfn_record=_known(found.lfn_record),
            checksum=(found.suma, found.sumb) if found.checksum_record >= 0 else None,
        )

    @collective
    def read_field(
        self,
        number: int,
        out: Array,
        shape: Sequence[int],
        start: Sequence[int],
        *,
        stride: Sequence[int] | None = None,
        skip_checksum: bool = False,
        wait: bool = True,
    ) -> Array:
        """Reads this rank's block of a field in the precision of `out`, checks the checksum, and returns `out`."""
        block = block_to_read(out, shape, start, stride)
        self._transfer("lime_read_field", wait, number, block, _number_code(out.dtype), bool(skip_checksum), out)
        return out

    @collective
    def verify_field(self, number: int = 0, site_size: int = 0) -> tuple[int, int]:
        """Computes a field's checksum. A difference from the stored one is a DataError."""
        sums = (ctypes.c_uint32 * 2)()
        self._together("lime_verify_field", number, site_size, sums)
        return sums[0], sums[1]

    @collective
    def end(self) -> None:
        """Completes the transfer that was begun, if there is one."""
        self._transfer("lime_end", True)


def _known(record: int) -> int | None:
    return record if record >= 0 else None
