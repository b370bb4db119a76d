"""AnnData's matrices and genes. anndata writes the inputs, and its own `concat` says what the output should be."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from joining import Job
from manual import Shell

pytestmark = pytest.mark.filterwarnings("ignore")
FORMS = {"csr": sp.csr_matrix, "csc": sp.csc_matrix, "dense": np.asarray}


def counts(rng, shape, form="csr", dtype="f4"):
    return FORMS[form](rng.poisson(0.8, shape).astype(dtype))


def sample(number, genes="abcde", cells=4, form="csr", dtype="f4"):
    rng = np.random.default_rng(number)
    return ad.AnnData(
        counts(rng, (cells, len(genes)), form, dtype),
        pd.DataFrame(index=pd.Index([f"s{number}c{cell}" for cell in range(cells)], dtype=str)),
        pd.DataFrame(index=list(genes)),
    )


def full_sample(number, genes="abcde", cells=4, form="csr"):
    rng, data = np.random.default_rng(100 + number), sample(number, genes, cells, form)
    data.layers["dense"] = counts(rng, data.shape, "dense", "i4")
    data.layers["by_genes"] = counts(rng, data.shape, "csc")
    data.obsm["pca"] = rng.random((cells, 3))
    data.obsm["sparse"] = counts(rng, (cells, 6))
    data.obsp["near"] = counts(rng, (cells, cells), form)
    data.obsp["dense"] = counts(rng, (cells, cells), "dense")
    data.raw = sample(number, [*genes, "raw"], cells, form)
    return data


def write(run, *parts, **how):
    for part in parts:
        part.write_h5ad(run.next_input(suffix=".h5ad"), **how)


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)


def assert_same(got, expected, name):
    assert sp.issparse(got) == sp.issparse(expected), name
    if sp.issparse(got):
        got.check_format()
    np.testing.assert_array_equal(dense(got), dense(expected), name)


def as_anndata_joins(run, **how):
    """Returns the output. Its genes may come in any order."""
    expected = ad.concat([ad.read_h5ad(run.folder / name) for name in run.inputs], pairwise=True, **how)
    got = ad.read_h5ad(run.out)
    assert list(got.obs_names) == list(expected.obs_names)
    assert sorted(got.var_names) == sorted(expected.var_names)
    ordered = got[:, expected.var_names].copy()
    assert_same(ordered.X, expected.X, "X")
    for part in "layers", "obsm", "obsp":
        assert set(getattr(got, part)) == set(getattr(expected, part)), part
        for name, values in getattr(expected, part).items():
            assert_same(getattr(ordered, part)[name], values, f"{part}/{name}")
    assert (got.raw is None) == (expected.raw is None)
    if got.raw is not None:
        assert sorted(got.raw.var_names) == sorted(expected.raw.var_names)
        assert_same(got.raw[:, list(expected.raw.var_names)].X, expected.raw.X, "raw/X")
    return got


def joined(run, *args, **how):
    run.concat("--force", *args).close()
    run.quiet()
    return as_anndata_joins(run, **how)


def test_every_kind_of_matrix_with_genes_in_any_order(run):
    write(run, full_sample(0), full_sample(1, "ecabd", 7), compression="gzip")
    assert list(joined(run).var_names) == list("abcde")


def test_lzf_needs_no_plugin(alone):
    genes = [f"gene{gene}" for gene in range(99)]
    write(alone, sample(0, genes, 50), sample(1, genes[::-1], 50, "csc"), compression="lzf")
    joined(alone)


def test_the_options_of_the_first_release_give_the_same_file(alone):
    parts = [full_sample(0), full_sample(1)]
    for part in parts:
        part.varp["alike"] = sp.eye(5, format="csr")
    write(alone, *parts)
    got = joined(alone, "--indptr", "*/indptr", "--once", "/var")
    assert_same(got.varp["alike"], parts[0].varp["alike"], "varp")


def test_indices_that_an_option_shifts_are_shifted_once(alone):
    parts = [sample(0), sample(1)]
    for part in parts:
        part.obsm["pca"], part.obsp["near"] = np.ones((4, 1)), sp.eye(4, format="csr")
    write(alone, *parts)
    joined(alone, "--rebase", "/obsp/near/indices=/obsm/pca")


def test_verify_checks_meaning_and_not_only_the_rules(alone):
    parts = [sample(0), sample(1)]
    for part in parts:
        part.obsp["near"] = sp.csr_matrix(np.outer([1, 1, 1, 0], [1, 0, 0, 0]))
    write(alone, *parts)
    wrong_rule = "--rebase", "/obsp/near/indices=/obsp/near/data"
    alone.concat(*wrong_rule, verify=False).close()
    alone.verify_refuses(*wrong_rule, naming=["/obsp/near", "cell 4", "cell 0 of in1.h5ad"])


@pytest.mark.parametrize("forms", ["dense dense", "csc csc", "dense csr csc", "csc dense"])
def test_formats_mix_under_either_join(alone, forms):
    genes = "abcd", "fcea", "gac"
    write(alone, *(full_sample(at, genes[at], 3 + at, form) for at, form in enumerate(forms.split())))
    alone.refused(naming=["in1.h5ad", "in0.h5ad", "--missing fill", "--missing drop"])
    joined(alone, "--missing", "fill", join="outer")
    joined(alone, "--missing", "drop", join="inner")


@pytest.mark.parametrize(("missing", "join"), [("fill", "outer"), ("drop", "inner")])
def test_what_some_inputs_lack(run, missing, join):
    first, last = full_sample(0, "abcd", form="dense"), full_sample(2, "dbx")
    last.obsm["pca"], last.obsm["sparse"] = np.arange(8).reshape(4, 2), sp.eye(4, 9, format="csr")
    last.layers["own"], last.obsm["own"] = last.X * 2, np.ones((4, 2), "f4")
    write(run, first, *([sample(1, "bdca")] if missing == "fill" else []), last)
    joined(run, "--missing", missing, join=join)


def test_what_some_inputs_lack_is_refused_by_name(alone):
    first, second = sample(0), sample(1)
    first.layers["spliced"] = first.X
    first.obsm["pca"], second.obsm["pca"] = np.ones((4, 3)), np.ones((4, 2))
    write(alone, first, second)
    alone.refused(naming=["in1.h5ad", "/layers/spliced", "--missing"])
    alone.refused("--missing", "skip", naming=["in1.h5ad", "/layers/spliced"])
    alone.refused("--exclude", "/layers", naming=["in1.h5ad", "/obsm/pca", "--missing"])


def test_a_raw_that_some_inputs_lack_is_never_filled(alone):
    first = sample(0)
    first.raw = first
    write(alone, first, sample(1))
    alone.refused(naming=["in1.h5ad", "/raw", "fill or drop leaves it out"])
    assert joined(alone, "--missing", "fill", join="outer").raw is None


def test_inputs_larger_than_a_batch_that_ranks_share(tmp_path):
    run = Job(tmp_path, 3)
    genes = [f"g{gene}" for gene in range(700)]
    parts = [sample(0, genes, 800, "csc"), sample(1, genes[::-1], 900), sample(2, [*genes[:690], "x"], 800)]
    for part in parts:
        part.layers["dense"] = dense(part.X)
    write(run, *parts, compression="gzip", compression_opts=1)
    joined(run, "--missing", "drop", "--memory", "16MiB", join="inner")


def test_unsorted_indices_are_harmless(alone):
    parts = [sample(0), sample(1, "edcba")]
    write(alone, *parts)
    matrix, expected = joined(alone).X, np.vstack([dense(part[:, list("abcde")].X) for part in parts])
    assert not matrix.has_sorted_indices
    np.testing.assert_array_equal(dense(matrix[:, 1:3]), expected[:, 1:3])
    np.testing.assert_array_equal(dense(matrix.multiply(matrix) + matrix), expected * expected + expected)
    np.testing.assert_array_equal(dense(ad.read_h5ad(alone.out, backed="r").X[3:7, [4, 0]]), expected[3:7, [4, 0]])


def test_types_widen(alone):
    genes = [f"g{gene}" for gene in range(400)]
    with ad.settings.override(write_csr_csc_indices_with_min_possible_dtype=True):
        write(alone, sample(0, genes[:200], 1, dtype="i8"), sample(1, genes[200:], 1))
    for name in alone.inputs:
        with h5py.File(alone.folder / name, "r+") as file:
            assert file["X/indices"].dtype == "u1"
            pointers = file["X"].pop("indptr")[()]
            assert 64 < pointers[-1] < 128
            file["X/indptr"] = pointers.astype("i1")
    assert joined(alone, "--missing", "fill", join="outer").X.dtype == "f8"


@pytest.mark.parametrize("form", ["csr", "dense"])
def test_integers_that_floats_would_round_are_refused(alone, form):
    large = sample(0, form=form, dtype="i8")
    large.X[3, 4] = 2**53 + 1
    write(alone, sample(1), large)
    alone.refused(naming=["in1.h5ad", "/X", str(2**53 + 1)])


def test_booleans_stay_so_and_mix_with_numbers(alone):
    parts = [sample(0, cells=9, dtype="?"), sample(1, form="dense")]
    for part in parts:
        part.obsp["near"] = np.eye(part.n_obs, dtype=bool)
    write(alone, *parts)
    assert joined(alone).obsp["near"].dtype == bool


def annotated(number, genes):
    data = sample(number, genes)
    data.var["symbol"] = [gene.upper() for gene in genes]
    data.var["kind"] = pd.Categorical([None if gene == "c" else f"k{ord(gene) // 2}" for gene in genes])
    data.var["length"] = pd.array([None if gene == "a" else ord(gene) for gene in genes], "Int64")
    data.var["is_late"] = [gene > "c" for gene in genes]
    data.var["total"] = np.arange(len(genes)) + 10 * number
    data.var[f"only{number}"] = 1.0
    data.varm["alike"], data.varm["loadings"] = np.ones((len(genes), 2)), np.full((len(genes), 2), number)
    data.uns = {"genome": "hg38", "pca": {"variance": np.arange(3.0) + number}, "run": {"kit": "v3", "lane": number}}
    data.uns["log1p"], data.uns[f"step{number}"] = {}, {}
    data.uns["spatial"] = {f"slide{number}": {"scale": 0.5 + number}}
    return data


def assert_annotations(got, genes):
    expected = annotated(0, genes).var.drop(columns=["total", "only0"])
    pd.testing.assert_frame_equal(got.var, expected, check_categorical=False)


def test_only_what_the_inputs_agree_on_is_kept(run):
    write(run, annotated(0, "abcd"), annotated(1, "abcd"), annotated(2, "abcd"))
    got = joined(run)
    assert_annotations(got, "abcd")
    assert list(got.varm) == ["alike"]
    slides = {f"slide{number}": {"scale": 0.5 + number} for number in range(3)}
    assert got.uns == {"genome": "hg38", "log1p": {}, "run": {"kit": "v3"}, "spatial": slides}
    for name in "/var/total", "/var/only1", "/varm/loadings", "/uns/pca/variance", "/uns/run/lane":
        assert name in run.done.stderr


def test_annotations_follow_their_genes(run):
    write(run, annotated(0, "abcd"), annotated(1, "dzcb"), annotated(2, "ybd"))
    got = joined(run, "--missing", "fill", join="outer")
    assert_annotations(got, "abcdzy")
    assert not got.varm
    run.concat("--force", "--missing", "drop", ranks=None).close()
    assert_annotations(as_anndata_joins(run, join="inner"), "bd")


@pytest.mark.parametrize("old", [0, 1])
def test_genes_in_either_encoding_and_under_any_name(alone, old):
    for number, genes in enumerate(["abcd", "dzcb"]):
        data = annotated(number, genes)
        if number == old:
            data.var.index = pd.Index(list(genes), dtype=object)
            data.var["symbol"], data.var["kind"] = data.var["symbol"].astype(object), data.var["kind"].astype("string")
        write(alone, data, convert_strings_to_categoricals=False)
    with h5py.File(alone.folder / alone.inputs[old]) as file:
        assert isinstance(file["var/_index"], h5py.Dataset)
    third = annotated(2, "bd")
    third.var.index.name = "gene"
    write(alone, third)
    got = joined(alone, "--missing", "fill", join="outer")
    assert list(got.var["symbol"]) == list("ABCDZ")
    assert list(got.var["kind"].isna()) == [False, False, True, False, False]


@pytest.mark.parametrize("coded", [{1}, {0, 1}])
def test_genes_whose_names_are_categorical(alone, coded):
    for number, genes in enumerate(["bacd", "dzcb"]):
        data = sample(number, genes)
        if number in coded:
            data.var.index, data.obs.index = pd.CategoricalIndex(list(genes)), pd.CategoricalIndex(data.obs.index)
        write(alone, data)
    with h5py.File(alone.folder / alone.inputs[min(coded)]) as file:
        assert "var/_index/codes" in file
    alone.refused(naming=["in1.h5ad", "other genes"])
    assert list(joined(alone, "--missing", "fill", join="outer").var_names) == list("bacdz")


def as_in_release_0_7(path):
    with h5py.File(path, "r+") as file:
        file.attrs.clear()
        file["raw"].attrs.clear()
        file["raw"].attrs.update({"encoding-type": "raw", "encoding-version": "0.1.0", "shape": [4, 5]})
        genes = file["var"]
        genes.attrs["encoding-version"] = "0.1.0"
        genes.move("kind", "new")
        genes["kind"], genes["__categories/kind"] = genes["new/codes"][()], genes["new/categories"]
        genes["kind"].attrs["categories"] = genes["__categories/kind"].ref
        del genes["new"]


@pytest.mark.parametrize("old", [0, 1])
def test_files_of_release_0_7(alone, old):
    for number, genes in enumerate(["abcd", "dzcb"]):
        data = annotated(number, genes)
        data.raw = sample(number, "vwxyz")
        write(alone, data)
    as_in_release_0_7(alone.folder / alone.inputs[old])
    assert_annotations(joined(alone, "--missing", "fill", join="outer"), "abcdz")
    with h5py.File(alone.out) as out:
        assert list(out["raw"].attrs["shape"]) == [8, 5]


def test_categorical_names_of_release_0_7(alone):
    for number, genes in enumerate(["abcd", "dzcb"]):
        data = sample(number, genes)
        data.raw, data.var.index = sample(number), pd.CategoricalIndex(list(genes), name="kind")
        write(alone, data)
        as_in_release_0_7(alone.folder / alone.inputs[-1])
    assert list(joined(alone, "--missing", "fill", join="outer").var_names) == list("abcdz")


def test_repeated_genes_matter_only_if_the_lists_differ(alone):
    parts = [sample(0, "abca"), sample(1, "abca"), sample(2, "aabc")]
    write(alone, *parts)
    alone.refused(naming=["in0.h5ad", "in2.h5ad", "twice"])
    alone.concat(inputs=alone.inputs[:2]).close()
    np.testing.assert_array_equal(dense(ad.read_h5ad(alone.out).X), np.vstack([dense(part.X) for part in parts[:2]]))


@pytest.mark.parametrize(("missing", "join"), [("fill", "outer"), ("drop", "inner")])
def test_appending(run, missing, join):
    parts = [full_sample(0, "abcd", form="dense"), full_sample(1, "dzcb"), full_sample(2, "ybd", form="csc")]
    for number, part in enumerate(parts):
        part.var, part.uns = annotated(number, part.var_names).var, {"lane": number}
    write(run, *parts)
    run.concat_then_append("--missing", missing).close()
    got = as_anndata_joins(run, join=join)
    assert_annotations(got, "abcdzy" if missing == "fill" else "bd")
    assert not got.uns


@pytest.mark.parametrize("slot", ["uns", "var"])
def test_an_append_takes_away_no_results_unasked(run, slot):
    write(run, sample(0, "abc"), sample(1, "abc"))
    first, later = run.inputs
    run.concat(inputs=[first]).close()
    with h5py.File(run.out, "r+") as out:
        ad.io.write_elem(out[slot], "mine", np.arange(3))
        if slot == "var":
            out["var"].attrs["column-order"] = [*out["var"].attrs["column-order"], "mine"]
    before = run.out.read_bytes()
    refusal = run.plait("concat", "-o", "out.h5", "--append", later, expect=1)
    assert f"/{slot}/mine" in refusal.stderr
    assert run.out.read_bytes() == before
    run.plait("concat", "-o", "out.h5", "--append", "--exclude", f"/{slot}/mine", later)
    assert list(getattr(ad.read_h5ad(run.out), slot)["mine"]) == [0, 1, 2]
    run.plait("concat", "-o", "out.h5", "--append", "--missing", "drop", later)
    assert "mine" not in getattr(ad.read_h5ad(run.out), slot)


def test_joining_joined_files_and_appending_in_place(alone):
    write(alone, *(full_sample(number, genes) for number, genes in enumerate(["abc", "cab", "abc", "bca"])))
    alone.concat_then_append(first=2).close()
    as_anndata_joins(alone)
    alone.concat("--force", inputs=alone.inputs[:3]).close()
    alone.out.rename(alone.folder / "three.h5ad")
    alone.concat(inputs=["three.h5ad", alone.inputs[3]]).close()
    as_anndata_joins(alone)


def test_inputs_without_cells(run):
    write(run, ad.AnnData(), sample(0, cells=0, form="dense"), full_sample(1), sample(2, cells=0), full_sample(3))
    run.concat().close()
    run.inputs = run.inputs[2::2]
    as_anndata_joins(run)


@pytest.mark.parametrize("form", ["dense", "csr", "csc"])
def test_appending_to_inputs_that_all_lack_cells(alone, form):
    write(alone, *(full_sample(at, genes, 3 * (at > 1), form) for at, genes in enumerate(["ab", "ba", "ba"])))
    alone.concat(inputs=alone.inputs[:2]).close()
    empty = ad.read_h5ad(alone.out)
    assert (empty.X.shape, empty.X.dtype, empty.obsm["pca"].shape) == ((0, 2), "f4", (0, 3))
    alone.concat("--append", inputs=alone.inputs[2:]).close()
    alone.plait("verify", "out.h5", *alone.inputs)
    as_anndata_joins(alone)


def test_parts_can_be_left_out(alone):
    write(alone, annotated(0, "abc"), annotated(1, "cab"))
    assert "symbol" not in joined(alone, "--exclude", "/var/symbol").var
    assert list(joined(alone, "--include", "/X", "--include", "/obs", "--include", "/var/kind").var) == ["kind"]
    expected = dense(ad.read_h5ad(alone.out).X)
    with alone.concat("--force", "--include", "/X") as out:
        np.testing.assert_array_equal(dense(ad.io.read_elem(out["X"])), expected)


def test_the_dry_run_says_what_will_happen(alone):
    write(alone, sample(0), sample(1, "edcba", form="csc"))
    done = alone.plait("concat", "--dry-run", *alone.inputs)
    for words in "AnnData", "matched by name", "8 cells by 5 genes", "in1.h5ad":
        assert words in done.stdout + done.stderr


def swap_first_genes(file):
    file["var/_index/values"][:2] = ["b", "a"]


def move_a_value(file):
    file["X/indices"][-1] = (file["X/indices"][-1] + 1) % 5


def shrink(file):
    file["X"].attrs["shape"] = [4, 5]


def lose_the_shape(file):
    del file["X"].attrs["shape"]


@pytest.mark.parametrize("tamper", [swap_first_genes, move_a_value, shrink, lose_the_shape])
def test_verify_finds_tampering(alone, tamper):
    write(alone, sample(0), sample(1, "edcba"))
    alone.concat().close()
    with h5py.File(alone.out, "r+") as file:
        tamper(file)
    alone.verify_refuses(naming=["out.h5"])


def test_damaged_matrices_are_refused(alone):
    write(alone, sample(0), sample(1, form="csc"))
    with h5py.File(alone.folder / "in1.h5ad", "r+") as file:
        file["X/indices"][0] = 4
    alone.refused(naming=["in1.h5ad", "/X/indices", "outside"])
    with h5py.File(alone.folder / "in1.h5ad", "r+") as file:
        file["X"].attrs["shape"] = [3, 5]
    alone.refused(naming=["in1.h5ad", "/X", "3 cells"])


def test_kin_that_cannot_be_joined_are_refused(alone):
    table = np.array([(b"a", 0)], [("index", "S1"), ("kind", "i1")])
    alone.files(*[{"X": np.ones((1, 1)), "obs": table, "var": table}] * 2)
    alone.refused(naming=["in0.h5", "0.7", "--format plain"])
    with alone.concat("--once", "/var") as out:
        assert out["X"].shape == (2, 1) and out["var"].shape == (1,)
    alone.out.unlink()
    for name in alone.inputs:
        with h5py.File(alone.folder / name, "w") as file:
            ad.io.write_elem(file, "mod", {"rna": sample(0)})
    alone.refused(naming=["in0.h5", "/mod/rna", "MuData", "--format plain"])
    alone.refused("--once", "*/var", "--indptr", "*/indptr", naming=["MuData"])
    with alone.concat("--once", "/mod") as out:
        assert ad.io.read_elem(out["mod/rna"]).shape == (4, 5)


def test_a_matrix_that_was_joined_alone_takes_an_append(alone):
    parts = [sample(0), sample(1, form="dense"), sample(2, "edcba")]
    write(alone, *parts[:2])
    with alone.concat_then_append("--include", "/X") as out:
        np.testing.assert_array_equal(dense(ad.io.read_elem(out["X"])), np.vstack([dense(p.X) for p in parts[:2]]))
    write(alone, parts[2])
    alone.refused("--append", "--include", "/X", naming=["out.h5", "no names"])


def test_the_manual(tmp_path):
    parts, shell = [sample(1), sample(2)], Shell(tmp_path)
    for number, part in enumerate(parts):
        part.write_h5ad(tmp_path / f"sample_{number}.h5ad")
    assert "AnnData" in shell.block("formats", 1)
    np.testing.assert_array_equal(dense(ad.read_h5ad(tmp_path / "all.h5ad").X), dense(ad.concat(parts).X))
