"""The commands that change work.h5, and ways to catch one at a chosen write or sync."""

import os
import shutil

import h5py
import numpy as np

from faulty import count_calls, fault
from keyed import KEY, contents, folder_bytes, random_events, write
from programs import BUILD, Program

COMMANDS = {
    "append": ["plait", "concat", "--append", "-o", "work.h5", "../more.h5", "--threads", 1],
    "append_columns": ["plait", "concat", "--append", "--axis", 1, "-o", "work.h5", "../more.h5", "--threads", 1],
    "key": ["plait", "key", "add", "work.h5", "--key", KEY, "--threads", 1],
    "index": ["plait", "sonata", "index", "work.h5", "--threads", 1],
    "add_key": ["add_key", "work.h5", "--threads", 1],
    "replace": ["plait", "concat", "--force", "-o", "work.h5", "../more.h5", "--threads", 1],
}


def signal_at(at, number, rank=0):
    return {**fault("change", at, "signal", rank), "PLAIT_FAULT_SIGNAL": int(number)}


def without_locks(code, env=None):
    """Adds tests/file/no_locks.c to the settings `env`."""
    settings = env or fault("change", 0)
    preloads = [os.environ.get("LD_PRELOAD", ""), settings["LD_PRELOAD"], BUILD / "lib" / "libplait_no_locks.so"]
    return {**settings, "LD_PRELOAD": " ".join(map(str, preloads)), "PLAIT_NO_LOCKS": code}


def write_events(path, seed):
    datasets = random_events(seed, 60, {"hits": np.arange(200) // 4})
    datasets.update({f"edges/e/{end}_node_id": np.arange(60) % 7 for end in ("source", "target")})
    write(path, datasets)


def write_columns(path, seed):
    """The last chunk of each row is partly full, so an append replaces it."""
    values = np.random.default_rng(seed).integers(0, 99, (5, 7))
    with h5py.File(path, "w") as file:
        for name, compression in ("plain", None), ("packed", 1):
            file.create_dataset(name, data=values, chunks=(2, 4), maxshape=(5, None), compression=compression)


class Update:
    """One of COMMANDS, in a folder that holds only work.h5. `changes` counts a rank's writes and syncs."""

    def __init__(self, tmp_path, name="append", ranks=None, rank=0):
        self.folder = tmp_path / "work"
        self.folder.mkdir()
        self.work = self.folder / "work.h5"
        for seed, file in enumerate(["old.h5", "more.h5"]):
            (write_columns if name == "append_columns" else write_events)(tmp_path / file, seed)
        self.old = {"work.h5": (tmp_path / "old.h5").read_bytes()}
        program, *self.words = COMMANDS[name]
        self.program = Program(program, cwd=self.folder, ranks=ranks)
        self.plait = Program("plait", cwd=self.folder)
        self.reset()
        report = tmp_path / "count"
        self.changes = count_calls(report, "change", program, *self.words, cwd=self.folder, ranks=ranks, rank=rank)
        self.new = contents(self.work)
        assert self.new != contents(tmp_path / "old.h5")

    def reset(self):
        shutil.copyfile(self.folder.parent / "old.h5", self.work)

    def run(self, **how):
        self.reset()
        return self.program(*self.words, **how)

    def is_old(self):
        return folder_bytes(self.folder) == self.old

    def is_new(self):
        return list(self.folder.iterdir()) == [self.work] and contents(self.work) == self.new
