"""Handles that a worker can use. Where one is unpickled, or forked away from its ranks, it opens again on first use.

Not before, because multiprocessing loses a task that fails to unpickle, and then waits for it for ever.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _mpi
from ._context import Context, Handle, lone_context
from ._errors import ArgumentError, StorageError
from ._library import lock

_OF_ONE_PROCESS = ("context", "_parent", "_ranks", "_resource", "_batches")
_MOST_STAMPS = 10_000  # in a job of several ranks, each of which asks about every file

_opened: weakref.WeakValueDictionary[int, Portable] = weakref.WeakValueDictionary()


def _stamp(path: bytes) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class Origin:
    """The files that a table has opened, and the resources that it had."""

    def __init__(self, paths: Iterable[bytes], context: Context) -> None:
        self.paths = [path if os.path.isabs(path) else os.path.join(os.getcwdb(), path) for path in paths]
        is_cheap = context._ranks.size == 1 or context._ranks.size * len(self.paths) <= _MOST_STAMPS
        self._stamps = [_stamp(path) for path in self.paths] if is_cheap else []
        self._settings, self._had_ranks = context._settings, context._ranks.size > 1

    def context(self) -> Context:
        return lone_context(*self._settings, self._had_ranks and _mpi.is_outside_job())

    def check(self) -> None:
        for path, stamp in zip(self.paths, self._stamps):
            if _stamp(path) != stamp:
                raise StorageError(f"{os.fsdecode(path)}: has changed or gone since the Table was first opened")


class Portable(Handle):
    _is_asleep = _has_closed_asleep = False

    def _reopen(self) -> None:
        """Opens what `__init__` did, on a context of this process alone."""
        raise NotImplementedError

    def _adopt(self, *details: Any) -> None:
        super()._adopt(*details)
        self._is_asleep = False
        self._batches: dict[Any, Any] = {}
        _opened[id(self)] = self

    def _sleeping_state(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in _OF_ONE_PROCESS}
        return {**state, "_is_asleep": True}

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            with lock:
                if name in _OF_ONE_PROCESS and self._has_closed_asleep:
                    raise ArgumentError(f"the {type(self).__name__} is closed")
                if name in _OF_ONE_PROCESS and self._is_asleep:
                    self._reopen()
                return object.__getattribute__(self, name)

    @property
    def closed(self) -> bool:
        return self._has_closed_asleep if self._is_asleep else super().closed

    def close(self) -> None:
        """Not collective. Also closes what was opened through this."""
        if self._is_asleep:
            self._has_closed_asleep = True
        else:
            super().close()

    def __reduce__(self) -> tuple[Any, ...]:
        if self.closed:
            raise ArgumentError(f"the {type(self).__name__} is closed")
        return _blank, (type(self),), self._sleeping_state()


def _blank(kind: type[Portable]) -> Portable:
    return kind.__new__(kind)


def _leave_ranks() -> None:
    for handle in list(_opened.values()):
        if not handle._is_asleep and not handle.closed and handle._ranks.is_left_behind:
            handle.__dict__ = handle._sleeping_state()


os.register_at_fork(after_in_child=_leave_ranks)
