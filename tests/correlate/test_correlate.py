"""The correlate example, judged by numpy."""

import h5py
import numpy as np
import pytest

from programs import Program


def correlate(folder, ranks, *options, **matrices):
    with h5py.File(folder / "in.h5", "w") as file:
        for name, values in matrices.items():
            file.create_dataset(name, data=values, compression=1)
    Program("correlate", cwd=folder, ranks=ranks)(*options, "in.h5", "x", "out.bin")
    return np.fromfile(folder / "out.bin").reshape(-1, matrices["x"].shape[1])


@pytest.mark.filterwarnings("ignore:invalid value")
def test_columns_of_one_matrix(tmp_path, ranks):
    x = np.random.default_rng(0).normal(1e6, 1, (20, 37))
    x[:, 5] = 0.1
    expected = np.corrcoef(x, rowvar=False)
    expected[5, :] = expected[:, 5] = np.nan
    np.fill_diagonal(expected, 1)
    np.testing.assert_allclose(correlate(tmp_path, ranks, x=x), expected, atol=1e-9)


def test_column_whose_variance_overflows(tmp_path):
    got = correlate(tmp_path, None, x=np.array([[1, 1e200], [2, 2e200], [4, 4e200]]))
    np.testing.assert_array_equal(got, [[1, np.nan], [np.nan, 1]])


def test_what_is_replaced(tmp_path):
    (tmp_path / "out.bin").write_text("old")
    np.testing.assert_allclose(correlate(tmp_path, None, "--force", x=np.eye(2)), [[1, -1], [-1, 1]])
    program = Program("correlate", cwd=tmp_path)
    program.refuses("in.h5", "x", "out.bin", naming=["out.bin", "--force"])
    program.refuses("--force", "in.h5", "x", "./in.h5", naming=["is the input"])
    assert h5py.is_hdf5(tmp_path / "in.h5")


def test_file_that_the_input_reads_from_is_not_replaced(tmp_path):
    with h5py.File(tmp_path / "source.h5", "w") as file:
        file["x"] = np.eye(2)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["x"] = h5py.ExternalLink("source.h5", "/x")
    Program("correlate", cwd=tmp_path).refuses("--force", "in.h5", "x", "source.h5", naming=["reads from source.h5"])
    assert h5py.is_hdf5(tmp_path / "source.h5")


def test_two_matrices_larger_than_the_memory(tmp_path, ranks):
    rng = np.random.default_rng(1)
    x, y = rng.integers(0, 9, (500, 700), "i2"), rng.random((500, 2), "f4")
    got = correlate(tmp_path, ranks, "--y", "y", "--distance", "--mib", "4", x=x, y=y)
    np.testing.assert_allclose(got, 1 - np.corrcoef(y, x, rowvar=False)[:2, 2:], atol=1e-12)
