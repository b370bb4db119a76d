"""Writes four small files of detector events in a folder, joins them with plait, and proves the result."""

import shlex
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np


def write_run(path: Path, number: int) -> None:
    rng = np.random.default_rng(number)
    events = np.arange(1000 + 100 * number, dtype="u4")
    hits = np.repeat(events, rng.poisson(20, len(events)))
    columns = {
        "events/id": events,
        "events/run": np.full(len(events), number, "u2"),
        "hits/id": hits,
        "hits/energy": rng.exponential(2, len(hits)).astype("f4"),
        "hits/position": rng.integers(0, 4096, (len(hits), 3), "i2"),
    }
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            file.create_dataset(name, data=values, compression="gzip")
        file["hits/energy"].attrs["units"] = "GeV"


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    inputs = [f"run_{number}.h5" for number in range(4)]
    for number, name in enumerate(inputs):
        write_run(folder / name, number)
    (folder / "all.h5").unlink(missing_ok=True)
    print(f"Wrote {', '.join(inputs)} in {folder}")

    for step in (
        ["concat", "-o", "all.h5", "--dry-run", *inputs],
        ["concat", "-o", "all.h5", *inputs],
        ["verify", "all.h5", *inputs],
    ):
        print(f"\n$ plait {shlex.join(step)}", flush=True)
        if subprocess.call(["plait", *step], cwd=folder) != 0:
            sys.exit(1)
    print("\nJoin your own files with: ./run concat --verify -o all.h5 FILE...")


if __name__ == "__main__":
    main()
