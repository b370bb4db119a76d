"""AnnData's dataframes along cells, which anndata writes and judges."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest

from joining import TEXT

pytestmark = pytest.mark.filterwarnings("ignore")


def write(job, columns, name=None, index_name=None, nullable_strings=True, obsm=None):
    """Strings stay strings. Without `nullable_strings` they are datasets, as before pandas 3."""
    obs = pd.DataFrame(columns)
    obs.index = pd.Index([f"s{len(job.inputs)}c{cell}" for cell in range(len(obs))], dtype=str, name=index_name)
    frames = {key: pd.DataFrame(value).set_axis(obs.index) for key, value in (obsm or {}).items()}
    path = job.next_input(name, ".h5ad")
    path.parent.mkdir(exist_ok=True)
    with ad.settings.override(allow_write_nullable_strings=nullable_strings):
        cells = ad.AnnData(np.ones((len(obs), 2), "f4"), obs, obsm=frames)
        cells.write_h5ad(path, convert_strings_to_categoricals=False)
    return path


def write_as_0_7(job, columns):
    path = write(job, columns, nullable_strings=False)
    with h5py.File(path, "r+") as file:
        obs = file["obs"]
        obs.attrs["encoding-version"] = "0.1.0"
        for name in list(obs):
            if isinstance(obs[name], h5py.Group):
                obs.move(name, "moved")
                obs.move("moved/codes", name)
                obs.require_group("__categories")[name] = categories = obs["moved/categories"]
                categories.attrs.clear()
                categories.attrs["ordered"] = obs["moved"].attrs["ordered"]
                del obs["moved"]
            obs[name].attrs.clear()
            if f"__categories/{name}" in obs:
                obs[name].attrs["categories"] = obs[f"__categories/{name}"].ref


def labels(column):
    return [None if pd.isna(value) else value for value in column]


def same_frames(got, expected):
    assert list(got.index) == list(expected.index) and sorted(got) == sorted(expected)
    for name in expected:
        assert labels(got[name]) == labels(expected[name]), name


def as_anndata_joins(job, **how):
    expected = ad.concat([ad.read_h5ad(job.folder / name) for name in job.inputs], **how)
    got = ad.read_h5ad(job.out)
    same_frames(got.obs, expected.obs)
    assert sorted(got.obsm) == sorted(expected.obsm)
    for key in expected.obsm:
        same_frames(got.obsm[key], expected.obsm[key])
    return got.obs


def joined(job, *args, **how):
    job.concat("--force", *args).close()
    job.quiet()
    return as_anndata_joins(job, **how)


def kinds(*values, order=None):
    return pd.Categorical(values, order, ordered=order is not None)


def three_samples(job):
    many = [f"clone{number}" for number in range(200)]
    for kind, dose, grade, clones in (
        (kinds("T", None, "B"), kinds(1, 2, 2), ["low", "high"], many[:100]),
        (kinds(None, None, None), kinds(2.5, 1, None), ["low", "mid", "high"], many[100:]),
        (kinds("NK", "é", "T"), kinds(7, 7, 7), ["mid", "high"], many[50:]),
    ):
        columns = {
            "kind": kind,
            "dose": dose,
            "grade": kinds(grade[0], "high", None, order=grade),
            "clone": pd.Categorical(clones[-3:], clones),
            "count": pd.array([1, None, 3], "Int32"),
            "depth": [1, 2, 3] if len(job.inputs) else [0.5, np.nan, 2],
        }
        write(job, columns, obsm={"scores": {"best": kind, "score": [1.0, 2, 3]}})


def test_categories_are_united(run):
    three_samples(run)
    obs = joined(run)
    assert list(obs) == ["kind", "dose", "grade", "clone", "count", "depth"]
    assert list(obs["kind"].cat.categories) == ["B", "T", "NK", "é"] and not obs["kind"].cat.ordered
    assert list(obs["grade"].cat.categories) == ["low", "mid", "high"] and obs["grade"].cat.ordered


def test_an_append_unites_them_too(run):
    three_samples(run)
    run.concat_then_append().close()
    run.quiet()
    assert as_anndata_joins(run)["grade"].cat.ordered


def test_joined_files_join_again(alone):
    three_samples(alone)
    alone.plait("concat", "-o", "later.h5ad", *alone.inputs[1:])
    alone.concat(inputs=[alone.inputs[0], "later.h5ad"]).close()
    as_anndata_joins(alone)


def test_orders_that_disagree_are_given_up(run):
    for contrary, partial, unordered in ("ab", "ab", "ab"), ("ba", "ac", None):
        orders = {"contrary": contrary, "partial": partial, "unordered": unordered, "kept": "ba"}
        write(run, {name: kinds("a", "a", order=order and list(order)) for name, order in orders.items()})
    run.concat_then_append().close()
    obs = as_anndata_joins(run)
    assert [name for name in obs if obs[name].cat.ordered] == ["kept"]
    assert run.done.stderr.count("no longer ordered") == 3


def test_integers_that_floats_would_round_are_refused(alone):
    for values in [2**53, -(2**62)], [0.5], [1, 2**53 + 1]:
        write(alone, {"id": values})
    alone.refused(naming=["in2.h5ad", "/obs/id", str(2**53 + 1)])
    alone.inputs.pop()
    joined(alone)


def test_encodings_may_differ_among_the_inputs(run):
    write(
        run,
        {"a": ["x", "y"], "b": kinds("p", "p"), "n": [1, 2], "s": ["u", "v"], "f": [True, False]},
        None,
        "cell",
        False,
    )
    nullable = {"n": pd.array([None, 4], "Int64"), "s": [None, "w"], "f": pd.array([None, True], "boolean")}
    write(run, {"a": kinds("y", "z"), "b": [None, "q"], **nullable})
    write_as_0_7(run, {"a": kinds("w", None), "b": [np.nan] * 2, "n": [5, 6], "s": ["", "t"], "f": [False] * 2})
    obs = joined(run)
    assert obs.index.name == "cell" and list(obs["b"].cat.categories) == ["p", "q"] and obs["n"].dtype == "Int64"
    run.inputs.reverse()
    run.concat("--force", ranks=None).close()
    assert as_anndata_joins(run).index.name is None


def test_files_of_anndata_0_7_keep_their_encoding(run):
    write_as_0_7(run, {"kind": kinds("T", "B"), "grade": kinds("a", "b", order=["b", "a"]), "n": [1, 2]})
    write_as_0_7(run, {"kind": kinds("NK", None), "grade": kinds("a", "a", order=["a"]), "n": [3, 4]})
    with run.concat_then_append() as out:
        assert sorted(out["obs/__categories"]) == ["grade", "kind"]
    assert as_anndata_joins(run)["grade"].cat.ordered


def samples_with_other_columns(job, **how):
    shared = {"depth": [1.0, 2]}
    write(job, {**shared, "kind": kinds("T", "B"), "n": [1, 2], "words": ["u", "v"], "flag": [True, False]}, **how)
    write(job, {"depth": np.zeros(0), "kind": kinds()})
    write(job, {"score": [0.5, 1], "count": pd.array([None, 1], "Int8"), **shared})


@pytest.mark.parametrize("nullable_strings", [False, True])
def test_columns_that_some_inputs_lack_are_filled(run, nullable_strings):
    samples_with_other_columns(run, nullable_strings=nullable_strings)
    obs = joined(run, "--missing", "fill", join="outer")
    assert list(obs) == ["depth", "kind", "n", "words", "flag", "score", "count"]


def test_they_are_refused_dropped_or_excluded(alone):
    samples_with_other_columns(alone)
    for choice in "refuse", "skip":
        alone.refused("--missing", choice, naming=["in2.h5ad", "/obs/kind", "--missing fill", "--missing drop"])
    assert list(joined(alone, "--missing", "drop", join="inner")) == ["depth"]
    assert list(joined(alone, "--exclude", "/obs/[knwfsc]*", join="inner")) == ["depth"]


def test_an_append_fills_columns_but_drops_none(alone):
    write(alone, {"kind": kinds("T", "B"), "depth": [1.0, 2]})
    write(alone, {"n": [1, 2], "other": kinds("x", "y"), "words": ["u", "v"], "score": [1.0, 2]})
    alone.concat_then_append("--missing", "fill").close()
    as_anndata_joins(alone, join="outer")
    alone.refused("--append", "--missing", "drop", inputs=["in0.h5ad"], naming=["in0.h5ad", "/obs/n", "anew"])


def test_an_append_cannot_change_a_column_s_encoding(alone):
    write(alone, {"kind": ["T", "B"]})
    write(alone, {"kind": kinds("T", "T")})
    alone.concat(inputs=alone.inputs[:1]).close()
    alone.refused("--append", inputs=alone.inputs[1:], naming=["/obs/kind", "anew"])


def test_a_dataframe_that_some_inputs_lack(run):
    write(run, {"n": [2, 3, 4]}, nullable_strings=False)
    write(run, {"n": [1]}, obsm={"scores": {"best": kinds("T"), "count": [7], "p": [0.5]}}, nullable_strings=False)
    write(run, {"n": [5, 6]})
    run.refused(naming=["in0.h5ad", "/obsm/scores", "--missing fill", "--missing drop"], ranks=None)
    joined(run, "--missing", "fill", join="outer")
    run.concat("--force", "--missing", "drop", ranks=None).close()
    as_anndata_joins(run, join="inner")


def test_an_append_brings_a_dataframe(run):
    for obsm in None, {"scores": {"best": kinds("T", "B"), "p": [0.5, 1]}}, None:
        write(run, {"n": [1, 2]}, obsm=obsm)
    run.concat_then_append("--missing", "fill").close()
    as_anndata_joins(run, join="outer")


def test_one_column_brings_the_index_and_no_part_goes_alone(alone):
    three_samples(alone)
    with alone.concat("--include", "/obs/kind") as out:
        same_frames(
            ad.io.read_elem(out["obs"]),
            pd.concat(ad.read_h5ad(alone.folder / name).obs[["kind"]] for name in alone.inputs),
        )
    alone.refused("--force", "--exclude", "/obs/_index", naming=["/obs", "index"])
    alone.refused("--force", "--exclude", "*/kind/categories", naming=["/obs/kind/categories", "left out"])


def test_a_column_names_each_cell_s_file(run):
    for name, cells in ("liver.v2.h5ad", 2), ("none.h5ad", 0), ("lung.h5ad", 1):
        write(run, {"n": np.arange(cells)}, name)
    run.concat_then_append("--source-column", "/obs/file").close()
    obs = ad.read_h5ad(run.out).obs
    assert list(obs) == ["n", "file"] and list(obs["file"]) == ["liver.v2", "liver.v2", "lung"]
    assert list(obs["file"].cat.categories) == ["liver.v2", "none", "lung"]


def test_files_of_one_name_are_told_apart_by_their_folders(alone):
    for name in "a/cells.h5ad", "b/cells.h5ad":
        write_as_0_7(alone, {"kind": kinds(name)})
        (alone.folder / name).parent.mkdir()
        (alone.folder / alone.inputs.pop()).rename(alone.next_input(name))
    alone.refused("--source-column", "/obs/kind", naming=["/obs/kind", "another name"])
    alone.concat("--source-column", "obs/file").close()
    obs = ad.read_h5ad(alone.out).obs
    assert list(obs["file"]) == ["a/cells", "b/cells"] and list(obs["kind"]) == alone.inputs


def test_repeated_names_of_cells_get_a_note(alone):
    write(alone, {"n": [1, 2]})
    alone.concat(inputs=alone.inputs * 2).close()
    assert "name of an earlier one" in alone.done.stderr


def test_categories_that_are_kept_once_by_an_option_must_be_equal(alone):
    for values in "ab", "ba", "cd":
        write(alone, {"kind": kinds(*values)})
    alone.refused("--once", "*/categories", naming=["in2.h5ad", "kept once"])
    alone.inputs.pop()
    joined(alone, "--once", "*/categories")


@pytest.mark.parametrize("part", ["codes", "categories"])
def test_verify_finds_a_cell_with_another_label(alone, part):
    write(alone, {"kind": kinds("T", "B")})
    write(alone, {"kind": ["NK", "T"]})
    alone.concat().close()
    with h5py.File(alone.out, "r+") as out:
        out["obs/kind"][part][2] = 0 if part == "codes" else np.array("other", TEXT)
    alone.verify_refuses(naming=["/obs/kind"])


def test_verify_does_not_pass_a_code_that_only_the_union_has_a_label_for(alone):
    path = write(alone, {"kind": kinds("T")})
    write(alone, {"kind": kinds("B")})
    with h5py.File(path, "r+") as file:
        file["obs/kind/codes"][0] = 1
    alone.concat(verify=False).close()
    alone.verify_refuses(naming=["another label", "in0.h5ad"])
