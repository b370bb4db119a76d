"""`plait key add`, judged by numpy."""

import h5py
import numpy as np
import pytest

from joining import column, same
from keyed import KEY, columns_of, contents, counts_of, folder_bytes, random_events, write

SMALL = {"spill/evt": column([9, 5, 7]), "hits/evt": column([9, 9, 7])}


def add(plait, *args, key="/spill/evt", **how):
    return plait("key", "add", "a.h5", "--key", key, *args, **how)


def refused(plait, folder, *args, key="/spill/evt", naming, **how):
    before = folder_bytes(folder)
    plait.refuses("key", "add", "a.h5", "--key", key, *args, naming=naming, **how)
    assert folder_bytes(folder) == before


# With 1 MiB the master of 30000 events does not fit, and is matched by sorting.
@pytest.mark.parametrize(("ranks", "memory"), [(None, "1MiB"), (3, "1MiB"), (2, "256MiB")])
def test_rows_are_matched_over_the_whole_file(plait, tmp_path, ranks, memory):
    rng = np.random.default_rng(1)
    groups = {
        "ordered": np.sort(rng.integers(0, 30000, 70000)),
        "deep/er/shuffled": rng.integers(0, 30000, 110000),
        "one_event": np.full(20000, 17),
        "single": [29999],
        "empty": [],
    }
    datasets = {**random_events(1, 30000, groups), "other/x": column([1])}
    write(tmp_path / "a.h5", datasets)
    done = add(plait, "--counts", "--memory", memory, key=KEY, ranks=ranks)
    assert [line.split()[2] for line in done.stderr.splitlines() if "not in the order" in line] == ["/deep/er/shuffled"]
    with h5py.File(tmp_path / "a.h5") as file:
        for name, numbers in {**groups, "spill": np.arange(30000)}.items():
            same(file[name]["evt.seq"], column(numbers), "i8")
            same(file[name]["evt.seq_cnt"], counts_of(numbers), "i8")
        assert file["spill/evt.seq"].attrs["plait_key"] == KEY.encode()
        assert list(file["other"]) == ["x"]
        for name, values in datasets.items():
            same(file[name], values)


@pytest.mark.parametrize(
    ("filters", "stored"),
    [({"compression": 6}, ("gzip", 1, True)), ({"shuffle": True, "fletcher32": True}, (None, None, False))],
)
def test_a_key_is_stored_as_a_join_stores_it(plait, tmp_path, filters, stored):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("spill/evt", data=column(range(50000)), **filters)
        file.create_dataset("hits/evt", data=column([7] * 70000), **filters)
    plait("concat", "-o", "joined.h5", "--key", "/spill/evt", "--key-counts", "a.h5")
    add(plait, "--counts")
    with h5py.File(tmp_path / "a.h5") as added, h5py.File(tmp_path / "joined.h5") as joined:
        for name in ("spill/evt.seq", "spill/evt.seq_cnt", "hits/evt.seq", "hits/evt.seq_cnt"):
            one, other = added[name], joined[name]
            for key in (one, other):
                assert (key.compression, key.compression_opts, key.shuffle) == stored
            assert (one.chunks, one.id.get_storage_size()) == (other.chunks, other.id.get_storage_size())


@pytest.mark.parametrize("memory", ["256MiB", "1MiB"])
@pytest.mark.parametrize("flaw", ["absent", "repeated"])
def test_absent_and_repeated_keys_are_named(plait, tmp_path, memory, flaw):
    datasets = random_events(2, 30000, {"hits": range(0, 30000, 3)})
    if flaw == "absent":
        datasets["hits/evt"][7777] = 4242
        naming = ["a.h5", "/hits/evt", "4242", "row 7777"]
    else:
        for name in ("run", "subrun", "evt"):
            datasets[f"spill/{name}"][29999] = datasets[f"spill/{name}"][4]
        naming = ["a.h5", "/spill/evt", "repeated", "rows 4 and 29999"]
    write(tmp_path / "a.h5", datasets)
    refused(
        plait,
        tmp_path,
        "--memory",
        memory,
        key=KEY,
        naming=naming,
        ranks=2 if flaw == "absent" and memory == "1MiB" else None,
    )


def test_columns_of_any_integer_type_and_shape(plait, tmp_path):
    huge = 2**64 - 1
    datasets = {
        "events/id": np.array([[huge, 5], [2**40, 5], [3, 6]], "u8"),
        "narrow/id": np.array([[3, 6], [3, 6]], ">i2"),
        "wide/id": np.array([[huge, 5], [2**40, 5]], ">u8"),
        "linked/id": h5py.SoftLink("/narrow/id"),
        "placeholder/id": np.zeros(0, "f4"),
        "id": np.array([[2**40, 5]]),
    }
    write(tmp_path / "a.h5", datasets, userblock_size=512, libver="latest")
    add(plait, key="events/id")
    with h5py.File(tmp_path / "a.h5") as file:
        for group, numbers in {"narrow": [2, 2], "wide": [0, 1], "linked": [2, 2], "placeholder": [], "/": [1]}.items():
            same(file[group]["id.seq"], column(numbers), "i8")


@pytest.mark.parametrize(
    ("changes", "key", "naming"),
    [
        ({"spill/evt": np.array([2**64 - 1], "u8"), "hits/evt": [-1]}, "spill/evt", ["/hits/evt", "-1"]),
        ({"spill/evt": column([])}, "spill/evt", ["/hits/evt", "9", "not in the master"]),
        ({"hits/evt": [9.0]}, "spill/evt", ["/hits/evt", "integers"]),
        ({"hits/evt": [[9, 1]]}, "spill/evt", ["/hits/evt", "2 values"]),
        ({"spill/run": [1, 1]}, "spill/run,spill/evt", ["/spill/evt", "3 rows"]),
        ({}, "spill/event", ["a.h5", "/spill/event"]),
        ({"hits/evt.seq/x": [1]}, "spill/evt", ["/hits/evt.seq", "in the way"]),
    ],
)
def test_unfit_files_are_left_alone(plait, tmp_path, changes, key, naming):
    write(tmp_path / "a.h5", {**SMALL, **changes})
    refused(plait, tmp_path, "--force", key=key, naming=naming)


def test_a_group_in_another_file_is_refused_unless_skipped(plait, tmp_path):
    write(tmp_path / "b.h5", SMALL)
    write(tmp_path / "a.h5", {**SMALL, "far": h5py.ExternalLink("b.h5", "/hits")})
    refused(plait, tmp_path, naming=["/far", "another file"])
    add(plait, "--skip", "far")
    assert "hits/evt.seq" in contents(tmp_path / "a.h5")


def test_force_rebuilds_both_kinds(plait, tmp_path):
    write(tmp_path / "a.h5", {**SMALL, "hits/evt.seq": [7], "hits/evt.seq_cnt": [[1, 1]]})
    refused(plait, tmp_path, naming=["/hits/evt.seq", "exists"])
    add(plait, "--force")
    with h5py.File(tmp_path / "a.h5") as file:
        same(file["hits/evt.seq"], column([0, 0, 2]))
        same(file["hits/evt.seq_cnt"], [[0, 2], [2, 1]])


def test_skipped_and_incomplete_groups_get_no_key(plait, tmp_path):
    stray = [[8, 8, 8]]
    datasets = {**random_events(0, 5, {"hits": [1]}), **columns_of("mc.a", stray), **columns_of("mc.b/c", stray)}
    write(tmp_path / "a.h5", {**datasets, "partial/evt": [1]})
    done = add(plait, "--skip", "mc.?", "--skip", "typo", "--counts-only", key=KEY)
    assert "/partial gets no key" in done.stderr
    assert "'typo' matches no group" in done.stderr
    assert [name for name in contents(tmp_path / "a.h5") if ".seq" in name] == ["hits/evt.seq_cnt", "spill/evt.seq_cnt"]


def test_missing_and_foreign_files(plait, tmp_path):
    refused(plait, tmp_path, naming=["a.h5"])
    (tmp_path / "a.h5").write_text("run,subrun,evt\n" * 100)
    refused(plait, tmp_path, naming=["a.h5", "HDF5"])


ASCENDING = np.arange(1000) * 3 + 10


def by_both_routes(datasets, tmp_path):
    write(tmp_path / "a.h5", datasets)
    return [("out.h5", ["concat", "-o", "out.h5", "a.h5"]), ("a.h5", ["key", "add", "a.h5"])]


def test_rows_jump_both_ways_in_a_master_that_ascends(plait, tmp_path):
    groups = {"ahead": np.cumsum(np.arange(45)), "last": [999]}
    groups |= {"back": [0, 500, 499, 999, 0], "down": range(999, 0, -7)}
    datasets = {f"{name}/evt": ASCENDING[rows] for name, rows in groups.items()}
    for path, command in by_both_routes({**datasets, "spill/evt": ASCENDING}, tmp_path):
        plait(*command, "--key", "/spill/evt")
        with h5py.File(tmp_path / path) as file:
            for name, rows in groups.items():
                same(file[name]["evt.seq"], column(rows), "i8")


@pytest.mark.parametrize("absent", [9, 14, 2001, 3008])
def test_a_gap_in_a_master_that_ascends_is_no_event(plait, tmp_path, absent):
    for _, command in by_both_routes({"spill/evt": ASCENDING, "hits/evt": [10, absent]}, tmp_path):
        plait.refuses(*command, "--key", "/spill/evt", naming=["a.h5", "/hits/evt", f"{absent} in row 1"])
