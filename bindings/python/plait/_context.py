"""The context that every call works in, and what all handles share."""

from __future__ import annotations

import ctypes
import functools
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar, cast

from . import _mpi, _structs
from ._errors import ArgumentError, PlaitWarning, error_for
from ._keywords import Function, spell_checked
from ._library import choose, functions, invoke, lock, text_array
from ._ranks import Ranks, last_message
from ._resources import Resource
from ._spellings import SPELLINGS

Self = TypeVar("Self", bound="Closable")
Progress = Callable[[str, int, int], object]

_WARNING = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
_PROGRESS = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int64, ctypes.c_int64)


@dataclass(frozen=True)
class Statistics:
    """What this rank has done since its context was made."""

    reads: int
    bytes_read: int
    writes: int
    bytes_written: int
    syncs: int
    messages: int
    bytes_sent: int
    collectives: int


class Closable:
    """Something that C owns. It is closed by `close`, by leaving a `with` block, or when it is collected."""

    _resource: Resource
    _ranks: Ranks

    @property
    def closed(self) -> bool:
        return not self._resource.is_open

    def close(self) -> None:
        """Not collective. Also closes what was opened through this, and discards what was not committed."""
        with lock:
            self._ranks.refuse_reentry()
            self._resource.release()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


def _spell_checked_together(create: Function) -> Function:
    """A rank that misspells a keyword of Context still meets the others, to tell them."""
    checked = spell_checked(create)

    @functools.wraps(create)
    def run(self: Context, *arguments: Any, **keywords: Any) -> None:
        call: Callable[[], None] = functools.partial(checked, self, *arguments, **keywords)
        if keywords.keys() <= {"comm", *(create.__kwdefaults__ or ())}:
            return call()
        comm = next(filter(_mpi.is_communicator, (*arguments, *keywords.values())), "world")
        return Ranks(_mpi.handle_of(comm) if _mpi.is_needed_for(comm) else None).run("Context", call)

    return cast(Function, run)


class Context(Closable):
    """Collective. A group of ranks, and the resources that plait may use on them.

    `comm` is a communicator of mpi4py, "world" or "self". `memory` is bytes of scratch memory, and zero is any number's
    default. `progress(phase, done, total)` runs on every rank during a long call, and cancels it by returning True.
    `hints` go to MPI-IO, for every file that is written and has none of its own.
    """

    @_spell_checked_together
    def __init__(
        self,
        comm: _mpi.Communicator | Literal["world", "self"] = "world",
        *,
        memory: int = 0,
        threads: int = 0,
        io: Literal["auto", "posix", "mpiio"] = "auto",
        progress: Progress | None = None,
        hints: Mapping[str, str] | None = None,
    ) -> None:
        wants_mpiio = io == "mpiio" or (io == "auto" and bool(hints))
        handle = _mpi.handle_of(comm) if _mpi.is_needed_for(comm, wants_mpiio) else None
        self._ranks = Ranks(handle, wants_mpiio)
        self._settings = memory, threads
        # In a worker, a context of that process alone stands in for the job's ranks. It only reads tables.
        self._stands_in = handle is None and comm == "world" and _mpi.has_other_tasks()
        self._ranks.run("Context", lambda: self._create(handle, memory, threads, io, progress, hints or {}))

    def _create(
        self, comm: int | None, memory: int, threads: int, io: str, progress: Progress | None, hints: Mapping[str, str]
    ) -> None:
        if progress is not None and not callable(progress):
            raise ArgumentError("`progress` must be callable")
        self._callbacks = _callbacks(self._ranks, progress)
        addresses = {name: ctypes.cast(function, ctypes.c_void_p).value for name, function in self._callbacks.items()}
        back_end = choose("io", io, _structs.BACK_ENDS)
        options = _structs.Options(
            memory=memory, threads=threads, io=back_end, hints=_hint_texts(hints), spellings=SPELLINGS, **addresses
        )
        made = ctypes.c_void_p()
        try:
            if comm is None:
                self._ranks.call("context_create_local", (options, made), "", lambda: last_message(made.value))
            else:
                self._ranks.call("context_create_f", (comm, options, made), "", lambda: last_message(made.value))
        finally:
            if made.value:
                self._resource = Resource(self, made.value, "context_destroy", self._ranks.resource)

    @staticmethod
    def _of_this_process(memory: int, threads: int) -> Context:
        return Context("self", memory=memory, threads=threads)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._ranks.size > 1:
            raise TypeError("a Context of several ranks cannot be pickled; keep its rank and size, or Context('self')")
        return Context._of_this_process, self._settings

    def _place(self) -> Ranks:
        if self._stands_in and not _mpi.is_the_parents():
            return world()._ranks
        if self._stands_in:
            message = "a worker's world is that worker alone; ask for the rank, the size or a share in its parent"
            warnings.warn(message, PlaitWarning, stacklevel=3)
        return self._ranks

    @property
    def rank(self) -> int:
        return self._place().rank

    @property
    def size(self) -> int:
        return self._place().size

    def close(self) -> None:
        """Not collective. Also closes every handle of this context."""
        super().close()
        self._ranks.resource.release()

    def statistics(self) -> Statistics:
        """Not collective."""
        counted = _structs.Statistics()
        invoke("context_statistics", self._resource.handle, counted)
        return Statistics(*(getattr(counted, field.name) for field in fields(Statistics)))

    @spell_checked
    def share(self, count: int) -> range:
        """Not collective. This rank's part when `count` items are split evenly, in rank order."""
        if count < 0:
            raise ArgumentError(f"cannot share {count} items")
        return range(*(invoke("block_start", count, self.size, part) for part in (self.rank, self.rank + 1)))

    def _together(self, name: str, *values: Any, match: str = "") -> None:
        """Makes a collective C call. Only for the body of a `collective` function."""
        self._ranks.call(name, values, match, lambda: last_message(self._resource.handle))

    def _alone(self, name: str, *values: Any) -> None:
        with lock:
            self._ranks.refuse_reentry()
            self._ranks.refuse_if_left_behind()
            status = invoke(name, *values)
            if status:
                raise error_for(status, last_message(self._resource.handle))


def _hint_texts(hints: Mapping[str, str]) -> ctypes.Array[ctypes.c_char_p]:
    if not isinstance(hints, Mapping) or any("=" in str(key) for key in hints):
        raise ArgumentError("`hints` must map keys, which hold no '=', to values")
    return text_array([f"{key}={value}" for key, value in hints.items()])


def _callbacks(ranks: Ranks, progress: Progress | None) -> dict[str, Any]:
    def warn(_: int, message: bytes) -> None:
        ranks.warnings.append(message.decode(errors="replace"))

    # This runs even without `progress`, because Python notices a signal only while it runs code.
    def report(_: int, phase: bytes, done: int, total: int) -> bool:
        stop = ranks.shielded(lambda: bool(progress and progress(phase.decode(), done, total)))
        return ranks.is_terminated(phase) or stop or ranks.held is not None

    return {
        "warning": _WARNING(warn),
        "progress": _PROGRESS(report),
        "temporary_file": functions["python_note_temporary_file"],
    }


_shared_contexts: dict[str, Context] = {}
_lone_contexts: dict[tuple[int, int, bool], Context] = {}


def shared_context(comm: Literal["world", "self"]) -> Context:
    with lock:
        if comm not in _shared_contexts or _shared_contexts[comm].closed:
            _shared_contexts[comm] = Context(comm)
        return _shared_contexts[comm]


def lone_context(memory: int, threads: int, stands_in: bool) -> Context:
    """One for all of a worker's tables that have these settings, so that together they stay within `memory`."""
    key = memory, threads, stands_in
    with lock:
        if key not in _lone_contexts or _lone_contexts[key].closed:
            _lone_contexts[key] = Context._of_this_process(memory, threads)
            _lone_contexts[key]._stands_in = stands_in
        return _lone_contexts[key]


def world() -> Context:
    """The context of calls that are given none: every rank of the job. Collective the first time."""
    return shared_context("world")


def context_or_world(context: Context | None) -> Context:
    if context is not None and not isinstance(context, Context):
        raise ArgumentError(f"`context` must be a plait.Context, such as plait.Context(comm), not {context!r}")
    if context is None or context._stands_in:
        context = world()
    # Or each task's worker would do the whole job, and write the same files.
    if context._stands_in:
        raise _mpi.refusal()
    return context


def context_for_table(context: Context | None) -> Context:
    """A rank gets the same rows whether it reads alone or not, so a worker need not join the job for that."""
    if context is None and _mpi.is_outside_job():
        return lone_context(0, 0, True)
    return context if isinstance(context, Context) and context._stands_in else context_or_world(context)


def _collective(function: Function, choose_context: Callable[[Any], Context]) -> Function:
    checked = spell_checked(function)

    @functools.wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        handles = (each for each in (*arguments, *keywords.values()) if isinstance(each, Handle))
        opened = next((handle.context for handle in handles if hasattr(handle, "context")), None)
        # Even under a misspelt keyword, a context says which ranks are in the call.
        given = next((each for each in keywords.values() if isinstance(each, Context)), None)
        context = opened or choose_context(keywords.get("context", given))
        return context._ranks.run(function.__qualname__, functools.partial(checked, *arguments, **keywords))

    return cast(Function, run)


def collective(function: Function) -> Function:
    """Makes a function fail on all ranks or none. They are those of its first open handle, or of its `context`."""
    return _collective(function, context_or_world)


def collective_unless_in_worker(function: Function) -> Function:
    return _collective(function, context_for_table)


def collective_if_checked(method: Function) -> Function:
    """As `collective`, for a handle that leaves out the votes unless its `_check` is true."""
    checked = spell_checked(method)

    @functools.wraps(method)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        body: Callable[[], Any] = functools.partial(checked, self, *arguments, **keywords)
        return self._ranks.run(method.__qualname__, body, self._check)

    return cast(Function, run)


class Handle(Closable):
    """Something that lives in a context, and keeps it alive."""

    context: Context

    def _open(self, parent: Context | Handle, name: str, destroy: str, *values: Any) -> None:
        """Makes the collective C call that takes `parent` and `values`, and gives the handle."""
        context = parent if isinstance(parent, Context) else parent.context
        made = ctypes.c_void_p()
        context._together(name, parent._resource.handle, *values, made)
        self._adopt(context, parent, made, destroy)

    def _adopt(self, context: Context, parent: Closable, made: ctypes.c_void_p, destroy: str) -> None:
        self.context, self._parent, self._ranks = context, parent, context._ranks
        self._resource = Resource(self, made.value or 0, destroy, parent._resource)

    def _together(self, name: str, *values: Any, match: str = "") -> None:
        self.context._together(name, self._resource.handle, *values, match=match)

    def _alone(self, name: str, *values: Any) -> None:
        self.context._alone(name, self._resource.handle, *values)

    def _ask(self, name: str, *values: Any) -> Any:
        return invoke(name, self._resource.handle, *values)

    def _transfer(self, name: str, wait: bool, *values: Any, match: str = "") -> None:
        """Moves data, or without `wait` begins to, and then keeps the buffers alive until the next one."""
        self._together(name if wait else f"{name}_begin", *values, match=match)
        self._resource.buffers = [] if wait else list(values)


class Committable(Handle):
    """A file that a `with` block commits, unless an exception leaves the block."""

    _commit_call: str
    _needs_commit = False

    @collective
    def commit(self) -> None:
        """Collective. Puts what was written on storage and in place, and closes the file."""
        self._together(self._commit_call)
        self._resource.buffers = []
        self.close()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None and self._needs_commit and not self.closed:
                self.commit()
        finally:
            self.close()
