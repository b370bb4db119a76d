"""Loads the shared object, declares its functions, and turns Python values into their arguments without loss."""

from __future__ import annotations

import ctypes
import operator
import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, Union

import numpy as np

from ._errors import ArgumentError

Choice = TypeVar("Choice")
PathLike = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
Paths = Union[PathLike, Iterable[PathLike]]
Names = Union[str, Iterable[str]]

# p is any pointer but text, and v is void.
CODES: dict[str, Any] = {
    "i": ctypes.c_int,
    "q": ctypes.c_int64,
    "z": ctypes.c_size_t,
    "t": ctypes.c_char_p,
    "p": ctypes.c_void_p,
    "v": None,
}

# "result:arguments" of plait_NAME. The tests compare these with the headers.
PROTOTYPES = {
    "context_create_local": "i:pp",
    "launched_alone": "i:",
    "launch_error": "t:i",
    "context_agree": "i:pitt",
    "context_error": "t:p",
    "context_statistics": "v:pp",
    "context_destroy": "v:p",
    "block_start": "q:qii",
    "version": "t:",
    "dependencies": "t:",
    "concat": "i:ptqppp",
    "extract": "i:ptqpppp",
    "verify": "i:ptqppp",
    "concat_order": "i:pqppp",
    "selection_create": "i:pqpp",
    "selection_create_rows": "i:pqpp",
    "selection_parse": "i:ptp",
    "selection_row_count": "q:p",
    "selection_range_count": "q:p",
    "selection_ranges": "p:p",
    "selection_canonical": "i:pp",
    "selection_union": "i:ppp",
    "selection_intersection": "i:ppp",
    "selection_difference": "i:ppp",
    "selection_destroy": "v:p",
    "type_define": "i:ppp",
    "type_describe": "i:pip",
    "table_open": "i:pqpp",
    "table_list": "i:ptipp",
    "table_describe": "i:ptp",
    "table_stored_size": "i:ptp",
    "table_read_many": "i:ppqp",
    "table_read_blocks": "i:ptiqpp",
    "table_read_attribute": "i:pttipp",
    "table_list_attributes": "i:ptpp",
    "table_destroy": "v:p",
    "writer_create": "i:ptpp",
    "writer_open": "i:ptpp",
    "writer_describe": "i:ptp",
    "writer_write_block": "i:ptippp",
    "writer_append_block": "i:ptippp",
    "writer_add_dataset": "i:ptip",
    "writer_add_group": "i:pt",
    "writer_append_many": "i:pqp",
    "writer_set_attribute": "i:pttiipp",
    "writer_commit": "i:p",
    "writer_destroy": "v:p",
    "population_list": "i:pipp",
    "population_open": "i:pitp",
    "population_describe": "v:pp",
    "population_describe_property": "i:ptp",
    "population_read": "i:ppqp",
    "population_read_labels": "i:ptqpp",
    "population_afferent": "i:ppp",
    "population_efferent": "i:ppp",
    "population_connecting": "i:pppp",
    "population_destroy": "v:p",
    "population_index": "i:ptpp",
    "key_add": "i:ptppp",
    "key_add_column": "i:pttti",
    "key_check": "i:ppp",
    "split_create": "i:ppp",
    "split_describe": "v:pp",
    "split_select": "i:ptp",
    "split_destroy": "v:p",
    "plan_create": "i:pqpp",
    "plan_create_batches": "i:pqppp",
    "plan_create_varying": "i:pppp",
    "plan_configure": "i:pp",
    "plan_item_count": "q:p",
    "plan_received_count": "q:p",
    "plan_source_count": "i:p",
    "plan_sources": "p:p",
    "plan_source_offsets": "p:p",
    "plan_destroy": "v:p",
    "exchange": "i:pzpp",
    "exchange_reverse": "i:pzpp",
    "exchange_progress": "i:pp",
    "exchange_end": "i:p",
    "forest_create": "i:pqqpppp",
    "forest_configure": "i:pp",
    "forest_broadcast": "i:pzpp",
    "forest_reduce": "i:piiqpp",
    "forest_progress": "i:pp",
    "forest_end": "i:p",
    "forest_destroy": "v:p",
    "partition_create_bisection": "i:piiqppp",
    "partition_create_cuts": "i:piqppp",
    "partition_create_classes": "i:pqpppp",
    "partition_create_blocks": "i:piqp",
    "partition_describe": "v:pp",
    "partition_locate_points": "i:piqpp",
    "partition_locate_classes": "i:pqppp",
    "partition_locate_ids": "i:pqpp",
    "partition_destroy": "v:p",
    "channel_open_server_f": "i:ptippp",
    "channel_open_client_f": "i:ptipp",
    "channel_partition": "p:p",
    "channel_peer_ranks": "i:p",
    "channel_begin_send": "i:p",
    "channel_send": "i:ptipp",
    "channel_begin_receive": "i:p",
    "channel_receive": "i:ptipp",
    "channel_end_phase": "i:p",
    "channel_close": "i:p",
    "channel_destroy": "v:p",
    "layout_create": "i:pqpp",
    "layout_create_batches": "i:pqppp",
    "layout_open": "i:ptp",
    "layout_count": "q:p",
    "layout_peer_count": "i:p",
    "layout_peers": "v:ppp",
    "layout_destroy": "v:p",
    "file_create": "i:ptpp",
    "file_open": "i:ptipp",
    "file_commit": "i:p",
    "file_destroy": "v:p",
    "file_delete": "i:pt",
    "file_recover": "i:ptp",
    "file_size": "i:pp",
    "file_resize": "i:pq",
    "file_reserve": "i:pq",
    "file_flush": "i:p",
    "file_sync": "i:p",
    "file_write_at": "i:pqqp",
    "file_read_at": "i:pqqp",
    "file_write_ordered": "i:pqqpp",
    "file_read_ordered": "i:pqqpp",
    "file_write_rows": "i:pqqqpp",
    "file_read_rows": "i:pqqqpp",
    "file_write_block": "i:pqpp",
    "file_read_block": "i:pqpp",
    "file_end": "i:p",
    "lime_create": "i:ptpp",
    "lime_open": "i:ptpp",
    "lime_salvage": "i:ptpp",
    "lime_append": "i:ptpp",
    "lime_commit": "i:p",
    "lime_destroy": "v:p",
    "lime_damage": "t:p",
    "lime_record_count": "q:p",
    "lime_get_record": "i:pqp",
    "lime_find": "q:ptq",
    "lime_add_record": "i:ptqip",
    "lime_write": "i:pqqqp",
    "lime_read": "i:pqqqp",
    "lime_write_lattice": "i:pqqpp",
    "lime_read_lattice": "i:pqqpp",
    "lime_write_field": "i:ppipp",
    "lime_field_count": "q:p",
    "lime_get_field": "i:pqp",
    "lime_read_field": "i:pqpiip",
    "lime_verify_field": "i:pqqp",
    "lime_end": "i:p",
    "mpi_start": "i:",
    "mpi_running": "i:",
    "mpi_world": "i:",
    "mpi_self": "i:",
    "mpi_world_size": "i:",
    "context_rank": "i:p",
    "context_size": "i:p",
    "context_create_f": "i:ipp",
    "file_grid_block_f": "i:piqpppp",
    "python_mpi_is_foreign": "i:",
    "python_mpi_version": "t:",
    "python_hints_create": "p:p",
    "python_hints_destroy": "v:p",
    "python_note_temporary_file": "v:pti",
    "python_hold_signals": "i:",
    "python_release_signals": "v:",
    "python_join_texts": "q:qpp",
    "python_join_items": "q:qpqp",
}
_TRANSFERS = [
    "exchange",
    "exchange_reverse",
    "forest_broadcast",
    "forest_reduce",
    *(f"file_{way}_{what}" for way in ("read", "write") for what in ("at", "ordered", "rows", "block")),
    *(f"lime_{way}_{what}" for way in ("read", "write") for what in ("lattice", "field")),
]
PROTOTYPES.update({f"{name}_begin": PROTOTYPES[name] for name in _TRANSFERS})


def _load() -> dict[str, Any]:
    path = Path(__file__).with_name("libplait_python.so")
    try:
        # Its symbols stay local, so h5py may bring another HDF5.
        library = ctypes.CDLL(str(path), ctypes.RTLD_LOCAL)
    except OSError as error:
        raise ImportError(f"plait's library is not built, or lacks the MPI or HDF5 of its build: {error}") from error
    loaded = {}
    for name, prototype in PROTOTYPES.items():
        function = loaded[name] = library[f"plait_{name}"]
        function.restype, function.argtypes = CODES[prototype[0]], [CODES[code] for code in prototype[2:]]
    # An MPI that was loaded earlier, with global symbols, answers in place of plait's own.
    if loaded["python_mpi_is_foreign"]():
        found = loaded["python_mpi_version"]().decode().splitlines()[0]
        raise ImportError(f"plait was built with one MPI, but mpi4py with another, or some other module: {found}")
    return loaded


functions = _load()

# ctypes lets other threads run during a call, and the garbage collector may destroy a handle on any of them.
lock = threading.RLock()


def encode(text: PathLike) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ArgumentError(f"{text!r:.80} holds a NUL character")
    return encoded


def decode(text: bytes | None) -> str | None:
    return None if text is None else os.fsdecode(text)


def listed(texts: Paths) -> list[Any]:
    """One text is a list of one, and never a list of its letters."""
    if isinstance(texts, (set, frozenset)):
        raise ArgumentError("a set has no order; sort it first")
    return [texts] if isinstance(texts, (str, bytes, os.PathLike)) else list(texts)


def text_array(texts: Paths) -> ctypes.Array[ctypes.c_char_p]:
    """Pointers to the texts, and then NULL."""
    encoded: list[Any] = [encode(text) for text in listed(texts)]
    array = (ctypes.c_char_p * (len(encoded) + 1))()
    array[:-1] = encoded
    return array


def items_at(address: int | None, count: int, kind: Any) -> list[Any]:
    """The items of a C array."""
    return list((kind * count).from_address(address)[:]) if address and count else []


def texts_at(address: int | None, count: int) -> list[str]:
    return [os.fsdecode(text) for text in items_at(address, count, ctypes.c_char_p)]


def choose(what: str, name: Any, choices: Mapping[Any, Choice]) -> Choice:
    if name not in choices:
        raise ArgumentError(f"{what} must be one of {', '.join(map(repr, choices))}, not {name!r}")
    return choices[name]


def convert(kind: Any, value: Any) -> Any:
    """`value` as ctypes takes it for a `kind`, where ctypes itself would cut numbers and texts short in silence.

    The caller keeps alive whatever a pointer is taken from.
    """
    if kind is ctypes.c_void_p:
        if isinstance(value, np.ndarray):
            return value.ctypes.data
        return value if value is None or isinstance(value, int) else ctypes.addressof(value)
    if kind is ctypes.c_char_p:
        return None if value is None else encode(value)
    if kind is ctypes.c_double:
        return value
    number = operator.index(value)
    if kind(number).value != number:
        raise ArgumentError(f"{number} is out of range")
    return number


def arguments_for(name: str, values: Iterable[Any]) -> list[Any]:
    return [convert(kind, value) for kind, value in zip(functions[name].argtypes, values)]


def invoke(name: str, *values: Any) -> Any:
    """Calls plait_NAME on this rank alone, and returns its result."""
    with lock:
        return functions[name](*arguments_for(name, values))
