"""Partitions: which rank owns a point, a classified mesh entity or a global id."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _structs
from ._arrays import Array
from ._context import Context, Handle, collective, context_or_world
from ._errors import ArgumentError, NotFoundError
from ._keywords import spell_checked


def _reals(values: ArrayLike, what: str, axes: int = 1) -> Array:
    array = _arrays.as_array(values)
    if array.ndim != axes or array.dtype.kind not in "iuf":
        raise ArgumentError(f"{what} must be real numbers with ndim {axes}, not {array.dtype} {array.shape}")
    return _arrays.packed(array.astype(np.float64, copy=False))


def _ints(**arrays: ArrayLike) -> list[Array]:
    """Arrays of C's int, all of one length."""
    made = {name: _arrays.integers(values, f"`{name}`", np.intc) for name, values in arrays.items()}
    _arrays.require_same_length(**made)
    return list(made.values())


class Partition(Handle):
    """Whole on every rank, and never changed. Make one by `bisection`, `cuts`, `classes` or `blocks`: its `kind`.

    One of cuts is a "bisection" too. `count` is its regions, classes or ids, and `dimensions` those of its points.
    Looking up owners is not collective. A thing without one is a NotFoundError, or with `missing_ok` gets -1.
    """

    kind: str
    count: int
    dimensions: int

    def __init__(self) -> None:
        raise ArgumentError("make a Partition by Partition.bisection, .cuts, .classes or .blocks")

    @classmethod
    @collective
    def bisection(
        cls, points: ArrayLike, weights: ArrayLike | None = None, *, parts: int = 0, context: Context | None = None
    ) -> Partition:
        """Collective. Cuts space into regions of nearly equal weight, one for each rank or `parts` of them.

        `points` has a row of 1 to 3 coordinates for each of this rank's points.
        """
        places = _reals(points, "`points`", axes=2)
        loads = None if weights is None else _reals(weights, "`weights`")
        if loads is not None:
            _arrays.require_same_length(points=places, weights=loads)
        return cls._create("bisection", context, parts, places.shape[1], len(places), places, loads)

    @classmethod
    @collective
    def cuts(cls, dimensions: int, cuts: ArrayLike, ranks: ArrayLike, *, context: Context | None = None) -> Partition:
        """Collective. A bisection from cuts and owners in redev's form, which are the same on every rank."""
        planes, owners = _reals(cuts, "`cuts`"), _arrays.integers(ranks, "`ranks`", np.intc)
        _arrays.require_same_length(cuts=planes, ranks=owners)
        return cls._create("cuts", context, dimensions, len(owners), planes, owners)

    @classmethod
    @collective
    def classes(
        cls, dimensions: ArrayLike, ids: ArrayLike, ranks: ArrayLike, *, context: Context | None = None
    ) -> Partition:
        """Collective. The class (dimensions[i], ids[i]) belongs to ranks[i]. Each rank gives any share of them."""
        columns = _ints(dimensions=dimensions, ids=ids, ranks=ranks)
        return cls._create("classes", context, len(columns[0]), *columns)

    @classmethod
    @collective
    def blocks(cls, count: int, *, parts: int = 0, context: Context | None = None) -> Partition:
        """Collective. Splits the ids below `count` evenly over the ranks, as `Context.share` does, or over `parts`."""
        return cls._create("blocks", context, parts, count)

    @classmethod
    def _create(cls, how: str, context: Context | None, *values: Any) -> Partition:
        partition = cls.__new__(cls)
        partition._open(context_or_world(context), f"partition_create_{how}", "partition_destroy", *values)
        return partition._described()

    @classmethod
    def _lent_by(cls, owner: Handle, address: int) -> Partition:
        partition = cls.__new__(cls)
        partition._adopt(owner.context, owner, ctypes.c_void_p(address), "")
        return partition._described()

    def _described(self) -> Partition:
        info = _structs.PartitionInfo()
        self._ask("partition_describe", info)
        self.kind = _structs.name_of(info.kind, _structs.PARTITION_KINDS)
        self.count, self.dimensions = info.count, info.dimensions
        return self

    @spell_checked
    def locate_points(self, points: ArrayLike, *, missing_ok: bool = False) -> NDArray[np.intc]:
        """The rank that owns each row of coordinates."""
        places = _reals(points, "`points`", axes=2)
        return self._locate("points", len(places), missing_ok, places.shape[1], len(places), places)

    @spell_checked
    def locate_classes(self, dimensions: ArrayLike, ids: ArrayLike, *, missing_ok: bool = False) -> NDArray[np.intc]:
        """The rank that owns each class (dimensions[i], ids[i])."""
        columns = _ints(dimensions=dimensions, ids=ids)
        return self._locate("classes", len(columns[0]), missing_ok, len(columns[0]), *columns)

    @spell_checked
    def locate_ids(self, ids: ArrayLike, *, missing_ok: bool = False) -> NDArray[np.intc]:
        """The rank that owns each id."""
        numbers = _arrays.integers(ids, "`ids`")
        return self._locate("ids", len(numbers), missing_ok, len(numbers), numbers)

    def _locate(self, what: str, count: int, missing_ok: bool, *values: Any) -> NDArray[np.intc]:
        owners = np.empty(count, np.intc)
        try:
            self._alone(f"partition_locate_{what}", *values, owners)
        except NotFoundError:
            if not missing_ok:
                raise
        return owners
