"""Stores under releases/ a release's headers, its interface, and files that it wrote. They never change afterwards.

Usage: PLAIT_BUILD=CHECKOUT/build PYTHONPATH=tests/support python3 tests/promises/freeze.py CHECKOUT
where CHECKOUT is a clean checkout of the release, built with its tests.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from frozen import FOLDER, KEY, ONCE, RULES, adopted_journal, journal_of, stage_of
from interface import describe_commands, describe_python

from faulty import count_calls, fault
from joining import TEXT, column
from programs import Program, run

# Run among the stored files, in this order.
CALLS = [
    "--version",
    "no-such-command",
    "concat --no-such-flag",
    "concat in0.h5",
    "concat -o new.h5 --compress other in0.h5",
    "concat -o new.h5 absent.h5",
    "concat -o joined.h5 in0.h5",
    "concat -o new.h5 -n in0.h5 in1.h5",
    "concat -o new.h5 in0.h5 in1.h5",
    "verify new.h5 in0.h5 in1.h5",
    "verify new.h5 in1.h5 in0.h5",
    "key check new.h5",
    "key add new.h5 --key /spill/run,/spill/evt",
    "key add new.h5 --key /spill/run,/spill/evt",
    "sonata index indexed.h5",
    "extract -o some.h5 --rows 0:2 --include /hits in0.h5",
    "info --json joined.h5",
    "info absent.h5",
    "lime list joined.h5",
    "recover joined.h5",
    "recover absent.h5",
]


def write_input(path, number):
    events = 10 + number
    hits = np.repeat(np.arange(events), np.arange(events) % 4)
    with h5py.File(path, "w") as file:
        for group, rows in {"spill": np.arange(events), "hits": hits}.items():
            file[f"{group}/run"] = column([number + 1] * len(rows))
            file[f"{group}/evt"] = column(rows)
        file.create_dataset("hits/energy", data=hits / 8 + number, chunks=(4,), compression=1, shuffle=True)
        file["hits/energy"].attrs["units"] = "GeV"
        file.create_dataset("words", data=[f"word {number}", ""], dtype=TEXT)
        file.update({"ends": [1, 3 + number], "indptr": [0, 2, 5], "parent": [-1, number], "mask": [1, 0, 1]})
        file["edges/e/source_node_id"] = np.array([0, 0, 2, number, 3], "u8")
        file["edges/e/target_node_id"] = np.array([1, 2, 2, 0, number], "u8")
        file["soft"] = h5py.SoftLink("/hits/energy")
        file.attrs["title"] = "sample"


def write_outputs(folder):
    plait, both = Program("plait", cwd=folder), ["in0.h5", "in1.h5"]
    keyed = [*RULES, *ONCE, *KEY, "--key-counts"]
    plait("concat", "-o", "joined.h5", *keyed, *both)
    plait("concat", "-o", "on_3_ranks.h5", *keyed, "--compress", "gzip", "--chunk", 64, *both, ranks=3)
    plait("concat", "-o", "contiguous.h5", *keyed, "--contiguous", *both)
    plait("concat", "-o", "first.h5", *keyed, "in0.h5")
    shutil.copy(folder / "first.h5", folder / "appended.h5")
    plait("concat", "-o", "appended.h5", "--append", *ONCE, "in1.h5")
    plait("concat", "-o", "keyed_later.h5", *RULES, *ONCE, *both)
    plait("key", "add", "keyed_later.h5", *KEY, "--counts")
    shutil.copy(folder / "joined.h5", folder / "indexed.h5")
    plait("sonata", "index", "indexed.h5")


def write_journals(folder, scratch):
    """Kills the append that made appended.h5 at every step, and keeps what one kill in each stage left."""
    work, left = scratch / "work.h5", {}
    append = ["plait", "concat", "-o", work, "--append", *ONCE, "--threads", 1, folder / "in1.h5"]
    shutil.copy(folder / "first.h5", work)
    for step in range(1, count_calls(scratch / "count", "change", *append) + 1):
        shutil.copy(folder / "first.h5", work)
        run(*append, env=fault("change", step, "kill"), expect=-9)
        if journal_of(work).exists() and (journal := journal_of(work).read_bytes()):
            assert adopted_journal(work) == journal, "the tests would change more than the file's identity"
            left.setdefault(stage_of(work), []).append((work.read_bytes(), journal))
        journal_of(work).unlink(missing_ok=True)
    for stage, place in {"growing": -1, "patching": len(left["patching"]) // 2, "done": 0}.items():
        data, journal = left[stage][place]
        (folder / f"{stage}.h5").write_bytes(data)
        journal_of(folder / f"{stage}.h5").write_bytes(journal)


def exit_codes(files, scratch):
    copy = shutil.copytree(files, scratch / "calls")
    return [f"{run('plait', *call.split(), cwd=copy, expect=None).returncode} {call}" for call in CALLS]


def as_json(value, depth=2):
    """With a line for each flag, name or call."""
    if depth == 0 or not isinstance(value, (dict, list)):
        return json.dumps(value)
    if isinstance(value, list):
        return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]"
    return "{\n" + ",\n".join(f"{json.dumps(key)}: {as_json(each, depth - 1)}" for key, each in value.items()) + "\n}"


def freeze(checkout, scratch):
    release = FOLDER / run("plait", "--version").stdout.split()[1]
    files = release / "files"
    shutil.copytree(checkout / "include", release / "include")
    files.mkdir()
    for number in range(3):
        write_input(files / f"in{number}.h5", number)
    write_outputs(files)
    write_journals(files, scratch)
    interface = {
        "commit": subprocess.check_output(["git", "-C", checkout, "rev-parse", "HEAD"], text=True).strip(),
        "commands": describe_commands(),
        "exit codes": exit_codes(files, scratch),
        "python": describe_python(),
    }
    (release / "interface.json").write_text(as_json(interface) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        freeze(Path(sys.argv[1]), Path(temporary))
