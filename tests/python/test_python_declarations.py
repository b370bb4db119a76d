"""Compares what the package declares to ctypes with the C headers."""

import ctypes
import re
import subprocess
import sys

from programs import BUILD, ROOT

sys.path.insert(0, str(BUILD / "python"))

import plait
from plait import _library, _structs, _types

HEADERS = [*sorted((ROOT / "include/plait").glob("*.h")), ROOT / "bindings/python/shim.h"]
SOURCE = re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in HEADERS), flags=re.S)
STRUCTS = {
    "plait_" + re.sub(r"\B[A-Z]", r"_\g<0>", name).lower(): kind
    for name, kind in vars(_structs).items()
    if isinstance(kind, type) and hasattr(kind, "_fields_")
}


def holds_in_c(claims):
    lines = [f'#include "{header}"' for header in HEADERS] + [f'_Static_assert({it}, "{it}");' for it in claims]
    compiler = (BUILD / "tests/python/compiler.txt").read_text().splitlines()
    words = [*compiler, f"-I{ROOT}/include", "-fsyntax-only", "-xc", "-"]
    done = subprocess.run(words, input="\n".join(lines), text=True, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return len(claims)


def code_of(declaration):
    if re.fullmatch(r"const char \*\w*", declaration.strip()):
        return "t"
    return "p" if "*" in declaration else {"int64_t": "q", "size_t": "z", "void": "v"}.get(declaration.split()[0], "i")


def test_prototypes():
    declared = {
        name: f"{code_of(result)}:" + "".join(code_of(each) for each in arguments.split(",") if each != "void")
        for result, name, arguments in re.findall(r"^PLAIT_API ([^(]*?)plait_(\w+)\((.*?)\);", SOURCE, re.S | re.M)
    }
    assert {name: declared.get(name) for name in _library.PROTOTYPES} == _library.PROTOTYPES


def test_structs_have_every_field_in_its_place():
    c_types = {ctypes.c_int64: "int64_t", ctypes.c_double: "double", ctypes.c_char_p: "const char *"}
    claims = []
    for struct, kind in STRUCTS.items():
        body = re.search(rf"typedef struct {struct} {{(.*?)}}", SOURCE, re.S)[1]
        body = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", re.sub(r"\[\w+\]", "", body))
        assert [name for name, _ in kind._fields_] == re.findall(r"(\w+)[,;]", body), struct
        claims.append(f"sizeof({struct}) == {ctypes.sizeof(kind)}")
        for name, field_type in kind._fields_:
            field, member = getattr(kind, name), f"(({struct} *)0)->{name}"
            claims += [f"offsetof({struct}, {name}) == {field.offset}", f"sizeof({member}) == {field.size}"]
            if field_type in c_types:
                claims.append(f"_Generic({member}, {c_types[field_type]}: 1, default: 0)")
    assert holds_in_c(claims) > 300


def test_constants():
    names = {"float128": "long_double"}
    enumerations = {
        "TYPE": {names.get(dtype.name, dtype.name): code for code, dtype in _types.NUMBERS.items()}
        | {"stored": _types.STORED, "string": _types.STRING, "sequence": _types.SEQUENCE},
        "COMPRESSION": {name or "default": code for name, code in _structs.COMPRESSIONS.items()},
        "IO": _structs.BACK_ENDS,
        "REDUCTION": _structs.REDUCTIONS,
        "ENTRY": _structs.ENTRY_KINDS,
        "KIND": _structs.TYPE_KINDS,
        "POPULATION": _structs.POPULATION_KINDS,
        "KEY": _structs.KEY_DATASETS,
        "FILE": _structs.FILE_MODES,
        "PARTITION": _structs.PARTITION_KINDS,
        "TRANSPORT": _structs.TRANSPORTS,
        "LIME": _structs.LIME_FORMATS,
    }
    assert holds_in_c([f"PLAIT_{kind}_{n.upper()} == {v}" for kind, of in enumerations.items() for n, v in of.items()])


def test_every_status_has_its_exception():
    renamed = {"MEMORY": "OUTOFMEMORY", "IO": "STORAGE", "TIMEOUT": "DEADLINE"}
    statuses = re.findall(r"PLAIT_ERROR_(\w+) = (\d+)", SOURCE)
    expected = {renamed.get(name, name).replace("_", "") + "ERROR": int(code) for name, code in statuses}
    assert {kind.__name__.upper(): kind.status for kind in plait.Error.__subclasses__()} == expected


def test_every_option_of_concat_is_a_keyword():
    assert ["size", *plait.ConcatOptions.__annotations__] == [name for name, _ in _structs.ConcatOptions._fields_]
