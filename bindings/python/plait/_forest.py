"""Ghost exchanges: copying roots to their leaves, and combining leaves into their roots."""

from __future__ import annotations

import ctypes
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _structs, _types
from ._arrays import Array
from ._context import Context, Handle, collective, collective_if_checked, context_or_world
from ._errors import ArgumentError
from ._library import choose


def _converted(values: ArrayLike, what: str, target: Array) -> Array:
    """In the dtype of `target`. A list has none of its own, so only its numbers need fit."""
    array, kind = _arrays.plain(values), target.dtype.kind
    is_list = isinstance(values, (list, tuple))
    if array.shape == (0,):
        return np.empty((0, *target.shape[1:]), target.dtype)
    if is_list and {kind, array.dtype.kind} <= {"i", "u"}:
        return _arrays.integers(array, what, target.dtype, array.ndim)
    if array.size and not np.can_cast(array.dtype, target.dtype, "same_kind" if is_list and kind in "fc" else "safe"):
        raise ArgumentError(f"{what}, of {array.dtype}, do not fit an array of {target.dtype}")
    return _arrays.packed(array.astype(target.dtype, copy=False))


class Forest(Handle):
    """Collective. This rank has `root_count` roots, and its leaf i names root indices[i] of rank owners[i].

    Roots and leaves are rows of arrays. Leaf i is row i, or row positions[i]. With `positions`, the arrays may have
    further rows, and may be the same array; a call reads every row as it was before the call.
    With `check=False`, only the first call is checked; a later one that is wrong on one rank may leave others waiting.
    """

    @collective
    def __init__(
        self,
        root_count: int,
        owners: ArrayLike,
        indices: ArrayLike,
        positions: ArrayLike | None = None,
        *,
        check: bool = True,
        message_limit: int = 0,
        context: Context | None = None,
    ) -> None:
        ranks, roots = _arrays.integers(owners, "the owners", np.intc), _arrays.integers(indices, "the indices")
        places = None if positions is None else _arrays.integers(positions, "the positions")
        if len(roots) != len(ranks) or (places is not None and len(places) != len(ranks)):
            raise ArgumentError(f"each of the {len(ranks)} owners needs one index, and one position if any has")
        arguments = root_count, len(ranks), ranks, roots, places
        self._open(context_or_world(context), "forest_create", "forest_destroy", *arguments)
        self._together("forest_configure", _structs.PlanOptions(message_limit=message_limit, check=bool(check)))
        self._check, self._always_checks = True, bool(check)
        self._has_positions, self._root_rows = places is not None, int(root_count)
        self._leaf_rows = len(ranks) if places is None else int(places.max(initial=-1)) + 1

    @collective_if_checked
    def broadcast(self, roots: ArrayLike, out: Array | None = None, *, wait: bool = True) -> Array:
        """Collective. Returns the leaves, each a copy of its root. Other rows keep what `out` has, or 0.

        Without `wait`, the leaves are there after `end`.
        """
        if out is not None and isinstance(roots, (list, tuple)):
            roots = _converted(roots, "the roots", _arrays.output(out))
        sent = _arrays.packed(_arrays.plain(roots))
        if out is None:
            out = np.zeros((self._leaf_rows, *sent.shape[1:]), sent.dtype)
        size = self._item_size(sent, _arrays.output(out, dtype=sent.dtype))
        self._move("forest_broadcast", wait, sent, size, sent, out)
        return out

    @collective_if_checked
    def reduce(
        self, leaves: ArrayLike, roots: Array, op: Literal["sum", "min", "max", "replace"] = "sum", *, wait: bool = True
    ) -> Array:
        """Collective. Combines each leaf into its root, by rank and then by position. Changes `roots` and returns it.

        An array of leaves must convert safely to the roots' dtype. Without `wait`, the result is there after `end`.
        """
        reduction = choose("op", op, _structs.REDUCTIONS)
        if not isinstance(roots, np.ndarray) or isinstance(roots, np.ma.MaskedArray) or not roots.flags.carray:
            raise ArgumentError("`roots` must be a numpy array that is writable, aligned and contiguous in C order")
        sent = _converted(leaves, "the leaves", _arrays.plain(roots))
        value = np.dtype(np.uint8) if op == "replace" else roots.dtype  # bytes serve for any dtype
        if value not in _types.NUMBERS.values():
            raise ArgumentError(f"{op!r} takes numeric dtypes up to complex128, in native byte order; not {value}")
        code, width = _types.type_code(value), self._item_size(roots, sent) // value.itemsize
        self._move("forest_reduce", wait, roots, reduction, code, width, sent, roots)
        return roots

    def progress(self) -> bool:
        """Not collective. Moves a begun call on, and tells whether this rank's data has all moved."""
        done = ctypes.c_int()
        self._alone("forest_progress", done)
        return bool(done.value)

    @collective_if_checked
    def end(self) -> None:
        """Collective. Completes the call that was begun with `wait=False`."""
        self._transfer("forest_end", True)

    def _item_size(self, roots: Array, leaves: Array) -> int:
        for name, array, rows in ("roots", roots, self._root_rows), ("leaves", leaves, self._leaf_rows):
            if not array.ndim or len(array) < rows or (len(array) > rows and not self._has_positions):
                least = "at least " if self._has_positions else ""
                raise ArgumentError(f"the {name} must have {least}{rows} rows, not the shape {array.shape}")
        if len(leaves) and leaves.shape[1:] != roots.shape[1:]:
            raise ArgumentError(f"a leaf has the shape {leaves.shape[1:]}, but a root has {roots.shape[1:]}")
        return _arrays.row_size(roots, len(roots))

    def _move(self, name: str, wait: bool, roots: Array, *values: object) -> None:
        """C agrees in the first call anyway. Comparing dtypes there catches an empty list, which numpy makes float."""
        self._transfer(name, wait, *values, match=_arrays.element_form(roots, 1) if self._check else "")
        self._check = self._always_checks
