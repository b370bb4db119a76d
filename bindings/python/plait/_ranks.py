"""Makes the Python half of a collective call fail on every rank or on none, as the C half does.

The ranks vote before each collective call into C, and once more when the Python call ends. A rank that raises anywhere
in between goes straight to a vote, where it meets the others at their next one. A vote is the library's
agreement, on a context of its own, so that it neither counts in the statistics nor clears the last message.
"""

from __future__ import annotations

import ctypes
import os
import signal
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any, TypeVar

from . import _mpi
from ._errors import ArgumentError, CancelledError, Error, MismatchError, MPIError, PlaitWarning, error_for, translated
from ._library import arguments_for, functions, invoke, lock
from ._resources import Resource

Result = TypeVar("Result")


def last_message(context: int | None) -> str:
    return str(invoke("context_error", context).decode(errors="replace"))


class Ranks:
    """The ranks of one context, and the state of the collective call that they are in. A lone process has no `comm`."""

    def __init__(self, comm: int | None, wants_mpiio: bool = False) -> None:
        voting = ctypes.c_void_p()
        self._uses_mpi = comm is not None
        status = invoke("context_create_f", comm, None, voting) if self._uses_mpi else 0
        self.resource = Resource(self, voting.value or 0, "context_destroy")
        if status:
            raise error_for(status, last_message(voting.value))
        self.rank: int = invoke("context_rank", voting.value) if self._uses_mpi else 0
        self.size: int = invoke("context_size", voting.value) if self._uses_mpi else 1
        self._process = os.getpid() if self.size > 1 or (self._uses_mpi and wants_mpiio) else None
        self.warnings: list[str] = []
        self.held: BaseException | None = None  # raised by a callback or a signal, while it could not propagate
        self._operation: str | None = None
        self._voting = self._all_failed = self._in_c = self._updating = False

    @property
    def is_left_behind(self) -> bool:
        """Whether a call would need MPI, and this process is only a fork of the one that has it."""
        return self._process is not None and self._process != os.getpid()

    @property
    def is_busy(self) -> bool:
        return self._operation is not None

    def refuse_if_left_behind(self) -> None:
        if self.is_left_behind:
            raise _mpi.refusal()

    def run(self, operation: str, body: Callable[[], Result], voting: bool = True) -> Result:
        """Runs the body of a public collective call."""
        with lock:
            self.refuse_reentry()
            if self._operation:
                return body()
            if not self.resource.is_open:
                raise ArgumentError("the Context is closed")
            self.refuse_if_left_behind()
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
                shared = self._vote(failure, "", "")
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
            error = self._vote(None, step, match)
            if error:
                raise error
            self._all_failed = False

    def _vote(self, failure: Error | None, step: str, match: str) -> Error | None:
        """Returns the failure of the lowest rank that has one, or a mismatch of steps, or None."""
        context = self.resource.handle
        # An Error's text has no control characters, and so no NUL.
        message = f"rank {self.rank}: {failure}".encode(errors="replace") if failure else None
        signature = f"{step} {match}".encode(errors="replace")
        status = functions["context_agree"](context, failure.status if failure else 0, message, signature)
        if not status:
            return None
        shared = last_message(context)
        if status == MismatchError.status and not shared.startswith("rank "):
            arrays = f", or in the dtype or shape of their items; rank {self.rank} has {match}" if match else ""
            return MismatchError(f"{self._operation}: the ranks differ in the call that they make{arrays}")
        return error_for(status, shared)
