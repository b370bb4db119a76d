"""The three jobs that change a file in place, and sweeps of kills and failures over them."""

import shutil

import numpy as np

from faulty import count_calls, fault
from joining import TEXT
from keyed import KEY, contents, random_events, write
from programs import Program, run

# Each replaces something, so that freed space is used again and old bytes are overwritten.
COMMANDS = {
    "append": ["concat", "-o", "work.h5", "--append", "more.h5"],
    "key": ["key", "add", "work.h5", "--key", KEY, "--counts", "--force"],
    "index": ["sonata", "index", "work.h5", "--force"],
}
# Each of these opens the file, and so puts it right.
OPENERS = [["recover", "work.h5"], ["info", "work.h5"], ["key", "check", "work.h5"]]


class Change:
    """A job on work.h5, with the contents of that file before and after. The job "read" changes nothing."""

    def __init__(self, folder, job, events=60):
        self.folder, self.job, self.work = folder, job, folder / "work.h5"
        self.plait = Program("plait", cwd=folder)
        self.command = [*COMMANDS.get(job, OPENERS[-1]), "--threads", 1]
        rng = np.random.default_rng(7)
        for seed, name in enumerate(["first.h5", "more.h5"]):
            datasets = random_events(seed, events, {"hits": np.sort(rng.integers(0, events, 200))})
            datasets.update({f"edges/e/{end}_node_id": rng.integers(0, 9, events) for end in ("source", "target")})
            datasets["words"] = np.array([f"word {row}" for row in range(events)], TEXT)
            write(folder / name, datasets)
        counts = ["--key-counts"] if job != "key" else []
        self.plait("concat", "-o", "old.h5", "--key", KEY, *counts, "first.h5")
        if job == "index":
            self.plait("sonata", "index", "old.h5", "--source-nodes", 20)
        self.reset()
        self.plait(*self.command)
        self.old, self.new = contents(folder / "old.h5"), contents(self.work)
        assert (self.old == self.new) == (job == "read")

    def reset(self):
        shutil.copyfile(self.folder / "old.h5", self.work)

    def count_changes(self, *args, rank=0, ranks=None):
        self.reset()
        report = self.folder / "count"
        return count_calls(report, "change", "plait", *self.command, *args, rank=rank, ranks=ranks, cwd=self.folder)

    def kill(self, at, *args, action="tear", rank=0, ranks=None):
        self.reset()
        done = self.plait(*self.command, *args, env=fault("change", at, action, rank), ranks=ranks, expect=None)
        assert done.returncode != 0, f"call {at} did not kill"

    def outcome(self, opener):
        """Opens the file with one of plait's commands; then it must be old or new, with nothing left beside it."""
        self.plait(*OPENERS[opener % len(OPENERS)])
        found = contents(self.work)
        assert found in (self.old, self.new)
        assert [path.name for path in self.folder.iterdir() if path.suffix != ".h5"] == []
        return "old" if found == self.old else "new"

    def sweep_kills(self, points, *args, **how):
        outcomes = []
        for at in points:
            self.kill(at, *args, **how)
            outcomes.append(self.outcome(at))
        assert outcomes == sorted(outcomes, reverse=True), "a later kill undid a finished change"
        return outcomes

    def sweep_failures(self, ranks, stride, memory=1 << 28):
        run("failure_driver", self.job, memory, stride, ranks=ranks, cwd=self.folder, timeout=800)
        for prefix, expected in [("failed", self.old), ("done", self.new)]:
            left = list(self.folder.glob(f"{prefix}-*.h5"))
            assert left
            for path in left:
                assert contents(path) == expected, path.name
