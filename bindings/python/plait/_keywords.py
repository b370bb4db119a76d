"""Refuses a keyword that a call does not have, and names the one that was meant."""

from __future__ import annotations

import difflib
import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def suggestion(wrong: str, known: Collection[str]) -> str:
    """The end of a message about the keyword `wrong`."""
    for meant in difflib.get_close_matches(wrong.lower(), known, 1):
        return f"; did you mean {meant!r}?"
    return f"; it takes {', '.join(known)}" if known else ""


def spell_checked(function: Function) -> Function:
    """Adds the suggestion to Python's own TypeError. A function with ** checks its keywords itself."""
    about = inspect.getfullargspec(function)
    if about.varkw:
        return function
    known = [name for name in (*about.args, *about.kwonlyargs) if name not in ("self", "cls")]

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in known and name not in about.args:
                complaint = f"{function.__qualname__}() got an unexpected keyword argument {name!r}"
                raise TypeError(complaint + suggestion(name, known))
        return function(*arguments, **keywords)

    return cast(Function, call)
