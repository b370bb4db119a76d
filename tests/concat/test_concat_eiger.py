"""The master files of Eiger detectors, laid out as DECTRIS's file writer makes them."""

import h5py
import numpy as np
import pytest

from joining import same, stored_chunks

DETECTOR = "entry/instrument/detector"
SPECIFIC = f"{DETECTOR}/detectorSpecific"
MASK = np.eye(128, dtype="u1")


def expose(run, blocks, triggers=1, kind="u2", **changed):
    """Writes a master and its data files. Every pixel of frame N of input I is 100 I + N."""
    number, frames = len(run.inputs), sum(blocks)
    with run.file({f"{SPECIFIC}/nimages": np.uint32(frames // triggers), f"{SPECIFIC}/ntrigger": np.uint32(triggers),
                   f"{SPECIFIC}/pixel_mask": MASK, f"{SPECIFIC}/flatfield": np.ones(MASK.shape, "f4"),
                   f"{SPECIFIC}/data_collection_date": np.bytes_(f"2020-01-0{number + 1}"),
                   f"{DETECTOR}/geometry/translation/distances": [0.1, 0.2, 0.3],
                   f"{DETECTOR}/detector_distance": np.float32(0.2 + 1e-6 * number),
                   "entry/sample/goniometer/omega": 100.0 * number + np.arange(frames),
                   "entry/sample/goniometer/omega_start": 100.0 * number,
                   "entry/sample/goniometer/omega_range_total": np.float32(0.1 * frames),
                   **changed}, name=f"run{number}_master.h5") as master:
        master.create_group("entry/data").attrs["NX_class"] = "NXdata"
        for block, (start, length) in enumerate(zip(np.cumsum([0, *blocks]), blocks), 1):
            name = f"run{number}_data_{block:06}.h5"
            values = np.add.outer(100 * number + start + np.arange(length), np.zeros(MASK.shape)).astype(kind)
            with h5py.File(run.folder / name, "w") as file:
                data = file.create_dataset("entry/data/data", data=values, chunks=(1, *MASK.shape), compression=9)
                data.attrs.update(image_nr_low=np.uint64(start + 1), image_nr_high=np.uint64(start + length))
            master[f"entry/data/data_{block:06}"] = h5py.ExternalLink(name, "/entry/data/data")


def read_as_dectris_does(out):
    """A frame's block follows from the length of the first."""
    length = len(out["entry/data/data_000001"])
    count = out[f"{SPECIFIC}/nimages"][()] * out[f"{SPECIFIC}/ntrigger"][()]
    return [out[f"entry/data/data_{at // length + 1:06}"][at % length, 0, 0] for at in range(count)]


def numbers(dataset):
    return dataset.attrs["image_nr_low"], dataset.attrs["image_nr_high"]


@pytest.mark.parametrize("appends", [False, True])
def test_runs_are_joined_in_order(run, appends):
    for blocks in [2] * 11 + [1], [3], [4, 4, 2]:
        expose(run, blocks)
    expected = [*range(23), 100, 101, 102, *range(200, 210)]
    with (run.concat_then_append if appends else run.concat)() as out:
        assert read_as_dectris_does(out) == expected and list(out["entry/data"]) == ["data_000001"]
        assert numbers(out["entry/data/data_000001"]) == (1, 36) and out[f"{SPECIFIC}/ntrigger"][()] == 1
        same(out["entry/sample/goniometer/omega"], expected)
        assert out["entry/sample/goniometer/omega_range_total"][()] == pytest.approx(3.6)
        same(out[f"{SPECIFIC}/pixel_mask"], MASK)
        same(out[f"{DETECTOR}/geometry/translation/distances"], [0.1, 0.2, 0.3])
        for name, frame in ("run0_data_000002.h5", 3), ("run2_data_000003.h5", 35):
            with h5py.File(run.folder / name) as block:
                assert stored_chunks(out["entry/data/data_000001"])[frame, 0, 0] == \
                    stored_chunks(block["entry/data/data"])[1, 0, 0]
    if appends:
        run.warned("data_collection_date", "differs")  # as --verify tells all that the output lacks
    else:
        run.quiet()


def test_one_master_stays_as_it_is(run):
    expose(run, [5, 5, 2])
    with h5py.File(run.folder / run.inputs[0], "a") as master:
        master[f"{SPECIFIC}/nimages"][()] = 20
    with run.concat() as out:
        assert [numbers(block) for block in out["entry/data"].values()] == [(1, 5), (6, 10), (11, 12)]
        assert out[f"{SPECIFIC}/nimages"][()] == 20
    run.quiet()


@pytest.mark.parametrize("triggers, expected", [((2, 3), (2, 5)), ((4, 6), (1, 10)), ((2, 2), (10, 1))])
def test_triggers_are_summed_if_they_are_equally_long(alone, triggers, expected):
    expose(alone, [4], triggers[0])
    expose(alone, [4, 2], triggers[1])
    with alone.concat_then_append() as out:
        assert (out[f"{SPECIFIC}/nimages"][()], out[f"{SPECIFIC}/ntrigger"][()]) == expected


def test_renumber_keeps_the_blocks_apart(alone):
    expose(alone, [2, 2])
    expose(alone, [2, 1])
    with alone.concat("--renumber", "entry/data/data_*") as out:
        assert read_as_dectris_does(out) == [0, 1, 2, 3, 100, 101, 102]
        assert [numbers(block) for block in out["entry/data"].values()] == [(1, 2), (3, 4), (5, 6), (7, 7)]
    alone.quiet()
    with alone.concat("--append", inputs=alone.inputs[:1]) as out:
        assert read_as_dectris_does(out) == [0, 1, 2, 3, 100, 101, 102, 0, 1, 2, 3]


def test_masters_that_hold_their_frames_or_name_them_twice(alone):
    for number in range(2):
        expose(alone, [2])
        with h5py.File(alone.folder / alone.inputs[-1], "a") as master:
            master["entry/data/data"] = h5py.ExternalLink(f"run{number}_data_000001.h5", "/entry/data/data")
    with alone.concat() as out:
        assert read_as_dectris_does(out) == list(out["entry/data/data"][:, 0, 0]) == [0, 1, 100, 101]
    with alone.concat("--force", "--exclude", "entry/data/data_*") as out:
        assert out[f"{SPECIFIC}/nimages"][()] == 4 and numbers(out["entry/data/data"]) == (1, 4)


def test_data_files_without_their_master(alone):
    expose(alone, [2, 2, 1])
    with alone.concat(inputs=["run0_data_000002.h5", "run0_data_000003.h5"]) as out:
        assert numbers(out["entry/data/data"]) == (3, 5)
    alone.quiet()


@pytest.mark.parametrize("changed, naming", [
    ({f"{SPECIFIC}/pixel_mask": 1 - MASK}, ["pixel_mask", "differs"]),
    ({f"{DETECTOR}/detector_distance": np.float32(0.3)}, ["detector_distance", "0.3"]),
    ({"entry/sample/goniometer/omega": np.arange(5.0)}, ["omega", "4 frames"]),
    ({"kind": "u4"}, ["bit depth"])])
def test_runs_that_one_master_cannot_describe_are_refused(alone, changed, naming):
    expose(alone, [2])
    expose(alone, [2], **changed)
    assert "--stack" not in alone.refused(naming=naming)
    with alone.concat("--nest") as out:
        assert out["run1_master/entry/data/data_000001"][1, 0, 0] == 101


def test_verify_finds_frames_out_of_order_and_a_wrong_count(alone):
    expose(alone, [1, 1])
    expose(alone, [1])
    alone.concat().close()
    with h5py.File(alone.out, "a") as out:
        out[f"{SPECIFIC}/ntrigger"][()] = 2
    alone.verify_refuses(naming=["ntrigger"])
    with h5py.File(alone.out, "a") as out:
        out[f"{SPECIFIC}/ntrigger"][()] = 1
        out["entry/data/data_000001"][...] = out["entry/data/data_000001"][...][::-1]
    alone.verify_refuses(naming=["data_000001", "row 0"])
