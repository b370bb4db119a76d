"""What a command prints never decides whether it changed a file, and never drives the terminal."""

import json
import os
import re
import signal

import h5py
import numpy as np
import pytest

from programs import Program, messages

NAME = "a\x1b[2J\n\r\t\x7f\x9bé—z"
SPELLED = r"a\x1b[2J\x0a\x0d\x09\x7f\xc2\x9bé—z"


@pytest.fixture(autouse=True)
def data(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in "run", "subrun", "evt":
            file[f"spill/{name}"] = np.arange(3)
            file[f"hits/{name}"] = [0, 0, 2]
        file["hits/layer"] = [4, 4, 4]
        file["edges/e/source_node_id"] = file["edges/e/target_node_id"] = np.uint64([0, 1, 1])
    (tmp_path / "list.txt").write_text("a.h5\n")


@pytest.fixture(params=["full", "closed pipe", "closed"])
def broken(request):
    """The arguments of `run` that give a program a standard output which takes nothing."""
    if request.param == "closed":
        yield {"preexec_fn": lambda: os.close(1)}
        return
    if request.param == "full":
        descriptor = os.open("/dev/full", os.O_WRONLY)
    else:
        reader, descriptor = os.pipe()
        os.close(reader)
    yield {"stdout": descriptor}
    os.close(descriptor)


@pytest.mark.parametrize(
    ("line", "path", "made"),
    [
        ("plait concat -o out.h5 a.h5", "out.h5", "spill/evt"),
        ("plait concat -o out.h5 --json a.h5", "out.h5", "spill/evt"),
        ("plait extract -o out.h5 --rows 0 a.h5", "out.h5", "spill/evt"),
        ("plait key add a.h5 --key /spill/evt", "a.h5", "hits/evt.seq"),
        ("plait sonata index a.h5", "a.h5", "edges/e/indices"),
        ("plait recover a.h5", "a.h5", "spill/evt"),
        ("ph5_concat", "out.h5", "spill/evt"),
        ("add_key -v a.h5", "a.h5", "hits/evt.seq"),
        ("add_spill_index -v -s /hits/layer a.h5", "a.h5", "spill/layer"),
    ],
)
def test_a_lost_report_is_only_a_warning(tmp_path, broken, line, path, made):
    name, *words = line.split()
    (warning,) = messages(Program(name)(*words, cwd=tmp_path, **broken), name)
    assert "report was lost" in warning
    with h5py.File(tmp_path / path) as file:
        assert made in file


def test_an_append_succeeds_with_nowhere_to_say_so(plait, tmp_path, broken):
    plait("concat", "-o", "out.h5", "a.h5")
    both = {**broken, "stderr": broken["stdout"]} if "stdout" in broken else {"preexec_fn": lambda: os.closerange(0, 3)}
    plait("concat", "-o", "out.h5", "--append", "--progress", "a.h5", **both)
    plait("verify", "out.h5", "a.h5", "a.h5")


def test_a_sorted_list_does_not_take_the_place_of_standard_output(tmp_path, broken):
    assert "report was lost" in Program("sort_file_list")("-v", "list.txt", cwd=tmp_path, **broken).stderr
    assert (tmp_path / "out_list.txt").read_text() == "a.h5\n"


@pytest.mark.parametrize("line", ["info a.h5", "concat -o out.h5 --dry-run a.h5", "sonata edges a.h5"])
def test_lost_output_fails_a_command_that_has_no_other_product(plait, broken, line):
    done = plait(*line.split(), expect=(1, -signal.SIGPIPE), **broken)
    assert done.returncode != 1 or "cannot write to standard output" in done.stderr


@pytest.fixture
def hostile(tmp_path):
    for value, path in enumerate([NAME, "b.h5"]):
        with h5py.File(tmp_path / path, "w") as file:
            file[f"nodes/p/0/{NAME}"] = np.array(["\x1b[1m"], h5py.string_dtype())
            for name in "node_type_id", "node_group_id", "node_group_index":
                file[f"nodes/p/{name}"] = [0]
            file["link"] = h5py.SoftLink(f"/nodes/p/0/{NAME}")
            file["record"] = np.zeros(1, [(NAME, "i4")])
            file.attrs[NAME] = f"{NAME}{value}"


def said(plait, *words, **how):
    done = plait(*words, text=False, **how)
    text = (done.stdout + done.stderr).decode()
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f]", text)
    return text


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["info", NAME], 0),
        (["concat", "-o", "out.h5", "--dry-run", NAME], 0),
        (["concat", "-o", "out.h5", NAME, "b.h5"], 0),
        (["concat", "-o", f"{NAME}.out", NAME], 0),
        (["concat", "-o", "out.h5", f"{NAME}.missing"], 1),
        (["lime", "list", NAME], 1),
        ([NAME], 2),
    ],
    ids=["info", "dry-run", "warning", "summary", "error", "lime", "wrong-call"],
)
def test_control_characters_are_spelled(plait, hostile, words, code):
    assert SPELLED in said(plait, *words, expect=code)


def test_so_is_a_c1_byte_outside_utf8(plait):
    assert rb"a\x9b" + b"\xe9" in plait("info", b"a\x9b\xe9", text=False, expect=1).stderr


def test_json_is_exact_without_them(plait, hostile):
    report = json.loads(said(plait, "info", "--json", NAME))
    assert report["file"] == NAME
    assert f"/nodes/p/0/{NAME}" in [dataset["path"] for dataset in report["datasets"]]


def test_csv_spells_names_and_keeps_values(plait, hostile):
    assert plait("sonata", "nodes", NAME, "--columns", NAME).stdout == f"row,{SPELLED}\n0,\x1b[1m\n"
