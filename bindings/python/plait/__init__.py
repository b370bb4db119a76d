"""Moves large numpy arrays between MPI ranks and files. docs/python.md is the manual."""

from . import _library
from ._blocks import grid_block
from ._concat import ConcatItem, ConcatOptions, Summary, concat, concat_order, extract, verify
from ._context import Context, Statistics, world
from ._couple import Channel, Layout
from ._errors import (
    ArgumentError,
    CancelledError,
    DataError,
    DeadlineError,
    Error,
    ExistsError,
    FormatError,
    LimitError,
    LockedError,
    MismatchError,
    MPIError,
    NotFoundError,
    OutOfMemoryError,
    PlaitWarning,
    StorageError,
    UnsupportedError,
)
from ._exchange import Plan
from ._file import File, delete, recover
from ._forest import Forest
from ._keys import KeySummary, Split, add_key, add_key_column, check_key
from ._lime import Field, Lime, Record
from ._partition import Partition
from ._selection import Selection
from ._sonata import Population, Property, index_edges, populations
from ._table import Dataset, Entry, Table
from ._writer import Writer

__all__ = [
    "ArgumentError",
    "CancelledError",
    "Channel",
    "ConcatItem",
    "ConcatOptions",
    "Context",
    "DataError",
    "Dataset",
    "DeadlineError",
    "Entry",
    "Error",
    "ExistsError",
    "Field",
    "File",
    "Forest",
    "FormatError",
    "KeySummary",
    "Layout",
    "Lime",
    "LimitError",
    "LockedError",
    "MPIError",
    "MismatchError",
    "NotFoundError",
    "OutOfMemoryError",
    "Partition",
    "PlaitWarning",
    "Plan",
    "Population",
    "Property",
    "Record",
    "Selection",
    "Split",
    "Statistics",
    "StorageError",
    "Summary",
    "Table",
    "UnsupportedError",
    "Writer",
    "add_key",
    "add_key_column",
    "check_key",
    "concat",
    "concat_order",
    "delete",
    "dependencies",
    "extract",
    "grid_block",
    "index_edges",
    "populations",
    "recover",
    "verify",
    "world",
]
__version__: str = _library.invoke("version").decode()


def dependencies() -> str:
    """The HDF5, MPI and compression libraries that plait works with, a line for each."""
    return str(_library.invoke("dependencies").decode())
