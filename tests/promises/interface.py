"""Describes a build's command line and Python package. Run as a script, it prints the package's description."""

import inspect
import json
import re
import sys

from programs import BUILD, ROOT, run

DROP_INS = ["ph5_concat", "add_key", "sort_file_list", "add_spill_index", "check_seq_incr"]
SPECIAL = re.compile("__(init|new|enter|exit|len|iter|getitem|contains|and|or|sub|array)__")


def flags_in(usage):
    """Each flag, with the choices of its value: None if it takes no value, and none if it takes any."""
    flags = {}
    for short, long, value in re.findall(r"^  +(?=-)(-\w\b)?(?:, )?(--[\w-]+)?(?: (\S+))?(?:  |$)", usage, re.M):
        choices = value.split("|") * ("|" in value) if value else None
        flags.update({flag: choices for flag in (short, long) if flag})
    return flags


def describe_commands():
    listing = run("plait", "--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [f"plait {name}" for name in re.findall(r"^  (\w+(?: \w+)?)  ", listing, re.M)]
    return {command: flags_in(run(*command.split(), "-h").stdout) for command in commands + DROP_INS}


def describe_python():
    path = f"{BUILD}/python:{ROOT}/tests/support"
    return json.loads(run(sys.executable, __file__, env={"PYTHONPATH": path}).stdout)


def arguments_of(function):
    """As in a signature: a name, with its stars or its default. One that can only be named starts with a colon."""
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": ":"}
    return [
        marks.get(each.kind.name, "") + each.name + ("" if each.default is each.empty else f"={each.default!r}")
        for each in inspect.signature(function).parameters.values()
    ]


def members_of(kind, base):
    for name in [*vars(base), *vars(base).get("__annotations__", ())]:
        member = getattr(kind, name, None)
        if not name.startswith("_") or SPECIAL.fullmatch(name):
            has_arguments = inspect.isfunction(member) or inspect.ismethod(member)
            yield f"{kind.__name__}.{name}", arguments_of(member) if has_arguments else None


def names_in(package):
    """Each public name, with its arguments if it is a function."""
    for name in package.__all__:
        item = getattr(package, name)
        yield name, arguments_of(item) if inspect.isfunction(item) else None
        if not inspect.isclass(item):
            continue
        for base in item.__mro__[:-1]:
            if base is not item and (base.__module__ == "builtins" or base.__name__ in package.__all__):
                yield f"{name} is {base.__name__}", None
            if base.__module__.startswith(package.__name__):
                yield from members_of(item, base)


if __name__ == "__main__":
    import plait

    print(json.dumps(dict(names_in(plait))))
