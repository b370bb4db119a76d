"""Fails allocations, reads, writes and syncs in turn on one rank of three: a sample, or all with PLAIT_EVERY_FAULT."""

import os

import h5py
import numpy as np
import pytest

from joining import TEXT, column, same
from programs import HDF5_LEAKS, run

EVERY = bool(os.environ.get("PLAIT_EVERY_FAULT"))
ROWS = 30
PICKED = [*range(40, 70), 0, 1, 2, 7]
GRID = np.arange(9 * 8).reshape(9, 8)
JOINED = ["spill/run", "spill/evt", "hits/run", "hits/evt", "hits/energy", "plain", "noise", "holes", "words", "pairs"]


def write_input(path, number):
    """Something for every path through concat. The run numbers put the inputs in reverse order."""
    rng = np.random.default_rng(number)
    with h5py.File(path, "w", libver="latest" if number == 1 else "earliest") as file:
        for group, events in {"spill": range(ROWS // 2), "hits": np.arange(ROWS) // 2}.items():
            file[f"{group}/run"] = column([9 - number] * len(events))
            file.create_dataset(f"{group}/evt", data=column(events), chunks=(8, 1), compression=1)
        energy = rng.random(ROWS).astype([">f4", "f8", "f4"][number])
        file.create_dataset("hits/energy", data=energy, chunks=(16,), compression=1, shuffle=True, fletcher32=True)
        file["hits/energy"].attrs["units"] = "GeV"
        file["plain"] = rng.integers(0, 99, 3000 * (1 + number))
        file.create_dataset("noise", data=rng.integers(0, 2**60, 4200), chunks=(4200,), compression=1)
        file.create_dataset("holes", (9,), "i2", chunks=(2,), fillvalue=number)[4] = 7
        file.create_dataset("words", data=[f"word {number} {row}" for row in range(ROWS)], dtype=TEXT)
        file["pairs"] = np.array([(number, b"ab")], [("n", "i4"), ("s", f"S{2 + number}")])
        file.create_dataset("pointers", data=[file["hits"].ref], dtype=h5py.ref_dtype)
        file.update({"mask": [1, 0, 1], "heat": [number], "ends": [1, 3], "parent": [-1, 1], "scalar": 5})
        file.update({"soft": h5py.SoftLink("/hits/energy"), "hard": file["plain"], "type": np.dtype("i2")})
        file.create_dataset("wide", data=GRID[:, number::3], chunks=(4, 2), compression=1)
        block = file.create_dataset("block", data=GRID[:, 2 * number : 2 * number + 4], chunks=(4, 3), compression=1)
        block.attrs["corner"] = [0, 2 * number]
        file.attrs.update({"events": ROWS // 2, "title": f"run {number}"})


def joined(folder, path, order):
    parts = []
    for number in order:
        with h5py.File(folder / f"in{number}.h5") as file:
            parts.append(file[path][()])
    return np.concatenate(parts)


def judge_concat(folder, out):
    for path in JOINED:
        same(out[path], joined(folder, path, [2, 1, 0]))
    same(out["hits/evt.seq"], column(np.arange(3 * ROWS) // 2))
    same(out["hits/evt.seq_cnt"], [[event, 2] for event in range(3 * ROWS // 2)])
    same(out["wide"], np.hstack([GRID[:, number::3] for number in (2, 1, 0)]))
    ruled = {"mask": [1, 0, 1], "heat": [[2], [1], [0]], "ends": [1, 3, 4, 6, 7, 9], "scalar": 5}
    for path, values in {**ruled, "parent": [-1, 1, -1, 9001, -1, 15001]}.items():
        same(out[path], values)
    assert [out[pointer].name for pointer in out["pointers"]] == ["/hits"] * 3
    assert out.get("soft", getlink=True).path == "/hits/energy" and out["hard"] == out["plain"]
    assert dict(out.attrs) == {"events": 3 * ROWS // 2, "title": "run 2"}
    assert out["hits/energy"].attrs["units"] == "GeV" and out["type"].dtype == "i2"


def judge_extract(folder, out):
    for path in ["hits/run", "hits/evt", "hits/energy", "words"]:
        same(out[path], joined(folder, path, [0, 1, 2])[PICKED])


def judge_tiles(folder, out):
    same(out["block"], GRID)


@pytest.mark.parametrize(
    "job, io, tries",
    [
        ("concat", "posix", 8),
        ("concat", "mpiio", 1),
        ("extract", "posix", 3),
        ("tiles", "posix", 8),
        ("verify", "posix", 3),
        ("proven", "mpiio", 3),
        ("order", "posix", 4),
        ("context", "posix", 1),
        *[("extract", "mpiio", 0), ("keys", "posix", 0), ("probe", "posix", 0)] * EVERY,
    ],
)
def test_every_rank_fails_alike_and_nothing_is_left(tmp_path, job, io, tries):
    for number in range(3):
        write_input(tmp_path / f"in{number}.h5", number)
    most_tries = 40 if job == "proven" else 0  # its two halves have whole sweeps of their own
    tries, timeout = (most_tries, 1800) if EVERY else (tries, 240)
    done = run("fault_sweep", job, io, tries, 0, ranks=3, cwd=tmp_path, env=HDF5_LEAKS, timeout=timeout)
    calls = [int(line.split()[3]) for line in done.stdout.splitlines() if line.startswith("calls ")]
    judge = {"concat": judge_concat, "proven": judge_concat, "extract": judge_extract, "tiles": judge_tiles}.get(job)
    kept = list(tmp_path.glob("kept-*.h5"))
    assert all(calls[:3]), "the injector must see each rank's allocations"
    assert bool(kept) == bool(judge)
    for path in kept:
        with h5py.File(path) as out:
            judge(tmp_path, out)
