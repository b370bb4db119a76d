"""Starts MPI unless someone else has, and takes communicators from mpi4py without importing it."""

from __future__ import annotations

import ctypes
import os
import sys
from itertools import count, takewhile
from typing import Protocol

from ._errors import ArgumentError, MPIError
from ._library import invoke, lock

_NOT_STARTED, _RUNNING = 0, 1
_SIGNS_OF_A_LAUNCHER = [
    "OMPI_COMM_WORLD_SIZE",
    "PMIX_RANK",
    "PMI_RANK",
    "PMI_ID",
    "SLURM_STEP_ID",
    "PALS_RANKID",
    "ALPS_APP_PE",
    "MV2_COMM_WORLD_RANK",
]
# Without these, MPI starts a daemon and probes every network for a process that has nobody to talk to.
_SETTINGS_ALONE = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    # Lone processes would share one scratch folder, and remove it under each other. ROMIO needs none.
    "OMPI_MCA_orte_create_session_dirs": "0",
    "OMPI_MCA_io_romio321_priority": "99",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "UCX_TLS": "self",
    "HWLOC_COMPONENTS": "-gl,-opencl,-pci,-linuxio",
}


class Communicator(Protocol):
    """A communicator of mpi4py."""

    def py2f(self) -> int: ...


def is_running() -> bool:
    return bool(invoke("python_mpi_stage") == _RUNNING)


def _names_in_environment() -> set[bytes]:
    """As child processes get them. os.environ does not see what C code sets."""
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    return {entry.partition(b"=")[0] for entry in takewhile(bool, (entries[at] for at in count()))}


def _start_alone() -> None:
    before = _names_in_environment()
    for name, value in _SETTINGS_ALONE.items():
        if name.encode() not in before:
            os.putenv(name, value)
    invoke("python_start_mpi")
    # What MPI and these settings leave behind would break an mpiexec that the program runs later.
    for added in _names_in_environment() - before:
        os.unsetenv(added)


def start() -> None:
    with lock:
        if invoke("python_mpi_stage") == _NOT_STARTED:
            if any(sign in os.environ for sign in _SIGNS_OF_A_LAUNCHER):
                invoke("python_start_mpi")
            else:
                _start_alone()
        if not is_running():
            raise MPIError("MPI has ended, or could not start")


def handle_of(comm: Communicator | str) -> int:
    """The Fortran handle of a communicator, with MPI running."""
    if isinstance(comm, str) and comm in ("world", "self"):
        start()
        return int(invoke(f"python_{comm}"))
    mpi4py = sys.modules.get("mpi4py.MPI")
    if isinstance(comm, str) or mpi4py is None or not isinstance(comm, mpi4py.Comm):
        raise ArgumentError(f"the communicator must be 'world', 'self' or one of mpi4py, not {comm!r}")
    ours, theirs = invoke("python_mpi_version").decode().strip(), mpi4py.Get_library_version().strip("\0").strip()
    if ours != theirs:
        raise MPIError(f"plait was built with {ours.splitlines()[0]}, but mpi4py with {theirs.splitlines()[0]}")
    if not is_running():
        raise MPIError("the MPI that plait was built with is not running")
    return int(comm.py2f())
