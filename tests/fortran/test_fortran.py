"""The Fortran module, judged by numpy and h5py."""

import re

import h5py
import numpy as np
import pytest

from manual import blocks
from programs import ROOT, run


@pytest.mark.parametrize("count", [1, 3, 6])
def test_calls(tmp_path, count):
    x = np.arange(48, dtype="i2").reshape(8, 2, 3)
    for name, rows in (("a.h5", range(3)), ("second.h5", range(3, 8))):
        with h5py.File(tmp_path / name, "w") as file:
            file["x"], file["name"] = x[rows], [f"row {row}" for row in rows]
            file["hits"] = np.array([np.arange(row, dtype="i2") for row in rows], h5py.vlen_dtype("i2"))
            file["x"].attrs.update(mask=[[False, False, True]], origin=file.ref)
    run("fortran_calls", ranks=count, cwd=tmp_path)
    assert np.fromfile(tmp_path / "array.bin", "i4").tolist() == [*range(101, 106), *range(201, 206), *range(count)]
    with h5py.File(tmp_path / "out.h5") as out:
        np.testing.assert_array_equal(out["g/x"], x[[row for rank in range(count) for row in (7, rank)]])
        lengths = [row for rank in range(count) if rank != 1 for row in (7, rank)]
        assert [row.tolist() for row in out["hits"]] == [list(range(length)) for length in lengths]
        assert out["g"].attrs["box"].tolist() == [[1, 2, 3], [4, 5, 6]] and out.attrs["step"] == 42
        assert [out["field"][:].tolist()] == out["steps"][:].tolist() == np.arange(2 * count).reshape(1, -1, 2).tolist()
        assert (out["field"].chunks, out["steps"].chunks) == ((4, 1), (5, 1, 2))
        assert out.attrs["done"] is np.True_ and (out.attrs["phase"], out.attrs["phase"].dtype) == (1 + 2j, "c8")


def test_example_of_the_manual(tmp_path):
    shown = blocks("fortran", "fortran")[0]
    assert set(shown.split()) <= set((ROOT / "examples/fortran/particles.f90").read_text().split())
    run("example_fortran", ranks=3, cwd=tmp_path)
    with h5py.File(tmp_path / "particles.h5") as out:
        slabs = (out["position"][:, 0] * 3).astype(int)
        assert out["position"].shape == (3000, 3) and out["position"].attrs["units"] == "m"
        assert (np.diff(slabs) >= 0).all() and set(slabs) == {0, 1, 2}


def test_constants_equal_the_headers():
    def constants(folder, pattern):
        text = "".join(path.read_text() for path in (ROOT / folder).glob(pattern))
        return dict(re.findall(r"\b(PLAIT_[A-Z_0-9]+) = (\d+)", text))

    fortran, c = constants("bindings/fortran", "*.f90"), constants("include/plait", "*.h")
    families = {name.split("_")[1] for name in fortran}
    assert fortran == {name: value for name, value in c.items() if name.split("_")[1] in families}
