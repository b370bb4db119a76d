"""`plait key check`, on keys that numpy made."""

import h5py
import numpy as np
import pytest

from joining import column
from keyed import KEY, contents, counts_of, random_events, write

SOUND = {
    "spill/evt": column([9, 5, 7]),
    "spill/evt.seq": column([0, 1, 2], "i8"),
    "hits/evt": column([9, 9, 7, 7]),
    "hits/evt.seq": column([0, 0, 2, 2], "i8"),
    "hits/evt.seq_cnt": [[0, 2], [2, 2]],
    "counted/evt": column([5, 7, 7]),
    "counted/evt.seq_cnt": [[1, 1], [2, 2]],
    "empty/evt": column([]),
    "empty/evt.seq": column([]),
}


def test_sound_keys_pass(plait, tmp_path):
    write(tmp_path / "a.h5", {**SOUND, "frames/id.seq": [0, 1], "pixels/id.seq": [1, 1, 1]})
    assert "15 rows in 6 groups" in plait("key", "check", "a.h5").stdout


@pytest.mark.parametrize(
    ("path", "values", "naming"),
    [
        ("spill/evt.seq", [0, 1, 1], ["row 2 has 1"]),
        ("spill/evt.seq", [1, 2, 3], ["row 0 has 1", "row 2 names event 3"]),
        ("hits/evt.seq", [0, 0, 2, 4], ["event 4"]),
        ("hits/evt.seq", [-1, 0, 2, 2], ["event -1"]),
        ("hits/evt.seq", [0, 2, 0, 2], ["out of order: row 2"]),
        ("hits/evt.seq", [0, 0, 2], ["3 rows"]),
        ("hits/evt.seq", [0, 0, 0, 2], ["row 2 has the key 7"]),
        ("hits/evt.seq", [0.0, 0.0, 2.0, 2.0], ["integers"]),
        ("hits/evt.seq_cnt", [[0, 1], [2, 3]], ["puts row 1 in event 2"]),
        ("hits/evt.seq_cnt", [[0, 2], [2, 3]], ["5 rows"]),
        ("hits/evt.seq_cnt", [[0, 2], [0, 2]], ["out of order"]),
        ("hits/evt.seq_cnt", [[0, -2], [2, 6]], ["count -2"]),
        ("counted/evt.seq_cnt", [[1, 2], [2, 1]], ["row 1 has the key 7"]),
    ],
)
def test_each_fault_is_named(plait, tmp_path, path, values, naming):
    write(tmp_path / "a.h5", {**SOUND, path: values})
    said = plait.refuses("key", "check", "a.h5", naming=["a.h5", path])
    assert any(words in said for words in naming), said


def test_disorder_between_two_ranks_is_found(plait, tmp_path):
    write(tmp_path / "a.h5", {"spill/evt.seq": [0, 1, 2], "hits/evt.seq": [0, 2, 1, 1, 2, 2]})
    plait.refuses("key", "check", "a.h5", naming=["/hits/evt.seq", "row 2"], ranks=3)


def test_every_recorded_column_is_compared_in_small_windows(plait, tmp_path):
    numbers = np.sort(np.r_[np.random.default_rng(3).integers(0, 9000, 20000), np.full(9000, 40)])
    datasets = random_events(3, 9000, {"hits": numbers})
    write(tmp_path / "a.h5", {**datasets, "hits/evt.seq_cnt": counts_of(numbers)})
    plait("key", "add", "a.h5", "--key", KEY, "--skip", "hits")
    plait("key", "check", "a.h5", "--memory", "1MiB", ranks=3)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["hits/run"][7000] = 1
    plait.refuses("key", "check", "a.h5", "--memory", "1MiB", naming=["/hits/evt.seq_cnt", "row 7000"])
    plait("key", "check", "a.h5", "--order-only")


def test_a_file_without_keys_fails(plait, tmp_path):
    write(tmp_path / "a.h5", {"spill/evt": [1]})
    plait.refuses("key", "check", "a.h5", naming=["a.h5", "key add"])
    plait.refuses("key", "check", "a.h5", "--key", "spill/evt", naming=["a.h5", "/spill", "evt.seq"])


NO_KEYS = {
    "genes/gene": [1, 2],
    "genes/gene.seq": np.array([b"ACGT", b"TTGA"]),
    "genes/evt.seq": np.array([b"AC"]),
    "net/packet.seq": [40, 41, 39],
    "net/window.seq_cnt": np.ones((2, 2), "f8"),
}


def test_a_name_alone_makes_no_key(plait, tmp_path):
    write(tmp_path / "a.h5", {**SOUND, **NO_KEYS})
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["reference.seq"] = "ACGT"
    assert "10 rows in 4 groups" in plait("key", "check", "a.h5", ranks=2).stdout
    write(tmp_path / "b.h5", NO_KEYS)
    plait.refuses("key", "check", "b.h5", naming=["b.h5", "key add"])
    plait("concat", "-o", "out.h5", "b.h5", "b.h5")
    assert contents(tmp_path / "out.h5")["net/packet.seq"][0][2] == [40, 41, 39] * 2


def test_a_named_key_may_have_any_shape(plait, tmp_path):
    write(tmp_path / "a.h5", {"frames/id.seq": [0, 1], "pixels/id.seq": [1, 1, 1]})
    assert "5 rows in 2 groups" in plait("key", "check", "a.h5", "--key", "frames/id").stdout


@pytest.mark.parametrize("change", ["move", "copy"])
def test_check_and_join_agree_on_a_master_with_a_new_name(plait, tmp_path, change):
    """`evt` alone repeats, so both must take all three columns from the attribute."""
    for name, seed in [("a.h5", 1), ("b.h5", 2)]:
        write(tmp_path / name, random_events(seed, 120, {"hits": [3, 3, 119]}))
    plait("key", "add", "a.h5", "--key", KEY)
    for name in ("a.h5", "b.h5"):
        with h5py.File(tmp_path / name, "r+") as file:
            getattr(file, change)("spill", "events")
    plait("concat", "-o", "out.h5", "a.h5", "b.h5")
    assert contents(tmp_path / "out.h5")["hits/evt.seq"][0][2] == [[3], [3], [119], [123], [123], [239]]
    plait("key", "check", "out.h5")
