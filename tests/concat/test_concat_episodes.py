"""Robot episodes, written as robomimic and Isaac Lab write them."""

import json

import h5py
import numpy as np
import pytest

from joining import TEXT, same

LIFT = json.dumps({"env_name": "Lift", "type": 1})


def record(run, numbers, masks=(), environment=LIFT, **attributes):
    """Episode N of input I has N + 1 steps, whose actions are 100 I + N."""
    recording = len(run.inputs)
    with run.file() as file:
        data = file.create_group("data")
        data.attrs.update(total=sum(number + 1 for number in numbers), env_args=environment, **attributes)
        for number in numbers:
            episode = data.create_group(f"demo_{number}")
            episode.attrs.update(num_samples=number + 1, success=number % 2 == 0, model_file=f"<xml {recording}>")
            episode.create_dataset("actions", data=np.full((number + 1, 2), 100 * recording + number), compression=4)
            episode["obs/image"] = np.zeros((number + 1, 2 + recording, 3), "u1")
        for name, members in dict(masks).items():
            file[f"mask/{name}"] = np.array([f"demo_{number}" for number in members], "S")


def origins(out, mask=None):
    names = out[f"mask/{mask}"].asstr() if mask else sorted(out["data"], key=lambda name: int(name[5:]))
    return [out[f"data/{name}/actions"][0, 0] for name in names]


@pytest.mark.parametrize("appends", [False, True])
def test_episodes_are_numbered_on_with_their_masks(run, appends):
    record(run, range(9), {"train": range(1, 9), "valid": [0], "none": []}, num_demos=9)
    record(run, [], {"train": [], "valid": []}, num_demos=0)
    record(run, [10, 2, 5], {"train": [10, 2], "valid": [5], "better": [2]}, num_demos=3)
    with (run.concat_then_append if appends else run.concat)() as out:
        assert origins(out) == [*range(9), 202, 205, 210]
        assert dict(out["data"].attrs) == {"total": 45 + 20, "env_args": LIFT, "num_demos": 12}
        assert dict(out["data/demo_11"].attrs) == {"num_samples": 11, "success": True, "model_file": "<xml 2>"}
        assert origins(out, "train") == [*range(1, 9), 210, 202]
        assert origins(out, "valid") == [0, 205] and origins(out, "better") == [202] and not len(out["mask/none"])
    run.quiet()
    assert "/mask/better" in run.done.stderr


def test_names_that_are_free_are_kept(alone):
    record(alone, [7, 9], {"valid": [9]})
    record(alone, [0, 8], {"valid": [8]})
    record(alone, [1, 7], {"valid": [7]})
    with alone.concat_then_append() as out:
        assert set(out["data"]) == {f"demo_{number}" for number in (0, 7, 8, 9, 10, 11)}
        assert origins(out) == [100, 7, 108, 9, 201, 207] and origins(out, "valid") == [9, 108, 207]


def test_one_input_stays_as_it_is(alone):
    record(alone, [1, 5], {"valid": [5, 6]})
    with alone.concat() as out:
        assert list(out["data"]) == ["demo_1", "demo_5"]
        same(out["mask/valid"], [b"demo_5", b"demo_6"])


def test_joined_files_join_as_their_inputs_do(alone):
    for _ in range(4):
        record(alone, range(3), {"valid": [1]})
    for half in range(2):
        alone.concat(inputs=alone.inputs[2 * half:2 * half + 2]).close()
        alone.out.rename(alone.folder / f"half{half}.h5")
    with alone.concat(inputs=["half0.h5", "half1.h5"]) as out:
        assert origins(out, "valid") == [1, 101, 201, 301]
    alone.plait("verify", "out.h5", *alone.inputs)


def test_episodes_that_are_left_out_leave_the_masks_and_the_total(run):
    for _ in range(2):
        record(run, range(3), {"train": [0, 1, 2, 7], "valid": [1]})
    with run.concat("--exclude", "/data/demo_1", "--exclude", "*/obs") as out:
        assert origins(out) == origins(out, "train") == [0, 2, 100, 102]
        assert not len(out["mask/valid"]) and out["data"].attrs["total"] == 8


def test_masks_of_other_kinds(alone):
    record(alone, range(2), {"partial": [0]})
    record(alone, range(2))
    for name in alone.inputs:
        with h5py.File(alone.folder / name, "a") as file:
            file["mask/texts"] = np.array(["demo_1"], TEXT)
    with alone.concat("--missing", "drop") as out:
        assert list(out["mask"]) == ["texts"] and origins(out, "texts") == [1, 101]
    with h5py.File(alone.folder / "in1.h5", "a") as file:
        file["mask/numbers"] = [1]
    alone.refused("--force", naming=["in1.h5", "/mask/numbers", "names"])


def test_the_total_of_episodes_that_do_not_say_their_length(alone):
    for total in 200, 100:
        with alone.file({"data/demo_1/states": [0]}) as file:
            file["data"].attrs.update(total=np.uint8(total), date=f"day {total}")
    with alone.concat() as out:
        assert list(out["data"]) == ["demo_1", "demo_2"] and out["data"].attrs["total"] == 300
    alone.quiet()


def test_other_environments_are_refused(run):
    record(run, [0])
    record(run, [0], environment=json.dumps({"env_name": "Door", "type": 1}))
    run.refused(naming=["in1.h5", "env_args", "in0.h5"])
    with run.concat("--first-attr", "env_args") as out:
        assert origins(out) == [0, 100]
    run.quiet()


def test_other_versions_of_isaac_labs_format_are_refused(alone):
    record(alone, [0])
    record(alone, [0])
    with h5py.File(alone.folder / "in1.h5", "a") as file:
        file.attrs["format_version"] = 1
    alone.refused(naming=["in0.h5", "format_version"])


def test_options_win(alone):
    record(alone, [0], {"valid": [0]})
    record(alone, [0], {"valid": [0]})
    for option, shape in (["--format", "plain"], (2, 2)), (["--stack", "data"], (2, 1, 2)):
        with alone.concat("--force", "--exclude", "*/obs", *option) as out:
            same(out["data/demo_0/actions"], np.reshape([0, 0, 100, 100], shape))
    with alone.concat("--force", "--renumber", "data/demo_*", "--sum-attr", "total") as out:
        assert origins(out, "valid") == [0, 100] and out["data"].attrs["total"] == 2
    alone.refused("--force", "--stack", "*/actions", naming=["*/actions", "carried whole"])
    alone.plait.refuses("extract", "-o", "rows.h5", "--rows", "0", *alone.inputs, naming=["episode"])


def test_verify_finds_a_wrong_mask_or_total(alone):
    for _ in range(2):
        record(alone, range(2), {"valid": [1]})
    alone.concat().close()
    with h5py.File(alone.out, "a") as out:
        out["mask/valid"][1] = b"demo_2"
    alone.verify_refuses(naming=["/mask/valid"])
    with h5py.File(alone.out, "a") as out:
        out["mask/valid"][1] = b"demo_3"
        out["data"].attrs["total"] = 3
    alone.verify_refuses(naming=["/data", "total"])
