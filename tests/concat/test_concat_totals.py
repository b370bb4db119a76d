"""`--sum`, `--set-attr` and `--source-column`."""

import math
import shutil

import h5py
import netCDF4
import numpy as np
import pytest

from joining import same


def test_sums_are_exact_and_widen(run):
    first = {"count": np.uint8(200), "large": 2**62 + 1, "bins": np.int16([[1, -2], [3, 4]]), "mixed": np.int8(-3)}
    run.files(first, {**first, "large": 2**61, "mixed": 0.5}, {"bins": np.int8([[1, 1], [1, 1]])})
    with run.concat("--sum", "*") as out:
        same(out["count"], 400, "u8")
        same(out["large"], 2**62 + 2**61 + 1, "i8")
        same(out["bins"], [[3, -3], [7, 9]], "i2")
        same(out["mixed"], -2.5, "f8")
        run.quiet()


def test_sums_of_floats_do_not_depend_on_the_ranks(alone):
    random = np.random.default_rng(15)
    terms = random.normal(size=(7, 5000)) * 10.0 ** random.integers(-6, 6, (7, 5000))
    for row, odd in zip(terms, [[np.inf, np.inf, np.nan], [1, -np.inf, 1]] + [[0, 0, 0]] * 5):
        alone.files({"x": row, "odd": np.float32(odd)})
    with alone.concat("--sum", "*") as out:
        lone = out["x"][()]
        same(out["odd"], [np.inf, np.nan, np.nan], "f4")
    np.testing.assert_allclose(lone, [math.fsum(column) for column in terms.T], rtol=3e-16)
    with alone.concat("-f", "--sum", "*", ranks=4) as out:
        same(out["x"], lone)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (2**62, 2**62, "overflows"),
        ([1], [1, 2], "shape"),
        ("a", "b", "numbers"),
        (np.zeros(2**20 + 1, "i1"),) * 2 + ("small",),
    ],
    ids=["overflow", "shape", "text", "large"],
)
def test_what_cannot_be_summed(alone, first, second, cause):
    alone.files({"x": first}, {"x": second})
    alone.refused("--sum", "x", naming=["/x", cause])


def test_a_sum_with_a_missing_term_is_missing(alone):
    for number, marker in enumerate([-1, -1, -2]):
        with netCDF4.Dataset(alone.next_input(suffix=".nc"), "w") as file:
            file.createDimension("x", 4)
            terms = np.ma.masked_array([20_000] * 4, np.arange(4) == number)
            file.createVariable("marked", "i2", "x", fill_value=marker)[:] = terms
            file.createVariable("bare", "i2", "x")[:] = terms
            file.createVariable("real", "f4", "x", fill_value=marker)[:] = terms
    alone.concat_then_append("--sum", "[mbr]*", first=2).close()
    with netCDF4.Dataset(alone.out) as out:
        assert [variable[:].tolist() for variable in out.variables.values()] == [[None, None, None, 60_000]] * 3


def test_numbers_with_an_offset_are_not_summed(alone):
    with_attributes(alone, add_offset=10.0)
    alone.refused("--sum", "t/x", naming=["/t/x", "packed"])


def test_a_stack_of_sums_is_no_sum(alone):
    with_attributes(alone, plait_rule="sum")
    with alone.concat("--stack", "t/x") as out:
        assert not out["t/x"].attrs


def test_sums_are_remembered(alone):
    alone.files(*({"n": np.uint8(100), "weight": np.float32([0.1 * at, 1e-8]), "x": [at]} for at in range(1, 5)))
    with alone.concat_then_append("--sum", "n", "--sum", "weight", first=2, append_args=[]) as out:
        same(out["n"], 400)
        np.testing.assert_allclose(out["weight"], [1, 4e-8], rtol=1e-6)
    shutil.move(alone.out, alone.folder / "joined.h5")
    with alone.concat(inputs=["in0.h5", "joined.h5"]) as out:
        same(out["n"], 500)
        alone.quiet()


@pytest.mark.parametrize(("value", "wrong"), [(2**60, 2**61 + 1), (0.1, 0.2000001), (0.1, np.nan)])
def test_verify_sees_a_changed_sum(alone, value, wrong):
    alone.files(*[{"x": [value, value]}] * 2)
    alone.concat("--sum", "x").close()
    with h5py.File(alone.out, "r+") as out:
        out["x"][1] = wrong
    alone.verify_refuses("--sum", "x", naming=["/x"])


def with_attributes(job, **attributes):
    with job.file({"t/x": [1]}) as file:
        file["t/x"].attrs.update(attributes)


def set_attributes(*settings):
    return [word for setting in settings for word in ["--set-attr", setting]]


def test_attributes_keep_their_type_and_shape(alone):
    for units in ["m", "metre"]:
        with_attributes(
            alone, units=units, n=np.int8(1), shape=np.uint16([[1, 2]]), code=np.bytes_("ab"), flag=False,
            e=np.float32(1),
        )
    options = set_attributes(
        "/t/x/units=a=b/c, d", "t/x/n=-7", "t/x/shape=[[3, 4]]", "*/x/code=1234", "t/x/flag=true", "t/x/e=2"
    )
    with alone.concat(*options) as out:
        found = out["t/x"].attrs
        assert (found["units"], found["n"], found["code"], found["flag"], found["e"]) == (
            "a=b/c, d",
            -7,
            b"1234",
            True,
            2,
        )
        assert (found["n"].dtype, found["shape"].dtype, found["e"].dtype) == ("i1", "u2", "f4")
        assert found["shape"].tolist() == [[3, 4]]
        alone.quiet()


def test_new_attributes_are_numbers_if_they_read_as_such(alone):
    alone.files({"x": [1]})
    values = {"a": -3, "b": 2.5e3, "c": 2**63, "d": "1.2.3", "e": "", "f": "nan", "g": "é/=", "h": "1" * 30}
    with alone.concat(*set_attributes(*(f"{name}={value}" for name, value in values.items()))) as out:
        assert dict(out.attrs) == values
        assert [out.attrs[name].dtype for name in "abc"] == ["i8", "f8", "u8"]


def test_settings_that_do_not_fit(alone):
    with_attributes(alone, n=np.int8(1), pair=[1, 2], e=np.float32(1), flag=True)
    for setting in ["n=128", "n=1.5", "n=many", "n=", "pair=1", "pair=1,2,3", "e=1e39", "flag=2"]:
        alone.refused("--set-attr", f"/t/x/{setting}", naming=["/t/x", setting])
    alone.refused("--set-attr", "/u/n=1", naming=["/u"])
    for setting in ["/t/n", "/t/=1"]:
        alone.refused("--set-attr", setting, naming=["PATH/NAME=VALUE"], expect=2)


def test_set_attributes_on_append_and_in_verify(alone):
    with_attributes(alone, n=1)
    with_attributes(alone, n=2)
    options = set_attributes("t/x/n=5", "t/parts=2")
    with alone.concat_then_append(*options) as out:
        assert (out["t/x"].attrs["n"], out["t"].attrs["parts"]) == (5, 2)
    alone.verify_refuses(*set_attributes("t/x/n=6", "t/parts=2"), naming=["/t/x", "'n'"])
    alone.verify_refuses(*options, "--set-attr", "more=1", naming=["'more'"])


def test_the_source_column_follows_the_order_of_the_join(run):
    run.files({"t/x": [5, 6], "first": [2]}, {"first": [1]}, {"t/x": [7], "t/y": np.zeros(0), "first": [0]})
    with run.concat("--source-column", "t/file", "--sort-by", "first") as out:
        same(out["t/file"], [0, 2, 2])
        assert list(out["t/file"].attrs["inputs"]) == run.inputs[::-1]


def test_sources_of_appended_and_joined_files(run):
    run.files(*({"t/x": [at] * at} for at in range(1, 4)))
    with run.concat_then_append("--source-column", "/t/file", first=2, append_args=[]) as out:
        same(out["t/file"], [0, 1, 1, 2, 2, 2])
        assert list(out["t/file"].attrs["inputs"]) == run.inputs
        run.quiet()
    shutil.move(run.out, run.folder / "joined.h5")
    with run.concat(inputs=["in1.h5", "joined.h5", "in0.h5"]) as out:
        same(out["t/file"], [0, 0, 1, 2, 2, 3, 3, 3, 4])
        assert list(out["t/file"].attrs["inputs"]) == ["in1.h5", *run.inputs, "in0.h5"]
        run.quiet()


def test_more_names_than_an_object_header_holds(alone):
    alone.files({"x": [1]})
    (alone.folder / "list").write_text("in0.h5\n" * 200)
    alone.concat("--source-column", "file", "-i", "list", inputs=[]).close()
    shutil.move(alone.out, alone.folder / "joined.h5")
    with alone.concat(inputs=["joined.h5"] * 25) as out:
        same(out["file"], np.arange(5000))
        assert list(out["file"].attrs["inputs"]) == ["in0.h5"] * 5000


def test_sources_of_ragged_rows_and_of_stacks(alone):
    alone.files(
        {"t/ends": [1, 3], "t/values": [1, 2, 3], "s/heat": 1}, {"t/ends": [2], "t/values": [4, 5], "s/heat": 2}
    )
    options = ["--offsets", "t/ends", "--stack", "s"]
    with alone.concat(*options, "--source-column", "t/file") as out:
        same(out["t/file"], [0, 0, 1])
    with alone.concat("-f", *options, "--source-column", "s/file") as out:
        same(out["s/file"], [0, 1])


def test_source_columns_that_cannot_be(alone):
    alone.files(*[{"t/a": [1], "t/b": [1, 2], "u/x": [1], "v/n": 1}] * 2)
    alone.refused("--source-column", "t/file", naming=["/t/file", "/t/a", "/t/b"])
    alone.refused("--source-column", "u/x", naming=["/u/x", "in the way"])
    alone.refused("--source-column", "v/file", naming=["/v", "no rows"])
    alone.refused("--source-column", "w/file", naming=["/w"])
    alone.concat().close()
    alone.refused("--append", "--source-column", "u/file", naming=["/u/file", "anew"])


def test_verify_sees_changed_sources(alone):
    alone.files({"x": [1]}, {"x": [2]})
    alone.concat("--source-column", "file").close()
    alone.plait("verify", "out.h5", "--source-column", "file", "./in0.h5", "./in1.h5")
    with h5py.File(alone.out, "r+") as out:
        out["file"].attrs["inputs"] = alone.inputs[::-1]
    alone.verify_refuses("--source-column", "file", naming=["/file", "inputs"])
    with h5py.File(alone.out, "r+") as out:
        out["file"].attrs["inputs"] = alone.inputs
        out["file"][0] = 1
    alone.verify_refuses("--source-column", "file", naming=["/file", "row 0"])


def test_netcdf_reads_all_three(run):
    for number in range(3):
        with netCDF4.Dataset(run.next_input(suffix=".nc"), "w", format="NETCDF4_CLASSIC") as file:
            file.title = f"part number {number}"
            file.createDimension("step", None)
            file.createDimension("x", 5)
            file.createVariable("rain", "f4", ("x", "step"))[:] = np.ones((5, number + 1))
            file.createVariable("hits", "i4", "x")[:] = np.arange(5)
    options = ["--source-column", "file", "--sum", "hits", *set_attributes("title=all", "parts=3", "rain/units=mm")]
    options += set_attributes("rain/missing_value=-1")
    run.concat_then_append(*options, first=2).close()
    with netCDF4.Dataset(run.out) as out:
        assert (out.title, out.parts, out["rain"].units) == ("all", 3, "mm")
        assert out["rain"].missing_value.dtype == "f4"
        assert (out["file"].dimensions, out["file"][:].tolist()) == (("step",), [0, 1, 1, 2, 2, 2])
        assert (out["hits"].dimensions, out["hits"][:].tolist()) == (("x",), [0, 3, 6, 9, 12])
