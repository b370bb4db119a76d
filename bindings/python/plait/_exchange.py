"""Moving the rows of arrays between ranks in any pattern."""

from __future__ import annotations

import ctypes

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _structs, _types
from ._arrays import Array
from ._context import Context, Handle, collective, collective_if_checked, context_or_world
from ._errors import ArgumentError


class Plan(Handle):
    """Collective. Sends item i, or the next counts[i] items, to rank destinations[i], or nowhere if that is negative.

    An item is a row of an array of any dtype. Items arrive by source rank, and then in the sender's order.
    With `check=False`, exchanges add no reductions, and a wrong call on one rank may leave the others waiting.
    """

    @collective
    def __init__(
        self,
        destinations: ArrayLike,
        counts: ArrayLike | None = None,
        *,
        check: bool = True,
        message_limit: int = 0,
        context: Context | None = None,
    ) -> None:
        context, ranks = context_or_world(context), _arrays.integers(destinations, "the destinations", np.intc)
        if counts is None:
            self._open(context, "plan_create", "plan_destroy", len(ranks), ranks)
        else:
            lengths = _arrays.integers(counts, "the counts")
            _arrays.row_size(lengths, len(ranks))
            self._open(context, "plan_create_batches", "plan_destroy", len(ranks), ranks, lengths)
        self._together("plan_configure", _structs.PlanOptions(message_limit=message_limit, check=bool(check)))
        self._check = bool(check)

    @property
    def item_count(self) -> int:
        """How many items this rank sends or drops."""
        return int(self._ask("plan_item_count"))

    @property
    def received_count(self) -> int:
        return int(self._ask("plan_received_count"))

    @property
    def sources(self) -> NDArray[np.intc]:
        """The ranks that send this one anything, ascending."""
        return _arrays.copied(self._ask("plan_sources"), self._ask("plan_source_count"), _types.type_code(np.intc))

    @property
    def source_offsets(self) -> NDArray[np.int64]:
        """Where each source's items start among those received, and then their number."""
        starts = _arrays.lengths_at(self._ask("plan_source_offsets"), self._ask("plan_source_count"))
        return np.array([*starts, self.received_count], np.int64)

    @collective
    def varying(self, lengths: ArrayLike) -> tuple[Plan, NDArray[np.int64]]:
        """Collective. For items of lengths[i] elements each: a plan for the elements, and the received lengths."""
        sent, received = _arrays.integers(lengths, "the lengths"), np.empty(self.received_count, np.int64)
        _arrays.row_size(sent, self.item_count)
        made, plan = ctypes.c_void_p(), Plan.__new__(Plan)
        self._together("plan_create_varying", sent, received, made)
        plan._adopt(self.context, self.context, made, "plan_destroy")
        plan._check = self._check
        return plan, received

    @collective_if_checked
    def forward(self, items: ArrayLike, out: Array | None = None, *, wait: bool = True) -> Array:
        """Collective. Sends the items, and returns those received. Without `wait`, they are there after `end`."""
        return self._exchange(False, items, out, wait)

    @collective_if_checked
    def reverse(self, replies: ArrayLike, out: Array | None = None, *, wait: bool = True) -> Array:
        """Collective. Returns a reply to each received item to its place. Dropped places keep what `out` has, or 0."""
        return self._exchange(True, replies, out, wait)

    def _exchange(self, reverse: bool, items: ArrayLike, out: Array | None, wait: bool) -> Array:
        sent, received = (self.received_count, self.item_count) if reverse else (self.item_count, self.received_count)
        send = _arrays.packed(_arrays.plain(items))
        size, shape = _arrays.row_size(send, sent), (received, *send.shape[1:])
        if out is None:
            out = np.zeros(shape, send.dtype) if reverse else np.empty(shape, send.dtype)
        elif np.may_share_memory(send, _arrays.output(out, shape, send.dtype)):
            raise ArgumentError("`out` overlaps what is sent")
        name = "exchange_reverse" if reverse else "exchange"
        self._transfer(name, wait, size, send, out, match=_arrays.element_form(send, 1) if self._check else "")
        return out

    def progress(self) -> bool:
        """Not collective. Moves a begun exchange on, and tells whether this rank's data has all moved."""
        done = ctypes.c_int()
        self._alone("exchange_progress", done)
        return bool(done.value)

    @collective_if_checked
    def end(self) -> None:
        """Collective. Completes the exchange that was begun with `wait=False`."""
        self._transfer("exchange_end", True)
