"""Makes the Python half of a collective call fail on every rank or on none, as the C half does.

The ranks vote before each collective call into C, and once more when the Python call ends. A rank that raises anywhere
in between goes straight to a vote, where it meets the others at their next one.
"""

from __future__ import annotations

import ctypes
import signal
import threading
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any, TypeVar

from . import _mpi
from ._errors import ArgumentError, CancelledError, MismatchError, MPIError, PlaitWarning, error_for, translated
from ._library import arguments_for, functions, invoke, lock
from ._resources import Resource

Result = TypeVar("Result")


class _Verdict(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("message", ctypes.c_char * 2048)]


class Ranks:
    """The ranks of one context, and the state of the collective call that they are in. A lone process has no `comm`."""

    def __init__(self, comm: int | None) -> None:
        copy, rank, size = ctypes.c_int(), ctypes.c_int(0), ctypes.c_int(1)
        self._uses_mpi = comm is not None
        if self._uses_mpi and invoke("python_join", comm, copy, rank, size):
            raise ArgumentError("the communicator is null, or an intercommunicator that must be merged first")
        self.rank, self.size = rank.value, size.value
        self.resource = Resource(self, copy.value, "python_leave" if self._uses_mpi else None)
        self.warnings: list[str] = []
        self.held: BaseException | None = None  # raised by a callback or a signal, while it could not propagate
        self._operation: str | None = None
        self._voting = self._all_failed = self._in_c = self._updating = False

    def run(self, operation: str, body: Callable[[], Result], voting: bool = True) -> Result:
        """Runs the body of a public collective call."""
        with lock:
            self.refuse_reentry()
            if self._operation:
                return body()
            if not self.resource.is_open:
                raise ArgumentError("the Context is closed")
            if self._uses_mpi and not _mpi.is_running():
                raise MPIError("MPI has ended")
            handlers = self._hold_interrupts()
            self._operation, self._voting, self._all_failed = operation, voting and self.size > 1, False
            try:
                return self._run_and_agree(body)
            finally:
                self._operation = None
                if self._updating:
                    self._updating = False
                    invoke("python_release_signals")
                for number, handler in handlers.items():
                    signal.signal(number, handler)
                held, self.held = self.held, None
                if held:
                    raise held

    def call(self, name: str, values: tuple[Any, ...], match: str, message: Callable[[], str]) -> None:
        """Makes a collective C call, once all ranks are ready for it and agree on `match`."""
        arguments = arguments_for(name, values)
        self._vote_to_go_on(name, match)
        self._in_c = True
        try:
            status = functions[name](*arguments)
        finally:
            self._in_c = False
        if status:
            self._all_failed = True
            raise error_for(status, message())

    def refuse_reentry(self) -> None:
        if self._in_c:
            raise ArgumentError("a callback cannot use the context that called it")

    def shielded(self, function: Callable[..., Result], *arguments: Any) -> Result | None:
        """Calls the user's code where an exception cannot pass, and holds the exception until it can."""
        try:
            return function(*arguments)
        except BaseException as error:
            self.held = self.held or error
            return None

    def is_terminated(self, phase: bytes) -> bool:
        """For each report of progress. In an update, a signal that would end the process cancels the call first."""
        self._updating |= phase == b"update"
        return self._updating and bool(functions["python_hold_signals"]())

    def _hold_interrupts(self) -> dict[int, Callable[[int, FrameType | None], Any]]:
        """What a handler raises would be lost in a callback, and strand the others between a vote and its call."""
        handlers: dict[int, Callable[[int, FrameType | None], Any]] = {}
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.getsignal(number)
                if callable(handler):
                    handlers[number] = handler
                    signal.signal(number, partial(self.shielded, handler))
        return handlers

    def _run_and_agree(self, body: Callable[[], Result]) -> Result:
        try:
            result = body()
            self._warn()
            self._vote_to_go_on("return", "")
            return result
        except BaseException as error:
            with suppress(PlaitWarning):
                self._warn()
            if self._all_failed:
                raise
            ours = None if error is self.held else translated(error)
            if self._voting:
                failure = ours or CancelledError(f"cancelled by {error!r}")
                shared = self._vote(0, (failure.status, f"rank {self.rank}: {failure}"))
                ours = ours and shared
            if ours is None or ours is error:
                raise
            raise ours from error

    def _warn(self) -> None:
        messages, self.warnings = self.warnings, []
        for message in messages:
            warnings.warn(message, PlaitWarning, stacklevel=5)

    def _vote_to_go_on(self, step: str, match: str) -> None:
        if self.held:
            raise self.held
        if self._voting:
            self._all_failed = True
            error = self._vote(zlib.crc32(f"{step} {match}".encode()), None, match)
            if error:
                raise error
            self._all_failed = False

    def _vote(self, signature: int, failure: tuple[int, str] | None, match: str = "") -> Any:
        """Returns the failure of the lowest rank that has one, or a mismatch of signatures, or None."""
        comm = self.resource.handle
        ballot = (ctypes.c_int64 * 3)(self.size - self.rank if failure else 0, signature, -signature)
        if functions["python_largest"](comm, len(ballot), ballot):
            return MPIError("the ranks could not reach one another")
        if ballot[0]:
            status, message = failure or (0, "")
            verdict = _Verdict(status, message.encode(errors="replace")[: _Verdict.message.size - 1])
            if invoke("python_broadcast", comm, self.size - ballot[0], ctypes.sizeof(verdict), verdict):
                return MPIError("the ranks could not reach one another")
            return error_for(verdict.status, verdict.message.decode(errors="replace"))
        if ballot[1] != -ballot[2]:
            arrays = f", or in the dtype or shape of their items; rank {self.rank} has {match}" if match else ""
            return MismatchError(f"{self._operation}: the ranks differ in the call that they make{arrays}")
        return None
