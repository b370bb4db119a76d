"""What earlier releases offered is still there: symbols, layouts, constants, flags, exit codes and Python's names."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from frozen import FOLDER, RELEASES
from interface import describe_commands, describe_python

from programs import BUILD, ROOT, run, sanitized

# The library hands these out in arrays, so they cannot grow.
FIXED_SIZE = ["plait_table_entry"]


@pytest.fixture(params=RELEASES)
def release(request):
    return FOLDER / request.param


def stored(release, part):
    return json.loads((release / "interface.json").read_text())[part]


def declarations(root):
    text = "".join(path.read_text() for path in sorted((root / "include/plait").glob("*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


def structs(text):
    return dict(re.findall(r"typedef struct (\w+) {(.*?)}", text, re.S))


def fields(body):
    return re.findall(r"(\w+)[,;]", re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", re.sub(r"\[\w+\]", "", body), flags=re.S))


def claims(old, new):
    """What must be true in C, where each old struct is declared again as old_NAME."""
    for name, value in re.findall(r"(PLAIT_\w+)(?: =)? (\d+)", old):
        if name not in ("PLAIT_VERSION_MINOR", "PLAIT_VERSION_PATCH"):
            yield f"{name} == {value}"
    for name, body in structs(old).items():
        for field in fields(body):
            types = (f"__typeof__((({kind} *)0)->{field})" for kind in (name, f"old_{name}"))
            yield f"__builtin_types_compatible_p({', '.join(types)})"
            yield f"offsetof({name}, {field}) == offsetof(old_{name}, {field})"
        for added in set(fields(structs(new)[name])) - set(fields(body)):
            yield f"offsetof({name}, {added}) >= sizeof(old_{name})"
    for name in FIXED_SIZE:
        yield f"sizeof({name}) == sizeof(old_{name})"


def compiler_errors(release, root):
    old = declarations(release)
    lines = ["#include <plait.h>", *re.findall(r"^PLAIT_API [^;]*;", old, re.M)]
    lines += [f"typedef struct {{{body}}} old_{name};" for name, body in structs(old).items()]
    lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims(old, declarations(root))]
    mpi = [f"-isystem{folder}" for folder in os.environ["PLAIT_MPI_INCLUDES"].split(":") if folder]
    words = ["cc", f"-I{root}/include", *mpi, "-fsyntax-only", "-xc", "-"]
    return subprocess.run(words, input="\n".join(lines), text=True, capture_output=True, timeout=60).stderr


def test_prototypes_layouts_and_constants(release):
    assert compiler_errors(release, ROOT) == ""


@pytest.mark.parametrize(
    ("header", "old", "new", "named"),
    [
        ("core.h", "PLAIT_ERROR_IO = 4", "PLAIT_ERROR_IO = 40", "PLAIT_ERROR_IO"),
        ("core.h", "reads, bytes_read", "bytes_read, reads", "bytes_read"),
        ("core.h", "plait_block_start(int64_t", "plait_block_start(int", "plait_block_start"),
        ("exchange.h", "int check;", "int check, in_padding;", "in_padding"),
    ],
)
def test_a_break_would_be_seen(release, tmp_path, header, old, new, named):
    path = shutil.copytree(release / "include", tmp_path / "include") / "plait" / header
    path.write_text(path.read_text().replace(old, new))
    assert named in compiler_errors(release, tmp_path)


def test_symbols_are_exported_under_the_same_library_name(release):
    library = BUILD / "lib" / f"libplait.so.{release.name.split('.')[0]}"
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).split()
    declared = re.findall(r"^PLAIT_API\s[^;(]*?(\w+)\(", declarations(release), re.M)
    assert declared and [name for name in declared if name not in exported] == []


def test_the_old_program_uses_every_struct_that_has_a_size(release):
    sized = {name for name, body in structs(declarations(release)).items() if fields(body)[0] == "size"}
    assert sized <= set(re.findall(r"FENCED\w*\(\s*(\w+)", Path(__file__).with_name("old_program.c").read_text()))


def test_commands_and_flags(release):
    today = describe_commands()
    for command, flags in stored(release, "commands").items():
        for flag, choices in flags.items():
            assert flag in today[command], f"{command} has lost {flag}"
            assert (today[command][flag] is None) == (choices is None), f"{command} {flag}: its value came or went"
            assert set(choices or ()) <= set(today[command][flag] or ()), f"{command} {flag} has lost a choice"


def test_exit_codes(release, plait, tmp_path):
    shutil.copytree(release / "files", tmp_path, dirs_exist_ok=True)
    for code, *call in map(str.split, stored(release, "exit codes")):
        plait(*call, expect=int(code))


@pytest.mark.skipif(sanitized("plait"), reason="Python cannot load a sanitized library")
def test_python_names_and_arguments(release):
    today = describe_python()
    for name, old in stored(release, "python").items():
        assert name in today
        if old is not None:
            # An argument that had to be given may gain a default.
            today[name] = [each.split("=")[0] if each.split("=")[0] in old else each for each in today[name]]
            placed = [argument for argument in old if argument[0] not in ":*"]
            assert today[name][: len(placed)] == placed, name
            assert {each.lstrip(":") for each in old} <= {each.lstrip(":") for each in today[name]}, name
            assert all("=" in added or added[0] == "*" for added in set(today[name]) - set(old)), name


def test_new_flags_take_no_abbreviation_from_old_ones(release):
    """Given a value or none, whichever is wrong for it, a flag is refused by its full name."""
    tried = 0
    for command, flags in describe_commands().items():
        old = stored(release, "commands").get(command, {})
        for short in {new[:end] for new in flags.keys() - old.keys() for end in range(3, len(new))} - flags.keys():
            meant = [flag for flag in old if flag.startswith(short)]
            if len(meant) == 1:
                word = f"{short}=1" if old[meant[0]] is None else short
                assert f"{meant[0]} " in run(*command.split(), "an-operand", word, expect=2).stderr, word
                tried += 1
    assert tried
