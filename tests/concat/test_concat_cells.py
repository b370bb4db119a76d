"""Cell Ranger's matrices and loom files, read back as each cell's count for each gene."""

import h5py
import numpy as np
import pytest

from joining import same


def counts(number, genes, cells):
    return np.random.default_rng(number).poisson(0.9, (len(genes), cells)).astype("i4")


def expected_counts(lists, genes, cells=3):
    blocks = [dict(zip(own, counts(number, own, cells))) for number, own in enumerate(lists)]
    return np.array([np.concatenate([block.get(gene, np.zeros(cells)) for block in blocks]) for gene in genes])


def names(genes):
    return [gene.encode() * (ord(gene) - 96) for gene in genes]


def write_tenx(run, number, genes, cells=3, genome=None):
    by_cells = counts(number, genes, cells).T
    parts = {
        "data": by_cells[by_cells > 0],
        "indices": by_cells.nonzero()[1],
        "indptr": np.r_[0, (by_cells > 0).sum(1).cumsum()],
        "shape": np.int32([len(genes), cells]),
        "barcodes": np.array([f"AC{number + cell}-1" for cell in range(cells)], "S18"),
        "genes" if genome else "features/id": np.bytes_(list(genes)),
        "gene_names" if genome else "features/name": np.bytes_(names(genes)),
    }
    if not genome:
        parts["features/_all_tag_keys"], parts["features/target_sets/panel"] = np.bytes_(["genome"]), [0, 1]
    with run.file({f"{genome or 'matrix'}/{name}": values for name, values in parts.items()}) as file:
        file.attrs.update(filetype="matrix", library_ids=np.bytes_([f"lib{number}"]), original_gem_groups=[1])


def read_tenx(group):
    matrix, starts = np.zeros(group["shape"][()]), group["indptr"][()]
    assert len(starts) == len(group["barcodes"]) + 1 == matrix.shape[1] + 1
    matrix[group["indices"][()], np.repeat(np.arange(matrix.shape[1]), np.diff(starts))] = group["data"][()]
    return matrix


def test_cell_ranger(run):
    for number in range(3):
        write_tenx(run, number, "abcd")
    with run.concat() as out:
        np.testing.assert_array_equal(read_tenx(out["matrix"]), expected_counts(["abcd"] * 3, "abcd"))
        same(out["matrix/features/name"], names("abcd"))
        same(out["matrix/features/target_sets/panel"], [0, 1])
        assert len(out.attrs["library_ids"]) == 0
    run.quiet()
    assert "4 of 9 cells have the name of an earlier one" in run.done.stderr


@pytest.mark.parametrize(
    ("genome", "missing", "kept"), [(None, "fill", "abcdfe"), (None, "drop", "ac"), ("hg19", "fill", "abcdfe")]
)
def test_cell_ranger_with_other_genes(run, genome, missing, kept):
    lists = "abcd", "fcea", "ca"
    for number, genes in enumerate(lists):
        write_tenx(run, number, genes, genome=genome)
    run.refused(naming=["in1.h5", "--missing"])
    with run.concat_then_append("--missing", missing) as out:
        group = out[genome or "matrix"]
        np.testing.assert_array_equal(read_tenx(group), expected_counts(lists, kept))
        same(group["genes" if genome else "features/id"], np.bytes_(list(kept)))
        same(group["gene_names" if genome else "features/name"], names(kept))
        assert "features/target_sets" not in group


def test_cellbender_is_refused(alone):
    for number in range(2):
        write_tenx(alone, number, "ab")
        with h5py.File(alone.folder / alone.inputs[-1], "r+") as file:
            file["droplet_latents/barcode_indices_for_latents"] = [0, 2]
    alone.refused(naming=["in0.h5", "CellBender", "--include /matrix"])
    with alone.concat("--include", "/matrix") as out:
        np.testing.assert_array_equal(read_tenx(out["matrix"]), expected_counts(["ab"] * 2, "ab"))


def write_loom(run, number, genes, cells=3, key="Gene", totals=True):
    parts = {
        "matrix": counts(number, genes, cells),
        "layers/spliced": 2.0 * counts(number, genes, cells),
        f"row_attrs/{key}": np.bytes_(list(genes)),
        "row_attrs/Name": np.bytes_(names(genes)),
        "col_attrs/CellID": np.bytes_([f"{number}:{cell}" for cell in range(cells)]),
        "col_graphs/KNN/a": np.int32([0, 1]),
        "col_graphs/KNN/b": np.int32([2, 0]),
        "col_graphs/KNN/w": [0.5, 1.0],
        "attrs/LOOM_SPEC_VERSION": "3.0.0",
        "attrs/CreationDate": f"day {number}",
        "attrs/sample": f"s{number}",
    }
    run.files(parts | ({"row_attrs/Total": np.full(len(genes), number)} if totals else {}))


@pytest.mark.parametrize(
    ("lists", "options", "kept", "appends"),
    [
        (["abc"] * 3, [], "abc", False),
        (["abc", "cab", "abc"], [], "abc", True),
        (["abcd", "fcea", "ca"], ["--missing", "fill"], "abcdfe", True),
        (["abcd", "fcea", "ca"], ["--missing", "drop"], "ac", False),
    ],
)
def test_loom(run, lists, options, kept, appends):
    for number, genes in enumerate(lists):
        write_loom(run, number, genes)
    with (run.concat_then_append if appends else run.concat)(*options) as out:
        same(out["matrix"], expected_counts(lists, kept), "i4")
        same(out["layers/spliced"], 2 * expected_counts(lists, kept))
        same(out["row_attrs/Gene"], np.bytes_(list(kept)))
        same(out["row_attrs/Name"], names(kept))
        same(out["col_graphs/KNN/a"], [0, 1, 3, 4, 6, 7])
        same(out["col_graphs/KNN/b"], [2, 0, 5, 3, 8, 6])
        assert len(out["col_attrs/CellID"]) == 9 and "Total" not in out["row_attrs"]
        assert sorted(out["attrs"]) == ["CreationDate", "LOOM_SPEC_VERSION"]
    run.quiet()


def test_loom_in_several_bands_of_chunks(run):
    genes, values = np.arange(600), np.random.default_rng(0).integers(0, 9, (600, 1500), "i2")
    for rows, cells in (genes, slice(500)), (genes[::-1], slice(500, None)):
        with run.file({"row_attrs/Accession": rows, "col_attrs/CellID": np.arange(1500)[cells]}) as file:
            file.create_dataset("matrix", data=values[rows, cells], chunks=(64, 64), compression=1)
    with run.concat() as out:
        same(out["matrix"], values)


def test_loom_without_known_names_needs_equal_rows(alone):
    for number, genes in enumerate(["abc", "abc", "cab"]):
        write_loom(alone, number, genes, key="Peak", totals=False)
    alone.refused("--exclude", "/attrs/sample", naming=["in2.h5", "/row_attrs/"])
    with alone.concat(inputs=alone.inputs[:2]) as out:
        same(out["matrix"], expected_counts(["abc"] * 2, "abc"))


def test_loom_files_of_the_same_cells_still_join_their_rows(alone):
    for gene in b"a", b"b":
        alone.files({"matrix": [[1, 2]], "row_attrs/Gene": np.bytes_([gene]), "col_attrs/CellID": [7, 8]})
    with alone.concat("--once", "/col_attrs") as out:
        same(out["matrix"], [[1, 2], [1, 2]])
        same(out["row_attrs/Gene"], [b"a", b"b"])


def test_loom_skips_no_attribute_of_cells(alone):
    for number in range(2):
        write_loom(alone, number, "ab")
    with h5py.File(alone.folder / alone.inputs[0], "r+") as file:
        file["col_attrs/depth"] = [1.0, 2, 3]
    alone.refused("--missing", "skip", naming=["/col_attrs/depth", "--missing fill"])
    with alone.concat("--missing", "fill") as out:
        same(out["col_attrs/depth"], [1, 2, 3] + [np.nan] * 3)


def test_threads_share_the_check_of_a_large_matrix(alone):
    lists, cells = ["abcdefghijklm", "mbkdefghijcln"], 110_001
    for number, genes in enumerate(lists):
        write_tenx(alone, number, genes, cells)
    with alone.concat("--verify", "--missing", "fill", "--threads", "3", verify=False) as out:
        np.testing.assert_array_equal(read_tenx(out["matrix"]), expected_counts(lists, "abcdefghijklmn", cells))
