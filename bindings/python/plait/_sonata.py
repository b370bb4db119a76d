"""Reading SONATA node and edge populations collectively."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _arrays, _structs, _types
from ._arrays import Array
from ._context import Context, collective, context_or_world
from ._errors import UnsupportedError
from ._keywords import spell_checked
from ._library import PathLike, choose, decode, texts_at
from ._portable import Portable
from ._selection import Rows, Selection, is_one_row, selection_of, taken_over
from ._table import Table, checked_table, wanted_dtypes
from ._types import STORED, STRING

Kind = Literal["nodes", "edges"]


@dataclass(frozen=True)
class Property:
    """`dtype` is what a read gives by default, or None if there is no such type. Enumerations read as their labels."""

    dtype: np.dtype[Any] | None
    row_elements: int
    enumerated: bool


@collective
def index_edges(
    path: PathLike,
    population: str | None = None,
    *,
    source_nodes: int = 0,
    target_nodes: int = 0,
    replace: bool = False,
    no_sync: bool = False,
    context: Context | None = None,
) -> int:
    """Collective. Writes the indices of one edge population or all, in place, and returns how many edges they cover."""
    context, summary = context_or_world(context), _structs.IndexSummary()
    options = _structs.IndexOptions(
        population=population,
        source_nodes=source_nodes,
        target_nodes=target_nodes,
        replace=bool(replace),
        no_sync=bool(no_sync),
    )
    context._together("population_index", context._resource.handle, path, options, summary)
    return int(summary.edges)


@collective
def populations(table: Table, kind: Kind) -> list[str]:
    """Collective. The names of a file's node or edge populations."""
    count, address = ctypes.c_int64(), ctypes.c_void_p()
    checked_table(table)._together("population_list", choose("kind", kind, _structs.POPULATION_KINDS), count, address)
    return texts_at(address.value, count.value)


class Population(Portable):
    """Collective. The nodes or edges of one population of `table`. `name` is needed if the file has several."""

    name: str
    source: str | None
    target: str | None
    properties: list[str]

    @collective
    def __init__(self, table: Table, kind: Kind, name: str | None = None) -> None:
        code = choose("kind", kind, _structs.POPULATION_KINDS)
        self._open(checked_table(table), "population_open", "population_destroy", code, name)
        info = _structs.PopulationInfo()
        self._ask("population_describe", info)
        self.name, self.source, self.target = os.fsdecode(info.name), decode(info.source), decode(info.target)
        self.properties, self._rows = texts_at(info.properties, info.property_count), int(info.rows)
        self._table, self._kind = table, code

    def _reopen(self) -> None:
        self._open(self._table, "population_open", "population_destroy", self._kind, self.name)

    def __len__(self) -> int:
        return self._rows

    @spell_checked
    def describe(self, name: str) -> Property:
        """Not collective."""
        info = _structs.PropertyInfo()
        self._alone("population_describe_property", name, info)
        dtype = None if info.type == STORED else _types.TEXT if info.type == STRING else _types.NUMBERS[info.type]
        return Property(dtype, info.row_elements, bool(info.enumerated))

    @collective
    def read(self, name: str, rows: Rows | None = None, *, dtype: DTypeLike = None, masked: bool = False) -> Array:
        """Collective. A property of this rank's `rows`, by default all.

        A row whose group lacks the property is a DataError, or with `masked` is masked in a numpy.ma array.
        """
        return self.read_many({name: dtype}, rows, masked=masked)[name]

    @collective
    def read_many(
        self, names: Iterable[str] | Mapping[str, DTypeLike], rows: Rows | None = None, *, masked: bool = False
    ) -> dict[str, Array]:
        """Collective. As `read`, for several properties. A mapping gives each one's dtype."""
        selection, dtypes = selection_of(rows, len(self)), wanted_dtypes(names)
        rooms = {name: self._room(name, dtype, len(selection)) for name, dtype in dtypes.items()}
        present = {name: np.empty(len(selection), bool) for name in dtypes if masked}
        requests = [
            _structs.PopulationRequest(name=name, type=code, values=room, present=present.get(name))
            for name, (code, room) in rooms.items()
        ]
        together = _structs.struct_array(_structs.PopulationRequest, requests)
        self._together("population_read", selection._resource.handle, len(requests), together, match=f"{masked=}")
        values = {name: _arrays.finished(code, room) for name, (code, room) in rooms.items()}
        if masked:
            values = {name: _masked(array, present[name]) for name, array in values.items()}
        return {name: array[0] for name, array in values.items()} if is_one_row(rows) else values

    def _room(self, name: str, dtype: DTypeLike, rows: int) -> tuple[int, Array]:
        about = self.describe(name)
        if dtype is None and about.dtype is None:
            raise UnsupportedError(f"no one type holds every value of {name}; give a dtype")
        code = _types.type_code(about.dtype if dtype is None else dtype)
        return code, _arrays.room_for(code, (rows,) if about.row_elements == 1 else (rows, about.row_elements))

    @collective
    def labels(self, name: str, group: int = 0) -> list[str]:
        """Collective. The labels that an enumerated property's codes stand for."""
        count, address = ctypes.c_int64(), ctypes.c_void_p()
        self._together("population_read_labels", name, group, count, address)
        return list(_arrays.copied(address.value, count.value, STRING))

    @collective
    def afferent(self, targets: Rows) -> Selection:
        """Collective. The edges that end at this rank's node ids."""
        return self._edges("population_afferent", targets)

    @collective
    def efferent(self, sources: Rows) -> Selection:
        """Collective. The edges that start at this rank's node ids."""
        return self._edges("population_efferent", sources)

    @collective
    def connecting(self, sources: Rows, targets: Rows) -> Selection:
        """Collective. The edges from any of `sources` to any of `targets`."""
        return self._edges("population_connecting", sources, targets)

    def _edges(self, name: str, *ends: Rows) -> Selection:
        nodes, found = [selection_of(ids) for ids in ends], ctypes.c_void_p()
        self._together(name, *(selection._resource.handle for selection in nodes), found)
        return taken_over(found)


def _masked(values: Array, present: Array) -> Array:
    mask = np.zeros(values.shape, bool)
    mask[~present] = True
    return np.ma.MaskedArray(values, mask)  # type: ignore[no-untyped-call]
