"""Starts MPI if it is needed and nobody else has, and takes communicators from mpi4py without importing it."""

from __future__ import annotations

import os
import sys
from typing import Any, Protocol

from . import _workers
from ._errors import ArgumentError, MPIError
from ._library import invoke

_TAKEN = "PLAIT_TASK_HAS_MPI"  # in the environment, which reaches a spawned worker before any of its code runs


class Communicator(Protocol):
    """A communicator of mpi4py."""

    def py2f(self) -> int: ...


def is_running() -> bool:
    return bool(invoke("mpi_running"))


def _note_fork() -> None:
    global _is_inherited
    _is_inherited = is_running()


# A worker that imports plait only after its fork may have inherited MPI too, or have started it itself.
_is_inherited = is_running() and _workers.may_have_inherited(getattr(sys.modules.get("mpi4py.MPI"), "__file__", "/"))
os.register_at_fork(after_in_child=_note_fork)


def is_the_parents() -> bool:
    """The launcher lets only one process of each task start MPI. That may be a worker, if its parent has not."""
    return _is_inherited or (_TAKEN in os.environ and _workers.is_worker() and not is_running())


def has_other_tasks() -> bool:
    return not invoke("launched_alone") or invoke("mpi_world_size") > 1


def is_outside_job() -> bool:
    """Whether this is a worker of one task among several, and has no MPI of its own."""
    return _workers.is_worker() and has_other_tasks() and (_is_inherited or not is_running())


def _is_named(comm: Communicator | str) -> bool:
    return isinstance(comm, str) and comm in ("world", "self")


def is_needed_for(comm: Communicator | str, wants_mpiio: bool = False) -> bool:
    if not _is_named(comm) or (is_running() and not _is_inherited):
        return True
    if is_the_parents() or invoke("launched_alone"):
        return False
    return comm == "world" or (wants_mpiio and not _workers.is_worker())


def refusal() -> MPIError:
    return MPIError("a worker cannot use its parent's MPI; to work alone, give context=plait.Context('self')")


def start() -> None:
    if is_the_parents():
        raise refusal()
    if _TAKEN not in os.environ and not invoke("launched_alone"):
        os.environ[_TAKEN] = "1"
    if invoke("mpi_start"):
        raise MPIError("MPI has ended, or could not start")


def is_communicator(value: Any) -> bool:
    return _is_named(value) or hasattr(value, "py2f")


def _require_our_mpi4py(comm: object) -> None:
    mpi4py = sys.modules.get("mpi4py.MPI")
    if mpi4py is None or not isinstance(comm, mpi4py.Comm):
        raise ArgumentError(f"the communicator must be 'world', 'self' or one of mpi4py, not {comm!r}")
    ours, theirs = invoke("python_mpi_version").decode().strip(), mpi4py.Get_library_version().strip("\0").strip()
    if ours != theirs:
        raise MPIError(f"plait was built with {ours.splitlines()[0]}, but mpi4py with {theirs.splitlines()[0]}")


def handle_of(comm: Communicator | str) -> int:
    """The Fortran handle of a communicator, with MPI running."""
    if not _is_named(comm):
        _require_our_mpi4py(comm)
    start()
    handle = int(invoke(f"mpi_{comm}") if isinstance(comm, str) else comm.py2f())
    # Each task has a "self" whatever the launcher, but all else derives from the world.
    error = None if handle == invoke("mpi_self") else invoke("launch_error", invoke("mpi_world_size"))
    if error:
        raise MPIError(error.decode())
    return handle
