"""The library's face and shape: what it exports, what it never calls, and which layer may include which."""

import os
import re
import subprocess

import pytest

from programs import BUILD, ROOT

LIBRARY = BUILD / "lib" / "libplait.so"
HEADERS = sorted((ROOT / "include").rglob("*.h"))
# Bottom up. A layer may include itself and those on earlier lines.
LAYERS = [
    ["core"],
    ["exchange"],
    ["file"],
    ["array", "probe"],
    ["codec", "type", "sort"],
    ["h5", "forest"],
    ["dataset"],
    ["table"],
    ["key", "sonata", "partition"],
    ["concat", "lime", "couple"],
    ["binding"],
]
LEVEL = {layer: level for level, layers in enumerate(LAYERS) for layer in layers}
PROGRAMS = ["cli", "compat"]


def output_of(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def symbols(which):
    return {line.split()[-1].split("@")[0] for line in output_of("nm", "-D", which, LIBRARY).splitlines()}


def includes(*folders):
    """Each (file, included name) of the C code under the folders."""
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*.[ch]")):
            for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT), name


def test_exported_symbols_are_the_listed_ones():
    """A name may be added to the list. Removing one breaks programs, and needs a new major version."""
    assert sorted(symbols("--defined-only")) == (ROOT / "tests/api/symbols.txt").read_text().split()


def test_headers_declare_exactly_what_is_exported():
    text = "".join(header.read_text() for header in HEADERS)
    assert set(re.findall(r"^PLAIT_API\s[^;(]*?(\w+)\(", text, re.MULTILINE)) == symbols("--defined-only")


def test_soname_and_version_follow_the_header():
    version = re.findall(r"#define PLAIT_VERSION_\w+ (\d+)", (ROOT / "include/plait/core.h").read_text())
    assert f"[libplait.so.{version[0]}]" in output_of("readelf", "-d", LIBRARY)
    assert LIBRARY.resolve().name == "libplait.so." + ".".join(version)


def test_library_never_prints_exits_or_changes_the_process():
    forbidden = {"stdout", "stderr", "printf", "__printf_chk", "puts", "perror", "exit", "_exit", "abort", "MPI_Abort"}
    forbidden |= {"signal", "sigaction", "setenv", "chdir", "umask", "setlocale"}
    assert symbols("--undefined-only") & forbidden == set()


def sources_with(pattern):
    sources = [path for layer in LEVEL for path in (ROOT / "src" / layer).rglob("*.[ch]")]
    code = {path: re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL) for path in sources}
    return {f"{path.parent.name}/{path.name}" for path in sources if re.search(pattern, code[path])}


def test_library_starts_and_ends_mpi_only_when_asked():
    assert sources_with(r"\b(MPI_Init|MPI_Init_thread|MPI_Finalize|plait_mpi_start)\(") == {"binding/mpi.c"}


def test_library_never_uses_the_world_communicator():
    # MPI reports a port's errors to the world's handler, which is set aside while one is opened. Nothing is sent on it.
    assert sources_with(r"\bMPI_COMM_WORLD\b") <= {"couple/join.c", "binding/mpi.c"}


def test_every_folder_of_the_source_has_its_place():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} <= {*LEVEL, *PROGRAMS}


@pytest.mark.parametrize("layer", LEVEL)
def test_includes_point_only_downward(layer):
    allowed = {layer, *(other for other in LEVEL if LEVEL[other] < LEVEL[layer])}
    barred = tuple(f"{other}/" for other in {*LEVEL, *PROGRAMS} - allowed)
    assert [(path, name) for path, name in includes(f"src/{layer}") if name.lstrip("./").startswith(barred)] == []


@pytest.mark.parametrize(("pattern", "owner"), [(r"hdf5|H5", "h5"), (r"adios2", "couple")])
def test_one_layer_knows_each_outside_library(pattern, owner):
    users = {path.parts[:2] for path, name in includes("src", "include") if re.match(pattern, name)}
    assert users <= {("src", owner)}


def test_programs_use_only_the_public_api():
    private = tuple(f"{layer}/" for layer in LEVEL)
    found = includes(*(f"src/{name}" for name in PROGRAMS), "examples", "bindings", "include")
    assert [(path, name) for path, name in found if name.lstrip("./").startswith(private)] == []


def test_plait_h_gathers_every_header():
    gathered = {name for path, name in includes("include") if path.name == "plait.h"}
    assert gathered == {f"plait/{header.name}" for header in HEADERS if header.name != "plait.h"}


@pytest.mark.parametrize(
    "compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX"]
)
def test_each_header_compiles_alone(compiler):
    mpi = [f"-isystem{folder}" for folder in os.environ["PLAIT_MPI_INCLUDES"].split(":") if folder]
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT / 'include'}"]
    done = subprocess.run([*compiler.split(), *strict, *mpi, *HEADERS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_each_header_has_c_linkage_in_cpp():
    declaring = [header for header in HEADERS if "PLAIT_API" in header.read_text()]
    assert [header for header in declaring if 'extern "C"' not in header.read_text()] == []
