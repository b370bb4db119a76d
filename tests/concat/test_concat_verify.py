"""`plait verify` accepts a right output and names what is wrong in any other."""

import h5py
import numpy as np
import pytest

from joining import TEXT, column


@pytest.fixture
def joined(alone):
    for index in range(3):
        with alone.file({"g/names": np.array(["a", f"b{index}"], TEXT), "ends/x": [1, 3]}) as file:
            values = np.arange(4000.0) * index
            values[7] = np.nan
            file.create_dataset("h/energy", data=values, chunks=(300,), compression=1)
    alone.concat("--offsets", "/ends/x").close()
    return alone


def refuses(job, *naming, inputs=None, **how):
    job.plait.refuses("verify", "out.h5", "--offsets", "/ends/x", *(inputs or job.inputs), naming=naming, **how)


def test_changes_nothing(joined, ranks):
    before = joined.contents()
    done = joined.plait("verify", "out.h5", "--offsets", "/ends/x", *joined.inputs, ranks=ranks)
    assert "verified 3 datasets from 3 files" in done.stdout
    assert joined.contents() == before


@pytest.mark.parametrize(
    ("path", "row", "value", "source"),
    [
        ("h/energy", 0, 1e-300, "in0.h5"),
        ("h/energy", 1, -0.0, "in0.h5"),
        ("h/energy", 4007, 0, "in1.h5"),
        ("h/energy", -1, 0, "in2.h5"),
        ("g/names", 3, "b1 ", "in1.h5"),
        ("ends/x", 4, 1, "in2.h5"),
    ],
)
def test_one_changed_value(joined, path, row, value, source):
    with h5py.File(joined.out, "r+") as out:
        out[path][row] = value
    refuses(joined, path, source, ranks=3 if row == -1 else None)
    joined.verify_refuses("--offsets", "/ends/x", "--through-hdf5", naming=[path, source])


@pytest.mark.parametrize("rows", [11999, 12001])
def test_rows_lost_or_added(joined, rows):
    with h5py.File(joined.out, "r+") as out:
        out["h/energy"].resize((rows,))
    refuses(joined, "h/energy")


def test_missing_dataset(joined):
    with h5py.File(joined.out, "r+") as out:
        del out["g/names"]
    refuses(joined, "g/names")


def test_narrowed_type(alone):
    alone.files({"x": [0.1]}, {"x": [0.5]})
    with h5py.File(alone.out, "w") as out:
        out["x"] = np.array([0.1, 0.5], "f4")
    alone.plait.refuses("verify", "out.h5", *alone.inputs, naming=["/x"])


def test_inputs_in_another_order_or_number(joined):
    refuses(joined, "out.h5", inputs=joined.inputs[::-1])
    refuses(joined, "out.h5", inputs=joined.inputs[:2])


def test_damaged_output_chunk(joined):
    with h5py.File(joined.out) as out:
        chunk = out["h/energy"].id.get_chunk_info(0)
    with open(joined.out, "r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"\xff" * 8)
    refuses(joined, "out.h5", "h/energy")


def test_changed_key(alone):
    alone.files(*[{"spill/evt": column([5, 7]), "hits/evt": column([7, 7])}] * 2)
    alone.concat("--key", "/spill/evt").close()
    with h5py.File(alone.out, "r+") as out:
        out["hits/evt.seq"][3] = 2
    alone.plait.refuses("verify", "out.h5", "--key", "/spill/evt", *alone.inputs, naming=["hits/evt.seq"])


def test_appended_output_is_verified_against_all_inputs(alone):
    alone.files({"x": [1, 2]}, {"x": [3]})
    alone.concat(inputs=["in0.h5"]).close()
    alone.concat("--append", inputs=["in1.h5"]).close()
    alone.plait("verify", "out.h5", "in0.h5", "in1.h5")
    alone.plait.refuses("verify", "out.h5", "in1.h5", naming=["/x"])
