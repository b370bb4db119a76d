"""A misspelt keyword names the right one."""

import inspect

from together import LAST, refused

import plait


def public_functions():
    for item in map(vars(plait).get, plait.__all__):
        if inspect.isfunction(item):
            yield item
        elif inspect.isclass(item) and not hasattr(item, "__dataclass_fields__"):
            members = (getattr(item, name) for name in dir(item) if name == "__init__" or name[0] != "_")
            yield from (each for each in members if inspect.isfunction(each) or inspect.ismethod(each))


def test_every_keyword_of_every_call():
    """Keywords are checked before any argument is used, so one handle stands in for all."""
    handle, tried = plait.Plan([]), 0
    for function in public_functions():
        names = list(inspect.signature(function).parameters)
        for name in sorted(set(names) - {"self", "options"}):
            with refused(f"'{name}_'; did you mean '{name}'", TypeError):
                function(*[handle] * ("self" in names), **{f"{name}_": 0})
            tried += 1
    assert tried > 150


def test_one_rank_tells_the_others():
    plan, context = plait.Plan([]), plait.Context()
    with refused("did you mean 'wait'"):
        plan.forward([], **{"wiat" if LAST else "wait": True})
    with refused("did you mean 'context'"):
        plait.Plan([], **{"contxt" if LAST else "context": context})
    with refused("did you mean 'memory'"):
        plait.Context(**{"memroy" if LAST else "memory": 1 << 20})
    if LAST:
        with refused("did you mean 'comm'"):
            plait.Context(com="self")
    for wrong in "replase", "force":
        with refused("did you mean 'replace'"):
            plait.concat("all.h5", ["a.h5"], **{wrong if LAST else "replace": True})
    with refused("'zzz'; it takes items, out, wait"):
        plan.forward([], **{"zzz": 1} if LAST else {})
