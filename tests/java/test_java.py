"""The Java binding, alone and on three ranks. h5py makes the inputs and judges the outputs."""

import os
import re
import shutil
import signal

import h5py
import numpy as np
import pytest

from manual import Shell, blocks
from programs import BUILD, ROOT, Program

JAVA = os.environ.get("PLAIT_JAVA") or shutil.which("java")
JAR = BUILD / "lib/plait.jar"
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData --enable-native-access=ALL-UNNAMED"
SETTINGS = {
    "LC_ALL": "C.UTF-8",
    "JDK_JAVA_OPTIONS": QUICK_START,
    "CLASSPATH": f"{JAR}:{BUILD}/tests/bin/java_tests.jar",
}
BEYOND_ASCII = "é+%41 🧶"


def preloading(name):
    return {**SETTINGS, "LD_PRELOAD": BUILD / f"lib/libplait_{name}.so"}


@pytest.fixture
def java(tmp_path):
    for name, rows in ("a.h5", range(3)), ("b.h5", range(3, 8)):
        with h5py.File(tmp_path / name, "w") as file:
            file["g/x"] = np.arange(16, dtype="i2").reshape(8, 2)[rows]
            file[BEYOND_ASCII] = [f"{BEYOND_ASCII}{row}" for row in rows]
            file["g/x"].attrs["units"], file["g"].attrs["sizes"] = "µm", [3, 2**60]
            file.attrs["step"] = rows.start + 0.25
    return Program(JAVA, cwd=tmp_path, env=SETTINGS)


def write_types(path):
    with h5py.File(path, "w") as file:
        file["bool"], file["half"], file["swapped"] = (np.array([0, 1], dtype) for dtype in ("?", "f2", ">i4"))
        file["complex"] = np.array([0, 1 + 2j], "c8")
        file["enum"] = np.array([0, 5], h5py.enum_dtype({"off": 0, "on": 5}, "i2"))
        file["record"] = np.array([(1, 2), (3, 4)], "i2, i4")
        file["with text"] = np.array([("a",), ("b",)], [("name", h5py.string_dtype())])


def test_calls_and_mistakes(java, tmp_path, ranks):
    size = ranks or 1
    write_types(tmp_path / "types.h5")
    with h5py.File(tmp_path / "deep.h5", "w") as file:
        file["g/" * 300 + "x"] = [1]
    # What is preloaded loads MPI before the binding can set anything for it.
    settings = {**preloading("takes_signals"), "UCX_WARN_UNUSED_ENV_VARS": "n"}
    done = java("-Xcheck:jni", "-Xbatch", "Calls", size, ranks=ranks, env=settings)
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", done.stdout), "-Xcheck:jni reports on standard output"
    assert "Exception" not in done.stderr and re.search("WARNING: .*step", done.stderr)

    made = {path.name for path in tmp_path.iterdir()} - {"a.h5", "b.h5", "deep.h5", "types.h5"}
    assert made == {f"{BEYOND_ASCII}.bin", "written.h5", "joined.h5"}
    assert np.fromfile(tmp_path / f"{BEYOND_ASCII}.bin", "i8").tolist() == list(range(16))
    with h5py.File(tmp_path / "written.h5") as file:
        pairs = file["g/pairs"]
        assert pairs[:].tolist() == [[2 * row, 2 * row + 1] for rank in range(size) for row in range(rank + 1)]
        assert (pairs.dtype, pairs.chunks, pairs.compression) == ("f4", (4, 1), None)
        assert file["flags"].dtype == bool and file["flags"][:].tolist() == [False, True, False][:size]
        assert file[BEYOND_ASCII].asstr()[:].tolist() == [f"{BEYOND_ASCII}0", "", f"{BEYOND_ASCII}2", ""][: size + 1]
        assert dict(file["g"].attrs) == {"units": BEYOND_ASCII, "count": 2**60, "step": 0.25}
    with h5py.File(tmp_path / "joined.h5") as file:
        assert list(file) == ["g"] and file["g/x"].compression_opts == 4
        assert file["g/x"][:].ravel().tolist() == list(range(16)) and file["g/from"][:].tolist() == [0] * 3 + [1] * 5


def test_a_rank_that_leaves_early_leaves_none_waiting(java, tmp_path):
    java("Endings", "return", ranks=3, env=preloading("no_nameless"))
    assert not list(tmp_path.glob("*unfinished*"))
    assert "program's own" in java("Endings", "throw", ranks=2, expect=1).stderr


@pytest.mark.parametrize("ranks, exit_code", [(None, 128 + signal.SIGTERM), (2, 1)])
def test_a_signal_during_a_call(java, tmp_path, monkeypatch, ranks, exit_code):
    monkeypatch.delenv("OMPI_MCA_odls_base_sigkill_timeout", raising=False)  # else SIGKILL follows at once
    with java.started("Endings", "work", ranks=ranks, env=preloading("no_nameless")) as process:
        assert process.stdout.readline() == "working\n"
        assert list(tmp_path.glob("*unfinished*"))
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
        assert process.returncode == exit_code
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a copy.h5", "a.h5", "b.h5"]


def test_the_manual_runs_alone_without_starting_mpi(tmp_path):
    imports = "".join(f"import {name}.*;" for name in ("plait", "java.nio", "java.nio.file", "java.util"))
    body = "".join(f"{{{block}}}" for block in blocks("java", "java"))
    (tmp_path / "Page.java").write_text(f"{imports} class Page {{ public static void main(String[] a) {{{body}}} }}")
    settings = {**SETTINGS, "OMPI_MCA_pml": "none-that-exists"}
    Program(JAVA, cwd=tmp_path, env=settings)("-cp", JAR, "Page.java")
    with h5py.File(tmp_path / "twice.h5") as file:
        assert file["squares"][:].tolist() == [row**2 for row in range(1000)] * 2


def test_the_example(tmp_path, monkeypatch):
    monkeypatch.setenv("JDK_JAVA_OPTIONS", QUICK_START)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    Shell(tmp_path)(f"PATH={os.path.dirname(JAVA)}:$PATH\n" + blocks("java", "sh")[0])
    with h5py.File(tmp_path / "histogram.h5") as file:
        counts = file["counts"]
        assert counts.shape == (24,) and counts[:].sum() == counts.attrs["samples"] == 30000 and min(counts) > 1000


def test_constants_and_options_follow_the_headers():
    text = "".join(path.read_text() for path in ROOT.glob("include/plait/*.h"))
    headers = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
    source = {path.stem: path.read_text() for path in ROOT.glob("bindings/java/**/*.*")}

    def names(prefix):
        return re.findall(rf"PLAIT_{prefix}_(\w+) = \d", headers)

    def constants(text):
        return re.findall(r"^ {8}([A-Z_]+),?$", text, re.M)

    assert constants(source["PlaitException"]) == ["OK", *names("ERROR"), "UNKNOWN"]
    assert constants(source["PlainFile"]) == names("FILE")
    types = set(re.findall(r"(\w+)\((\d+), ", source["Type"]))
    assert len(types) == 16 and types <= set(re.findall(r"PLAIT_TYPE_(\w+) = (\d+)", headers))
    for choice in "IO", "COMPRESSION", "FORMAT", "MISSING", "OVERLAP":
        assert f'"{",".join(names(choice)).lower()}"' in source["structs"]

    kinds = {"int": ("flag", "int"), "int64_t": ("long",), "const char *": ("text",), "const char *const *": ("texts",)}
    body = re.search(r"struct plait_concat_options {(.*?)}", headers, re.S)[1]
    body = body.replace(", *const *", "; const char *const *")
    bound = dict(re.findall(r'FIELD\(concat_options, (\w+), "?([\w,]+)', source["structs"]))
    declared = {name: kind.strip() for kind, name in re.findall(r"([\w *]+?)(\w+);", body) if name != "size"}
    assert bound.keys() == declared.keys()
    assert [name for name, kind in declared.items() if kind in kinds and bound[name] not in kinds[kind]] == []
