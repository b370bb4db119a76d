"""Inputs on which a plain join would be wrong without saying so."""

import h5py
import numpy as np
import pytest

from joining import TEXT, column, same


def test_regions_move_with_their_rows(run):
    for index in range(3):
        with run.file({"x": np.arange(12).reshape(6, 2) + 100 * index}) as file:
            x, regions = file["x"], file.create_dataset("regions", (4,), h5py.regionref_dtype)
            regions[0], regions[1], regions[2] = x.regionref[1:5:2], x.regionref[x[()] % 100 == 7], x.regionref[...]
            if index:
                file.attrs["best"] = x.regionref[4]
    with run.concat() as out:
        x, regions = out["x"], out["regions"][()].reshape(3, 4)
        for index, (block, point, everything, nothing) in enumerate(regions):
            assert (x[block].ravel() - 100 * index).tolist() == [2, 3, 6, 7]
            assert x[point].tolist() == [100 * index + 7]
            assert x[everything].ravel().tolist() == list(range(100 * index, 100 * index + 12))
            assert not nothing
        assert x[out.attrs["best"]].ravel().tolist() == [108, 109]


def test_links_that_differ_become_data(run):
    with run.file({"a/x": [1], "b/x": [2], "view/best": h5py.SoftLink("/a/x")}) as file:
        file["view/twin"] = file["a/x"]
    run.files({"a/x": [3], "b/x": [4], "view/best": h5py.SoftLink("/b/x"), "view/twin": [5]})
    with run.concat() as out:
        same(out["view/best"], [1, 4])
        same(out["view/twin"], [1, 5])
        same(out["a/x"], [1, 3])


def test_a_hard_link_carries_its_rule_and_survives_its_twin(alone):
    for index in range(2):
        with alone.file({"a/mask": [7, 8], "x": [index]}) as file:
            file["z/mask"] = file["a/mask"]
    with alone.concat("--once", "/z") as out:
        same(out["a/mask"], [7, 8])
        assert out["a/mask"] == out["z/mask"]
    with alone.concat("--force", "--include", "*z/mask") as out:
        assert list(out) == ["z"]
        same(out["z/mask"], [7, 8, 7, 8])


def test_short_variables_are_padded_to_their_dimension(run):
    for day, written in enumerate([1, 0, 3]):
        with run.file() as file:
            file.create_dataset("time", data=np.arange(3) + 3 * day, maxshape=(None,)).make_scale()
            file.create_dataset("rain", data=np.full(written, day), maxshape=(None,), fillvalue=-9)
            file.create_dataset("note", data=np.array(["wet"] * written, TEXT), maxshape=(None,))
            for name in ("rain", "note"):
                file[name].dims[0].attach_scale(file["time"])
    with run.concat() as out:
        same(out["rain"], [0, -9, -9, -9, -9, -9, 2, 2, 2])
        assert list(out["note"].asstr()) == ["wet"] + [""] * 5 + ["wet"] * 3


def test_an_unlimited_scale_on_a_later_axis_is_joined_there(alone):
    for day in range(2):
        with alone.file({"rain": [[day], [7]]}) as file:
            file.create_dataset("time", data=[day], maxshape=(None,)).make_scale()
            file["rain"].dims[1].attach_scale(file["time"])
    with alone.concat() as out:
        same(out["rain"], [[0, 1], [7, 7]])
        same(out["rain"].dims[1][0], [0, 1])


def test_a_mistyped_rule_is_refused(alone):
    alone.files({"v/ends": [2]}, {"v/ends": [3]})
    alone.refused("--offsets", "ends", naming=["--offsets", "*/NAME"])


def test_contradicting_rules_are_refused(alone):
    alone.files({"x": [1]}, {"x": [1]})
    alone.refused("--once", "x", "--stack", "/x", naming=["--once", "--stack"], expect=2)


def test_rules_that_shift_are_remembered(alone):
    alone.files(*[{"ends": [2, 5], "hit": [1, -1], "track": [0.5, 1.5]}] * 2)
    alone.concat("--offsets", "ends", "--rebase", "hit=track").close()
    alone.out.rename(alone.folder / "first.h5")
    with alone.concat(inputs=["first.h5", "in0.h5"]) as out:
        same(out["ends"], [2, 5, 7, 10, 12, 15])
        same(out["hit"], [1, -1, 3, -1, 5, -1])


def test_a_row_number_past_its_target_is_refused(alone):
    alone.files({"hit": [0], "track": [0.5]}, {"hit": [4], "track": [0.5]})
    alone.refused("--rebase", "hit=track", naming=["in1.h5", "hit", "4"])


def test_sums_widen_and_do_not_depend_on_the_ranks(run):
    weights = np.random.default_rng(0).normal(size=9) * 10.0 ** np.arange(-12, 15, 3)
    for weight in weights:
        with run.file({"x": [0]}) as file:
            file.attrs.update(count=np.array([100, 1], "i1"), weight=weight)
    with run.concat("--sum-attr", "*") as out:
        assert out.attrs["count"].tolist() == [900, 9]
        assert out.attrs["weight"] == float(sum(weights.astype(np.longdouble)))


def test_units_must_be_given_wherever_there_are_values(alone):
    alone.files({"e": np.zeros(0)})
    with alone.file({"e": [1.0]}) as file:
        file["e"].attrs["units"] = "GeV"
    with alone.concat() as out:
        assert out["e"].attrs["units"] == "GeV"
    alone.files({"e": [1000.0]})
    alone.refused("--force", naming=["in2.h5", "units"])


def test_a_huge_sparse_dataset_costs_only_its_chunks(run):
    for index in range(2):
        with run.file() as file:
            file.create_dataset("x", (10**12 + 1,), "i4", chunks=(256,), fillvalue=-1)[10**11 * (index + 1)] = index
    with run.concat() as out:
        assert out["x"][10**11 - 1 : 10**11 + 1].tolist() == [-1, 0]
        assert out["x"][12 * 10**11 : 12 * 10**11 + 2].tolist() == [-1, 1]
    assert run.out.stat().st_size < 100_000


@pytest.mark.parametrize(
    ("shape", "chunk", "compression"),
    [((10, 10**14), (4, 100), 1), ((10, 10**14), (1, 100), None), ((9, 10**7, 10**7), (7, 3, 10), 1)],
)
def test_holes_across_a_huge_row_cost_nothing(run, shape, chunk, compression):
    rng = np.random.default_rng(3)
    written = {}
    for index in range(2):
        points = [tuple(int(rng.integers(length)) for length in shape) for _ in range(18)]
        points += [(0,) * len(shape), tuple(length - 1 for length in shape)]
        with run.file() as file:
            data = file.create_dataset("x", shape, "i2", chunks=chunk, compression=compression, fillvalue=-1)
            for point in points:
                data[point] = written[(point[0] + index * shape[0], *point[1:])] = len(written)
    with run.concat() as out:
        data = out["x"]
        assert (data.shape, data.chunks) == ((2 * shape[0], *shape[1:]), chunk)
        for point in written:
            expected = [written.get((row, *point[1:]), -1) for row in range(len(data))]
            assert data[(slice(None), *point[1:])].tolist() == expected
        # An input's chunk may land across two of the output's.
        assert data.id.get_num_chunks() <= (1 if chunk[0] == 1 else 2) * len(written)
    run.plait("verify", *run.arguments([], None))
    with h5py.File(run.out, "r+") as out:
        out["x"][(13, *(length // 3 for length in shape[1:]))] = 5
    run.plait.refuses("verify", *run.arguments([], None), naming=["/x", "row 13"])


def test_holes_are_skipped_by_every_reader_but_hide_no_difference(alone):
    far = 10**10
    for index in range(2):
        with alone.file() as file:
            file.create_dataset("names", (far,), TEXT, chunks=(256,))[far - 1] = f"last{index}"
            file.create_dataset("mask", (10**6, 10**6), "u1", chunks=(50, 50))[777, 888] = 1
            file.create_dataset("wide", (10**6 + 3, 10**6), "u1", chunks=(50, 50))[10**6, 999] = 1 + index
            file.create_dataset("unwritten", (far,), "f8")
    with alone.concat("--once", "mask") as out:
        assert out["names"].asstr()[far - 1 :: far].tolist() == ["last0", "last1"]
        assert (out["mask"][777, 888], out["wide"][2 * 10**6 + 3, 999]) == (1, 2)
    with h5py.File(alone.out, "r+") as out:
        out["wide"][1_500_000, 5] = 9
    alone.plait.refuses("verify", *alone.arguments(["--once", "mask"], None), naming=["/wide", "row 1500000"])
    with h5py.File(alone.folder / "in0.h5", "r+") as file:
        file["mask"][123_456, 0] = 1
    alone.refused("--force", "--once", "mask", naming=["/mask", "row 123456"])


def test_tall_chunks_and_long_rows_fit_a_small_budget(run):
    rng = np.random.default_rng(2)
    parts = [
        {"tall": rng.integers(0, 9, (rows, 70, 90), "i4"), "long": rng.random((2, 700_000))} for rows in (400, 333)
    ]
    for part in parts:
        with run.file({"long": part["long"]}) as file:
            file.create_dataset("tall", data=part["tall"], chunks=(len(part["tall"]), 3, 4), compression=1)
    with run.concat("--memory", "1MiB") as out:
        for name in parts[0]:
            same(out[name], np.concatenate([part[name] for part in parts]))


def test_keys_of_other_programs_are_renumbered(run):
    def keyed(spill, hits):
        rows = [spill.index(event) for event in hits]
        return {
            "events/id": column(spill),
            "events/id.seq": column(range(len(spill)), "i8"),
            "calo/id": column(hits),
            "calo/id.seq": column(rows, "i8"),
            "calo/id.seq_cnt": np.stack(np.unique(rows, return_counts=True), 1),
        }

    run.files(keyed([5, 7, 9], [5, 7, 7, 9]), keyed([5, 6], [6]), {"events/id": column([1, 2]), "calo/id": column([2])})
    with run.concat() as out:
        same(out["events/id.seq"], column(range(7)))
        same(out["calo/id.seq"], column([0, 1, 1, 2, 4, 6]))
        same(out["calo/id.seq_cnt"], [[0, 1], [1, 2], [2, 1], [4, 1], [6, 1]])


def test_a_repeated_master_key_is_refused(alone):
    alone.files({"spill/evt": column([9, 4242, 3, 4242])})
    alone.refused("--key", "/spill/evt", naming=["in0.h5", "spill", "4242"])


def test_keys_of_one_large_input_shared_by_ranks(run):
    rng = np.random.default_rng(3)
    events = rng.permutation(90_000)
    rows = rng.integers(0, len(events), 200_000)
    with run.file() as file:
        for group, ids in (("spill", events), ("hits", events[rows])):
            file.create_dataset(f"{group}/run", data=(ids // 300).astype("i2"), chunks=(999,), compression=1)
            file.create_dataset(f"{group}/evt", data=column(ids % 300, "u8"), chunks=(500, 1), compression=1)
    with run.concat("--key", "spill/run,spill/evt", "--key-counts") as out:
        same(out["hits/evt.seq"], column(rows, "i8"))
        same(out["hits/evt.seq_cnt"], np.stack(np.unique(rows, return_counts=True), 1))


def test_region_of_a_padded_variable_is_refused(run):
    for rows in 1, 3:
        with run.file() as file:
            time = file.create_dataset("time", data=np.arange(3), maxshape=(None,))
            time.make_scale()
            x = file.create_dataset("x", data=np.arange(rows), maxshape=(None,))
            x.dims[0].attach_scale(time)
            if rows == 3:
                file.attrs["best"] = x.regionref[1:2]
    run.refused(naming=["in1.h5", "region of /x"])


def test_padding_with_spaces_does_not_change_the_order_of_inputs(run):
    for width, number in (4, 2), (8, 1):
        with run.file({"number": [number]}) as file:
            padded = h5py.h5t.FORTRAN_S1.copy()
            padded.set_size(width)
            site = h5py.h5d.create(file.id, b"site", padded, h5py.h5s.create_simple((1,)))
            site.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([b"far".ljust(width)]), padded)
    with run.concat("--sort-by", "/site,/number") as out:
        same(out["number"], [1, 2])
