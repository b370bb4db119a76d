"""Refuses a keyword that a call does not have, and names the one that was meant."""

from __future__ import annotations

import difflib
import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# What the command and other libraries say, and no likeness of letters would find.
_SYNONYMS = {"force": "replace", "overwrite": "replace", "comm": "context"}


def _suggestion(wrong: str, known: Collection[str]) -> str:
    if _SYNONYMS.get(wrong) in known:
        wrong = _SYNONYMS[wrong]
    close = difflib.get_close_matches(wrong.lower(), known, 1)
    return f"did you mean {close[0]!r}?" if close else f"it takes {', '.join(known) or 'none'}"


def spell_checked(function: Function, options: Collection[str] = ()) -> Function:
    """Adds a suggestion to Python's own TypeError. A function with ** is checked only against given `options`."""
    about = inspect.getfullargspec(function)
    if about.varkw and not options:
        return function
    accepted = dict.fromkeys([*about.args, *about.kwonlyargs, *options])
    known = [name for name in accepted if name not in ("self", "cls")]
    complaint = "has no option" if options else "got an unexpected keyword argument"

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in accepted:
                raise TypeError(f"{function.__qualname__}() {complaint} {name!r}; {_suggestion(name, known)}")
        return function(*arguments, **keywords)

    return cast(Function, call)
