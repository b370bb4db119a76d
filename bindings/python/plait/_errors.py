"""An exception for each status of the C library."""

from __future__ import annotations

_SPELLED_CONTROLS = {
    code: "".join(f"\\x{byte:02x}" for byte in chr(code).encode()) for code in [*range(0x20), *range(0x7F, 0xA0)]
}


def _printable(message: str) -> str:
    """Spells out the control characters of names, as the command does, since a terminal would obey them."""
    return message.translate(_SPELLED_CONTROLS)


class Error(Exception):
    """Any failure of plait. `status` is the C library's code."""

    status = -1

    def __str__(self) -> str:
        return _printable(super().__str__())


class ArgumentError(Error, ValueError, TypeError):
    """The call itself is wrong."""

    status = 1


class MismatchError(Error):
    """The ranks disagree on a call."""

    status = 2


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""

    status = 3


class StorageError(Error, OSError):
    """A read, write or sync failed or fell short."""

    status = 4


class NotFoundError(Error, FileNotFoundError, LookupError):
    """There is no such file, dataset or record."""

    status = 5


class ExistsError(Error, FileExistsError):
    """The call would replace something, and was not told to."""

    status = 6


class LockedError(Error, OSError):
    """Another program holds the file."""

    status = 7


class FormatError(Error):
    """A file is damaged or of another format."""

    status = 8


class DataError(Error):
    """Sound data does not fit the request, or differs from what it should be."""

    status = 9


class UnsupportedError(Error):
    """This build or release cannot do it."""

    status = 10


class LimitError(Error):
    """A size overflows or passes a stated limit."""

    status = 11


class MPIError(Error):
    """MPI failed, and the context is unusable."""

    status = 12


class DeadlineError(Error, TimeoutError):
    """A deadline passed, and the context is unusable."""

    status = 13


class CancelledError(Error):
    """The progress callback asked to stop, or another rank was interrupted."""

    status = 14


class PlaitWarning(UserWarning):
    """Something that did not stop the call. It is issued on rank 0."""

    def __str__(self) -> str:
        return _printable(super().__str__())


_BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}


def error_for(status: int, message: str) -> Error:
    error = _BY_STATUS.get(status, Error)(message)
    error.status = status
    return error


def translated(error: BaseException) -> Error | None:
    """The error of plait that stands for one of Python or numpy, if there is one."""
    if isinstance(error, Error):
        return error
    if isinstance(error, MemoryError):
        return OutOfMemoryError(str(error) or "out of memory")
    if isinstance(error, (TypeError, ValueError, OverflowError, AttributeError)):
        return ArgumentError(str(error))
    return None
