"""What earlier releases wrote opens whole: outputs with their keys, rules and indices, and journals in every stage."""

import shutil

import h5py
import numpy as np
import pytest
from frozen import FOLDER, KEY, ONCE, RELEASES, RULES, adopted_journal, journal_of, stage_of

from joining import column, same
from keyed import counts_of

INPUTS = ["in0.h5", "in1.h5", "in2.h5"]
GROWABLE = ["joined.h5", "on_3_ranks.h5", "appended.h5", "keyed_later.h5"]
JOINED = ["spill/run", "spill/evt", "hits/run", "hits/evt", "hits/energy", "words"]
ENDS = ["edges/e/source_node_id", "edges/e/target_node_id"]


@pytest.fixture(params=RELEASES)
def folder(request, tmp_path):
    return shutil.copytree(FOLDER / request.param / "files", tmp_path, dirs_exist_ok=True)


def judge(folder, name, count):
    """The file holds the first `count` inputs, with their rules and keys."""

    def parts(path):
        return [h5py.File(folder / each)[path][()] for each in INPUTS[:count]]

    def before(amounts):
        return np.cumsum([0, *amounts])

    with h5py.File(folder / name) as out:
        for path in JOINED + ENDS:
            same(out[path], np.concatenate(parts(path)))
        same(out["ends"], np.cumsum(np.concatenate([np.diff(part, prepend=0) for part in parts("ends")])))
        same(out["indptr"], before(np.concatenate([np.diff(part) for part in parts("indptr")])))
        parents = zip(parts("parent"), before(map(len, parts("hits/energy"))))
        same(out["parent"], np.concatenate([np.where(part < 0, part, part + rows) for part, rows in parents]))
        same(out["mask"], [1, 0, 1])
        events = before(map(len, parts("spill/evt")))
        numbers = np.concatenate([part[:, 0] + first for part, first in zip(parts("hits/evt"), events)])
        same(out["spill/evt.seq"], column(range(events[-1])))
        same(out["hits/evt.seq"], column(numbers))
        same(out["hits/evt.seq_cnt"], counts_of(numbers))
        assert all("plait_rule" in out[path].attrs for path in ["ends", "indptr", "parent"])
        assert "plait_key" in out["spill/evt.seq"].attrs
        assert out["soft"].attrs["units"] == "GeV" and out.attrs["title"] == "sample"


@pytest.mark.parametrize("name", [*GROWABLE, "contiguous.h5", "indexed.h5"])
def test_an_output_is_read_verified_and_its_keys_checked(plait, folder, name):
    judge(folder, name, 2)
    keyed = [] if name == "keyed_later.h5" else [*KEY, "--key-counts"]
    plait("verify", name, *RULES, *ONCE, *keyed, *INPUTS[:2])
    plait("key", "check", name)


@pytest.mark.parametrize(("name", "ranks"), [*((name, None) for name in GROWABLE), ("joined.h5", 3)])
def test_an_append_follows_the_stored_rules_and_keys(plait, folder, name, ranks):
    plait("concat", "-o", name, "--append", *ONCE, INPUTS[2], ranks=ranks)
    judge(folder, name, 3)
    plait("verify", name, *RULES, *ONCE, *KEY, "--key-counts", *INPUTS)
    plait("key", "check", name)


def test_joining_again_follows_the_stored_rules(plait, folder):
    plait("concat", "-o", "again.h5", *ONCE, *KEY, "--key-counts", "contiguous.h5", INPUTS[2])
    judge(folder, "again.h5", 3)


@pytest.mark.parametrize(("flag", "end"), [("--efferent", 0), ("--afferent", 1)])
def test_an_index_finds_edges(plait, folder, flag, end):
    with h5py.File(folder / "indexed.h5", "r+") as file:
        rows = np.flatnonzero(file[ENDS[end]][()] == 2)
        others = file[ENDS[1 - end]][rows]
        file[ENDS[end]][:] = 0  # so that only the index can find them
    said = plait("sonata", "edges", "indexed.h5", flag, 2, "--columns", ENDS[1 - end].split("/")[-1]).stdout
    assert said.split()[1:] == [f"{row},{other}" for row, other in zip(rows, others)]


@pytest.mark.parametrize("opener", [["recover"], ["key", "check"]], ids=" ".join)
@pytest.mark.parametrize("stage", ["growing", "patching", "done"])
def test_a_journal_is_recovered(plait, folder, stage, opener):
    path, old = folder / f"{stage}.h5", (folder / "first.h5").read_bytes()
    assert stage_of(path) == stage and path.read_bytes() != old
    # A half-patched file proves by itself that the journal is its own.
    if stage != "patching":
        journal_of(path).write_bytes(adopted_journal(path))
    plait(*opener, path.name)
    assert not journal_of(path).exists()
    if stage != "done":
        assert path.read_bytes() == old
        plait("concat", "-o", path.name, "--append", *ONCE, INPUTS[1])
    judge(folder, path.name, 2)
