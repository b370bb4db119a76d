"""Destroys what C owns exactly once, and always before what it depends on."""

from __future__ import annotations

import os
import weakref
from typing import Any

from ._errors import ArgumentError
from ._library import invoke, lock


class Resource:
    """A C handle. It is released when `owner` is collected, at exit, or when its parent is, whichever comes first."""

    def __init__(self, owner: object, handle: int, destroy: str, parent: Resource | None = None) -> None:
        self.is_open = True
        self.buffers: list[Any] = []  # of a transfer that has begun and not ended
        self._handle, self._destroy, self._parent, self._process = handle, destroy, parent, os.getpid()
        self._what = type(owner).__name__
        self._children: set[Resource] = set()
        if parent:
            parent._children.add(self)
        weakref.finalize(owner, self.release)

    @property
    def handle(self) -> int:
        if not self.is_open:
            raise ArgumentError(f"the {self._what} is closed")
        return self._handle

    def release(self) -> None:
        # A forked child would discard the files that its parent is still writing.
        if os.getpid() != self._process:
            return
        with lock:
            if not self.is_open:
                return
            self.is_open = False
            for child in list(self._children):
                child.release()
            if self._destroy:  # or else it is only lent
                invoke(self._destroy, self._handle)
            if self._parent:
                self._parent._children.discard(self)
            _abandoned.extend(self.buffers)


# MPI may use the buffers of an abandoned transfer at any later time.
_abandoned: list[Any] = []
