"""Partition keys: adding them to a file, checking them, and sharing a file's events among ranks."""

from __future__ import annotations

import ctypes
import os
from dataclasses import dataclass
from typing import Literal

from . import _structs
from ._context import Context, Handle, collective, context_or_world
from ._library import Names, PathLike, choose, text_array, texts_at
from ._selection import Selection, taken_over
from ._table import Table, checked_table


@dataclass(frozen=True)
class KeySummary:
    """The events, and the groups and rows that were given a key or checked."""

    events: int
    groups: int
    rows: int


@collective
def add_key(
    path: PathLike,
    columns: Names,
    *,
    datasets: Literal["numbers", "counts", "both"] = "numbers",
    replace: bool = False,
    compression: Literal["none", "gzip", "zstd"] | None = None,
    no_shuffle: bool = False,
    no_sync: bool = False,
    skip: Names = (),
    context: Context | None = None,
) -> KeySummary:
    """Collective. Adds a key made of the master's `columns`, in place. `skip` has globs of groups that get none."""
    context, summary = context_or_world(context), _structs.KeySummary()
    options = _structs.KeyOptions(
        datasets=choose("datasets", datasets, _structs.KEY_DATASETS),
        replace=bool(replace),
        compression=choose("compression", compression, _structs.COMPRESSIONS),
        no_shuffle=bool(no_shuffle),
        no_sync=bool(no_sync),
        skip=text_array(skip),
    )
    context._together("key_add", context._resource.handle, path, text_array(columns), options, summary)
    return KeySummary(summary.events, summary.groups, summary.rows)


@collective
def add_key_column(
    path: PathLike, source: str, like: str, *, dry_run: bool = False, context: Context | None = None
) -> None:
    """Collective. Adds a column beside `like`, in place, in which every row is the first value of `source`."""
    context = context_or_world(context)
    context._together("key_add_column", context._resource.handle, path, source, like, bool(dry_run))


@collective
def check_key(table: Table, key: str | None = None, *, order_only: bool = False) -> KeySummary:
    """Collective. Checks one key, such as "/spill/evt", or all. The first fault is a DataError."""
    options, summary = _structs.KeyCheckOptions(key=key, order_only=bool(order_only)), _structs.KeySummary()
    checked_table(table)._together("key_check", options, summary)
    return KeySummary(summary.events, summary.groups, summary.rows)


class Split(Handle):
    """Collective. Shares a file's events among the ranks, evenly or so that the rows of the group `balance` are.

    `events` are this rank's, of `event_count` in all. `groups` are those that have the key.
    """

    master: str
    groups: list[str]
    events: range
    event_count: int

    @collective
    def __init__(self, table: Table, key: str | None = None, *, balance: str | None = None) -> None:
        options, info = _structs.SplitOptions(key=key, balance=balance), _structs.SplitInfo()
        self._open(checked_table(table), "split_create", "split_destroy", options)
        self._ask("split_describe", info)
        self.master, self.groups = os.fsdecode(info.master), texts_at(info.groups, info.group_count)
        self.events, self.event_count = range(info.first_event, info.first_event + info.event_count), info.events

    @collective
    def select(self, group: str) -> Selection:
        """Collective. The rows of a group that belong to this rank's events."""
        rows = ctypes.c_void_p()
        self._together("split_select", group, rows)
        return taken_over(rows)
