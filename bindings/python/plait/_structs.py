"""The structs and enumerations of the C headers, with which the tests compare them."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

from ._library import convert

COMPRESSIONS = {None: 0, "none": 1, "gzip": 2, "zstd": 3}
FORMATS = {"auto": 0, "plain": 1}
MISSING = {"refuse": 0, "skip": 1, "fill": 2, "drop": 3}
OVERLAPS = {"all": 0, "first": 1, "last": 2}
BACK_ENDS = {"auto": 0, "posix": 1, "mpiio": 2}
REDUCTIONS = {"sum": 0, "min": 1, "max": 2, "replace": 3}
ENTRY_KINDS = {"group": 1, "dataset": 2, "other": 3}
TYPE_KINDS = {
    "basic": 1,
    "swapped": 2,
    "text": 3,
    "enum": 4,
    "compound": 5,
    "array": 6,
    "sequence": 7,
    "opaque": 8,
    "other": 9,
}
POPULATION_KINDS = {"nodes": 1, "edges": 2}
KEY_DATASETS = {"numbers": 0, "counts": 1, "both": 2}
FILE_MODES = {"read": 0, "append": 1, "in_place": 2}
LIME_FORMATS = {"ildg": 0, "scidac": 1}
PARTITION_KINDS = {"bisection": 1, "classes": 2, "blocks": 3}
TRANSPORTS = {"mpi": 0, "bp4": 1, "bp5": 2, "sst": 3}


def name_of(code: int, names: dict[str, int]) -> str:
    return next(name for name, value in names.items() if value == code)


def _all(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Sized(ctypes.Structure):
    """A struct that starts with its size. It keeps alive what its fields point to."""

    def __init__(self, **values: Any) -> None:
        kinds = {field[0]: field[1] for field in self._fields_}
        super().__init__(ctypes.sizeof(self), **{name: convert(kinds[name], value) for name, value in values.items()})
        self._kept = values


def struct_array(kind: type[Sized], structs: Sequence[Sized]) -> ctypes.Array[Sized]:
    """Copies of the structs, end to end. The caller keeps the originals alive."""
    return (kind * len(structs))(*structs)


_SIZE = ("size", c_size_t)


class Options(Sized):
    _fields_ = [
        _SIZE,
        ("memory", c_int64),
        *_all(c_int, "threads io"),
        *_all(c_void_p, "user_data warning progress temporary_file hints spellings"),
    ]


class Statistics(Sized):
    _fields_ = [_SIZE, *_all(c_int64, "reads bytes_read writes bytes_written syncs messages bytes_sent collectives")]


class ConcatItem(ctypes.Structure):
    _fields_ = [
        *_all(c_char_p, "path action reason type"),
        ("rank", c_int),
        *_all(c_void_p, "shape chunk"),
        *_all(c_char_p, "filters method"),
        ("axis", c_int),
    ]


class ConcatOptions(Sized):
    _fields_ = [
        _SIZE,
        *_all(c_int, "compression level no_shuffle contiguous"),
        *_all(c_int64, "contiguous_below chunk_size"),
        *_all(c_int, "replace append no_sync dry_run"),
        *_all(c_void_p, "include exclude once stack offsets indptr rebase sum_attributes first_attributes"),
        ("dimension", c_char_p),
        ("key", c_void_p),
        ("key_counts", c_int),
        *_all(c_void_p, "sort_by describe axis"),
        ("new_dimension", c_char_p),
        ("tiles", c_int),
        ("tile_offset", c_char_p),
        *_all(c_int, "format missing overlap nest"),
        *_all(c_void_p, "renumber ids sum set_attributes source_column note"),
        *_all(c_int, "verify through_hdf5"),
    ]


class ConcatSummary(Sized):
    _fields_ = [
        _SIZE,
        *_all(c_int64, "inputs groups datasets input_bytes output_bytes value_bytes warnings"),
        *_all(c_double, "scan_seconds plan_seconds create_seconds move_seconds commit_seconds"),
        ("format", ctypes.c_char * 128),
        ("verify_seconds", c_double),
    ]


class TableEntry(ctypes.Structure):
    _fields_ = [*_all(c_char_p, "path link"), ("kind", c_int)]


class DatasetInfo(Sized):
    _fields_ = [
        _SIZE,
        *_all(c_int64, "rows row_elements element_size"),
        *_all(c_int, "type rank"),
        ("shape", c_void_p),
        ("type_name", c_char_p),
        ("chunk", c_void_p),
        *_all(c_char_p, "layout filters"),
        ("item_size", c_int64),
        *_all(c_int, "item_type stored_type"),
    ]


class Attribute(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        *_all(c_int, "type rank"),
        ("shape", c_void_p),
        ("count", c_int64),
        ("values", c_void_p),
        ("type_name", c_char_p),
    ]


class Member(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("type", c_int), ("offset", c_int64)]


class Label(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("value", c_int64)]


class Datatype(Sized):
    _fields_ = [
        _SIZE,
        *_all(c_int, "kind base"),
        *_all(c_int64, "element_size member_count"),
        ("members", c_void_p),
        ("label_count", c_int64),
        *_all(c_void_p, "labels shape"),
        *_all(c_int, "rank utf8"),
    ]


class TableRequest(Sized):
    _fields_ = [
        _SIZE,
        ("path", c_char_p),
        ("type", c_int),
        *_all(c_int64, "first_column column_count"),
        ("values", c_void_p),
    ]


class WriterOptions(Sized):
    _fields_ = [_SIZE, *_all(c_int, "replace no_sync")]


class DatasetOptions(Sized):
    _fields_ = [
        _SIZE,
        ("row_shape", c_void_p),
        *_all(c_int64, "row_rank string_size chunk_size"),
        *_all(c_int, "compression level"),
        ("chunk_shape", c_void_p),
    ]


class WriterRows(Sized):
    _fields_ = [_SIZE, ("path", c_char_p), ("type", c_int), ("count", c_int64), ("values", c_void_p)]


class PopulationInfo(Sized):
    _fields_ = [
        _SIZE,
        ("name", c_char_p),
        ("rows", c_int64),
        *_all(c_char_p, "source target"),
        ("property_count", c_int64),
        ("properties", c_void_p),
    ]


class PropertyInfo(Sized):
    _fields_ = [_SIZE, ("row_elements", c_int64), *_all(c_int, "type enumerated")]


class PopulationRequest(Sized):
    _fields_ = [_SIZE, ("name", c_char_p), ("type", c_int), *_all(c_void_p, "values present")]


class IndexOptions(Sized):
    _fields_ = [
        _SIZE,
        ("population", c_char_p),
        *_all(c_int64, "source_nodes target_nodes"),
        *_all(c_int, "replace no_sync"),
    ]


class IndexSummary(Sized):
    _fields_ = [_SIZE, *_all(c_int64, "populations edges")]


class KeyOptions(Sized):
    _fields_ = [
        _SIZE,
        *_all(c_int, "datasets replace compression no_shuffle no_sync"),
        *_all(c_void_p, "skip skip_group"),
    ]


class KeyCheckOptions(Sized):
    _fields_ = [_SIZE, ("key", c_char_p), ("order_only", c_int)]


class KeySummary(Sized):
    _fields_ = [_SIZE, *_all(c_int64, "events groups rows")]


class SplitOptions(Sized):
    _fields_ = [_SIZE, *_all(c_char_p, "key balance")]


class SplitInfo(Sized):
    _fields_ = [
        _SIZE,
        ("master", c_char_p),
        *_all(c_int64, "events first_event event_count group_count"),
        ("groups", c_void_p),
    ]


class PlanOptions(Sized):
    _fields_ = [_SIZE, ("message_limit", c_int64), ("check", c_int)]


class PartitionInfo(Sized):
    _fields_ = [_SIZE, ("count", c_int64), *_all(c_int, "kind dimensions")]


class ChannelOptions(Sized):
    _fields_ = [
        _SIZE,
        ("timeout", c_double),
        *_all(c_char_p, "folder parameters"),
        ("server_rank", c_int64),
        *_all(c_int, "transport redev"),
    ]


class FileOptions(Sized):
    _fields_ = [_SIZE, ("hints", c_void_p), *_all(c_int, "replace keep_previous no_sync")]


class FileBlock(Sized):
    _fields_ = [
        _SIZE,
        *_all(c_int64, "axes element_size"),
        *_all(c_void_p, "shape start count memory_shape memory_start memory_order stride"),
    ]


class LimeRecord(Sized):
    _fields_ = [
        _SIZE,
        ("type", c_char_p),
        *_all(c_int64, "offset bytes message"),
        *_all(c_int, "begins_message ends_message"),
    ]


class LimeFieldOptions(Sized):
    _fields_ = [
        _SIZE,
        *_all(c_int, "format stored_type"),
        *_all(c_char_p, "file_xml field_xml lfn datatype"),
        *_all(c_int64, "datacount colors spins"),
    ]


class LimeField(Sized):
    _fields_ = [
        _SIZE,
        *_all(c_int, "format stored_type"),
        ("axes", c_int64),
        ("shape", c_int64 * 8),
        *_all(c_int64, "site_size record file_xml_record field_xml_record lfn_record checksum_record"),
        *_all(c_uint32, "suma sumb"),
    ]
