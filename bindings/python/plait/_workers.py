"""Tells whether this process is a worker: one that a program forked, or had multiprocessing start."""

from __future__ import annotations

import os
import sys

from ._library import lock

_importer = os.getpid()

# A fork waits for a call on another thread, which in the child would stay half done and keep the lock for ever.
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def is_worker() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    if os.getpid() != _importer:
        return True
    if multiprocessing is None:
        return False
    # A spawned process learns of its parent only once it has imported the main module.
    is_starting = getattr(multiprocessing.current_process(), "_inheriting", False)
    return is_starting or multiprocessing.parent_process() is not None


def may_have_inherited(library: str) -> bool:
    """Whether a library that is loaded here may have been loaded before a fork."""
    multiprocessing = sys.modules.get("multiprocessing")
    if not is_worker() or (multiprocessing and multiprocessing.get_start_method(allow_none=True) == "spawn"):
        return False
    try:
        with open(f"/proc/{os.getppid()}/maps", "rb") as maps:
            return os.fsencode(os.path.realpath(library)) in maps.read()
    except OSError:
        return True
