"""Joining HDF5 files, taking rows out of them, and proving the result."""

from __future__ import annotations

import ctypes
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from . import _structs
from ._arrays import Shape, lengths_at
from ._context import Context, collective, context_or_world
from ._errors import ArgumentError
from ._keywords import Function, spell_checked
from ._library import Names, PathLike, Paths, choose, listed, text_array
from ._selection import Rows, selection_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class ConcatItem:
    """What happens to one dataset or link.

    `chunk` is None if it is contiguous, and `axis` is None unless it is joined along one.
    """

    path: str
    action: str
    reason: str
    type: str
    filters: str
    method: str
    shape: Shape
    chunk: Shape | None
    axis: int | None = None


@dataclass(frozen=True)
class Summary:
    """The counts are for the whole job, and the times are this rank's."""

    inputs: int
    groups: int
    datasets: int
    input_bytes: int
    output_bytes: int
    value_bytes: int
    warnings: int
    scan_seconds: float
    plan_seconds: float
    create_seconds: float
    move_seconds: float
    commit_seconds: float
    format: str = ""
    verify_seconds: float = 0.0


class ConcatOptions(TypedDict, total=False):
    """The keywords of `concat`, `extract` and `verify`, which mean what they do in plait/concat.h."""

    compression: Literal["none", "gzip", "zstd"] | None
    level: int
    no_shuffle: bool
    contiguous: bool
    contiguous_below: int
    chunk_size: int
    replace: bool
    append: bool
    no_sync: bool
    dry_run: bool
    include: Names
    exclude: Names
    once: Names
    stack: Names
    offsets: Names
    indptr: Names
    rebase: Names
    sum_attributes: Names
    first_attributes: Names
    dimension: str | None
    key: Names
    key_counts: bool
    sort_by: Names
    describe: Callable[[ConcatItem], object] | None
    axis: int | str | Mapping[str, int] | Iterable[int | str] | None
    new_dimension: str | None
    tiles: bool
    tile_offset: str | None
    format: Literal["auto", "plain"] | None
    missing: Literal["refuse", "skip", "fill", "drop"] | None
    overlap: Literal["all", "first", "last"] | None
    nest: bool
    renumber: Names
    ids: Names
    sum: Names
    set_attributes: Names | Mapping[str, object]
    source_column: Names
    note: Callable[[str], object] | None
    verify: bool
    through_hdf5: bool


_DESCRIBE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(_structs.ConcatItem))
_NOTE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
_CHOICES: dict[str, Mapping[Any, int]] = {
    "compression": _structs.COMPRESSIONS,
    "format": _structs.FORMATS,
    "missing": _structs.MISSING,
    "overlap": _structs.OVERLAPS,
}


def _describer(context: Context, describe: Callable[[ConcatItem], object]) -> Any:
    def report(item: _structs.ConcatItem) -> None:
        texts = (item.path, item.action, item.reason, item.type, item.filters, item.method)
        path, action, reason, kind, filters, method = (os.fsdecode(text or b"") for text in texts)
        shape, chunk = lengths_at(item.shape, item.rank), lengths_at(item.chunk, item.rank)
        axis = item.axis if item.axis >= 0 else None
        describe(ConcatItem(path, action, reason, kind, filters, method, shape, chunk or None, axis))

    return _DESCRIBE(lambda _, item: context._ranks.shielded(report, item.contents))


def _note_taker(context: Context, note: Callable[[str], object]) -> Any:
    return _NOTE(lambda _, text: context._ranks.shielded(note, os.fsdecode(text)))


def _axis_number(number: object) -> str:
    if isinstance(number, bool) or not isinstance(number, numbers.Integral):
        raise ArgumentError(f"an axis must be an integer, not {number!r:.80}")
    return str(int(number))


def _axis_rules(axis: Any) -> list[str]:
    """As C takes them: "N" or "PATTERN=N"."""
    if isinstance(axis, Mapping):
        return [f"{os.fsdecode(pattern)}={_axis_number(number)}" for pattern, number in axis.items()]
    rules = listed(axis) if isinstance(axis, Iterable) else [axis]
    return [os.fsdecode(rule) if isinstance(rule, (str, bytes)) else _axis_number(rule) for rule in rules]


def _typed(value: Any) -> str:
    """An attribute's value, or its values, as one would type them."""
    items = np.ravel(np.asarray(value, dtype=object))
    return ",".join(os.fsdecode(item) if isinstance(item, bytes) else str(item) for item in items)


def _run(
    name: str, context: Context | None, output: PathLike | None, inputs: Paths, options: Any, *rows: int
) -> Summary:
    context, paths = context_or_world(context), text_array(inputs)
    kinds = {field[0]: field[1] for field in _structs.ConcatOptions._fields_}
    values: dict[str, Any] = {}
    for option, value in options.items():
        if value is None:
            continue
        if option in _CHOICES:
            values[option] = choose(option, value, _CHOICES[option])
        elif option == "set_attributes" and isinstance(value, Mapping):
            values[option] = text_array([f"{os.fsdecode(path)}={_typed(item)}" for path, item in value.items()])
        elif option == "axis":
            values[option] = text_array(_axis_rules(value))
        elif option == "describe":
            describer = _describer(context, value)
            values[option] = ctypes.cast(describer, ctypes.c_void_p).value
        elif option == "note":
            note_taker = _note_taker(context, value)
            values[option] = ctypes.cast(note_taker, ctypes.c_void_p).value
        else:
            values[option] = text_array(value) if kinds[option] is ctypes.c_void_p else value
    settings, summary = _structs.ConcatOptions(**values), _structs.ConcatSummary()
    context._together(name, context._resource.handle, output, len(paths) - 1, paths, *rows, settings, summary)
    figures = {field.name: getattr(summary, field.name) for field in fields(Summary)}
    return Summary(**{**figures, "format": summary.format.decode()})


def _taking_options(function: Function) -> Function:
    return spell_checked(function, ConcatOptions.__annotations__)


@collective
@_taking_options
def concat(
    output: PathLike | None, inputs: Paths, *, context: Context | None = None, **options: Unpack[ConcatOptions]
) -> Summary:
    """Collective. Joins the inputs along an axis, or as tiles. A failure leaves the output as it was.

    A dry run needs no output.
    """
    return _run("concat", context, output, inputs, options)


@collective
@_taking_options
def extract(
    output: PathLike, inputs: Paths, rows: Rows, *, context: Context | None = None, **options: Unpack[ConcatOptions]
) -> Summary:
    """Collective. As `concat`, but keeps only `rows`, which must be the same on every rank."""
    selection = selection_of(rows)
    return _run("extract", context, output, inputs, options, selection._resource.handle)


@collective
@_taking_options
def verify(
    output: PathLike, inputs: Paths, *, context: Context | None = None, **options: Unpack[ConcatOptions]
) -> Summary:
    """Collective. Checks the `concat` that had these arguments. The first difference is a DataError."""
    return _run("verify", context, output, inputs, options)


@collective
def concat_order(inputs: Paths, sort_by: Names, *, context: Context | None = None) -> list[int]:
    """Collective. The numbers of the inputs, in the order that the option `sort_by` gives them."""
    context, paths = context_or_world(context), text_array(inputs)
    order = np.empty(len(paths) - 1, np.int64)
    context._together("concat_order", context._resource.handle, len(order), paths, text_array(sort_by), order)
    return [int(number) for number in order]
