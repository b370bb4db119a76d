"""Coupling: two programs, in any of plait's languages, exchange fields step after step."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _mpi, _structs, _types
from ._arrays import Array
from ._context import Context, Handle, collective, context_or_world
from ._errors import ArgumentError
from ._library import PathLike, choose
from ._partition import Partition

_NO_COMM = -1


def _with_mpi(context: Context) -> Context:
    """A lone process starts MPI only now that it has a peer."""
    if context._ranks._uses_mpi:
        return context
    _mpi.start()
    return Context("self", io="mpiio")


class Channel(Handle):
    """Collective. Waits for the other program to open the channel `name`. The one that has a `partition` is the server.

    `launch` is a communicator that holds both programs, or None for separate launches, which meet in `folder`. The
    other keywords are those of plait/couple.h. Methods are collective over this program's ranks. Leaving a `with` block
    calls `finish`; an exception there, or `close`, abandons the channel, and the peer times out.
    """

    @collective
    def __init__(
        self,
        name: str,
        partition: Partition | None = None,
        *,
        launch: _mpi.Communicator | Literal["world"] | None = None,
        server_rank: int = 0,
        folder: PathLike | None = None,
        timeout: float = 0,
        transport: Literal["mpi", "bp4", "bp5", "sst"] = "mpi",
        parameters: str | None = None,
        redev: bool = False,
        context: Context | None = None,
    ) -> None:
        if partition is not None and not isinstance(partition, Partition):
            raise ArgumentError(f"`partition` must be a plait.Partition, not {partition!r:.80}")
        if partition is not None and context not in (None, partition.context):
            raise ArgumentError("the partition belongs to another context")
        context = _with_mpi(context_or_world(context) if partition is None else partition.context)
        options = _structs.ChannelOptions(
            timeout=timeout,
            folder=folder,
            parameters=parameters,
            server_rank=server_rank,
            transport=choose("transport", transport, _structs.TRANSPORTS),
            redev=bool(redev),
        )
        comm = _NO_COMM if launch is None else _mpi.handle_of(launch)
        if partition is None:
            self._open(context, "channel_open_client_f", "channel_destroy", name, comm, options)
        else:
            served = partition._resource.handle
            self._open(context, "channel_open_server_f", "channel_destroy", name, comm, served, options)

    @property
    def partition(self) -> Partition:
        """The server's partition, which is closed with the channel."""
        return Partition._lent_by(self, self._ask("channel_partition"))

    @property
    def peer_ranks(self) -> int:
        """How many ranks the other program has."""
        return int(self._ask("channel_peer_ranks"))

    def sending(self) -> contextlib.AbstractContextManager[None]:
        """A phase for a `with` block, in which to call `send`. The fields move when the block ends."""
        return self._phase("channel_begin_send")

    def receiving(self) -> contextlib.AbstractContextManager[None]:
        """The peer's next sending phase, for a `with` block. Call `receive` for each of its fields."""
        return self._phase("channel_begin_receive")

    @contextlib.contextmanager
    def _phase(self, beginning: str) -> Iterator[None]:
        self._ranks.run(beginning, lambda: self._together(beginning))
        yield
        self._ranks.run("channel_end_phase", lambda: self._together("channel_end_phase"))
        self._resource.buffers = []

    @collective
    def send(self, field: str, layout: Layout, values: ArrayLike) -> None:
        """Adds a field with a number for each of the layout's items. Leave `values` alone until the phase ends."""
        self._add("channel_send", field, layout, _arrays.packed(_arrays.plain(values)))

    @collective
    def receive(self, field: str, layout: Layout, dtype: DTypeLike = None, *, out: Array | None = None) -> Array:
        """Returns the array that holds the field once the phase has ended. Dropped places keep what `out` has, or 0.

        The dtype, by default that of `out` or float64, must be the sender's.
        """
        wanted = None if dtype is None else np.dtype(dtype)
        room = np.zeros(_checked(layout).item_count, wanted) if out is None else _arrays.output(out, dtype=wanted)
        self._add("channel_receive", field, layout, room)
        return room

    def _add(self, name: str, field: str, layout: Layout, array: Array) -> None:
        if array.size != _checked(layout).item_count:
            raise ArgumentError(f"{field!r} must have {layout.item_count} values, not the shape {array.shape}")
        self._together(name, field, _types.type_code(array.dtype), layout._resource.handle, array)
        self._resource.buffers.append(array)

    @collective
    def open_layout(self, field: str) -> Layout:
        """In a receiving phase: this program's end of the peer's layout that the field arrives along."""
        layout = Layout.__new__(Layout)
        layout._open(self, "layout_open", "layout_destroy", field)
        return layout

    @collective
    def finish(self) -> None:
        """Waits for the peer to finish too, disconnects and closes. After a failure it raises that again."""
        try:
            self._together("channel_close")
        finally:
            self.close()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None and not self.closed:
            self.finish()
        self.close()


class Layout(Handle):
    """Collective. Item i, or the next counts[i] items, go to the peer's rank destinations[i], or nowhere if negative.

    Items arrive by source rank, and then in the sender's order. What the far end sends goes back to where they were.
    """

    @collective
    def __init__(self, channel: Channel, destinations: ArrayLike, counts: ArrayLike | None = None) -> None:
        if not isinstance(channel, Channel):
            raise ArgumentError(f"`channel` must be a plait.Channel, not {channel!r:.80}")
        ranks = _arrays.integers(destinations, "the destinations", np.intc)
        if counts is None:
            self._open(channel, "layout_create", "layout_destroy", len(ranks), ranks)
        else:
            lengths = _arrays.integers(counts, "the counts")
            _arrays.require_same_length(destinations=ranks, counts=lengths)
            self._open(channel, "layout_create_batches", "layout_destroy", len(ranks), ranks, lengths)

    @property
    def item_count(self) -> int:
        """How many items there are at this rank's end."""
        return int(self._ask("layout_count"))

    @property
    def peers(self) -> dict[int, int]:
        """The peer's ranks that this one shares items with, ascending, and how many with each."""
        length = self._ask("layout_peer_count")
        ranks, counts = np.empty(length, np.intc), np.empty(length, np.int64)
        self._ask("layout_peers", ranks, counts)
        return dict(zip(ranks.tolist(), counts.tolist()))


def _checked(layout: Layout) -> Layout:
    if not isinstance(layout, Layout):
        raise ArgumentError(f"`layout` must be a plait.Layout, not {layout!r:.80}")
    return layout
