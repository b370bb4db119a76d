"""The graph500 example, judged by numpy from the files that it writes."""

from types import SimpleNamespace

import numpy as np
import pytest

from programs import Program

SCALE = 9


def run_graph500(folder, scale, ranks):
    done = Program("graph500", cwd=folder)(scale, "edges", "trees", ranks=ranks)
    records = np.fromfile(folder / "edges", np.uint32).reshape(-1, 3)
    assert len(records) == 16 << scale
    assert not records[:, 2].any()
    return SimpleNamespace(
        report={name: float(value) for name, value in (line.split(": ") for line in done.stdout.splitlines())},
        edges=records[:, :2].astype(np.int64),
        trees=np.fromfile(folder / "trees", np.int64).reshape(-1, 1 << scale),
    )


def judge_trees(run):
    """Checks every tree against a search of numpy's own, and returns the roots and their components' edge counts."""
    vertices = np.arange(run.trees.shape[1])
    joined = np.zeros((len(vertices), len(vertices)), bool)
    joined[tuple(run.edges.T)] = joined[tuple(run.edges.T[::-1])] = True
    roots, sizes = [], []
    for parents in run.trees:
        (root,) = np.flatnonzero(parents == vertices)
        levels, level = np.where(vertices == root, 0, -1), 0
        while (levels == level).any():
            levels[joined[levels == level].any(axis=0) & (levels < 0)] = level + 1
            level += 1
        children = np.flatnonzero(levels > 0)
        assert len(children)
        assert (parents[levels < 0] == -1).all()
        assert joined[children, parents[children]].all()
        assert (levels[parents[children]] == levels[children] - 1).all()
        roots.append(root)
        sizes.append((levels[run.edges[:, 0]] >= 0).sum())
    assert len(set(roots)) == len(roots) == run.report["NBFS"]
    return roots, np.array(sizes)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return run_graph500(tmp_path_factory.mktemp("alone"), SCALE, 1)


def test_three_ranks_give_the_same_graph_and_roots(alone, tmp_path):
    (tmp_path / "edges").write_bytes(b"a longer, stale file" * 10000)
    together = run_graph500(tmp_path, SCALE, 3)
    assert np.array_equal(together.edges, alone.edges)
    roots, sizes = judge_trees(together)
    assert roots == judge_trees(alone)[0]
    assert together.report["mean_nedge"] == pytest.approx(sizes.mean())


def test_the_edges_follow_the_kronecker_odds(alone):
    count = len(alone.edges)
    loops = (alone.edges[:, 0] == alone.edges[:, 1]).sum()
    degrees = np.bincount(alone.edges.ravel(), minlength=1 << SCALE)
    for seen, expected in (loops, count * (0.57 + 0.05) ** SCALE), (degrees.max(), 2 * count * 0.76**SCALE):
        assert abs(seen - expected) < 4 * expected**0.5
    # Without a permutation of the labels, each bit would be set in 24% of the ends.
    assert np.mean([(alone.edges >> bit & 1).mean() for bit in range(SCALE)]) == pytest.approx(0.5, abs=0.06)


def test_the_report_has_the_standard_statistics(alone):
    report, sizes = alone.report, judge_trees(alone)[1]
    assert (report["SCALE"], report["edgefactor"], report["NBFS"]) == (SCALE, 16, 64)
    quartiles = {
        quantity: [report[f"{name}_{quantity}"] for name in ("min", "firstquartile", "median", "thirdquartile", "max")]
        for quantity in ("time", "nedge", "TEPS")
    }
    assert quartiles["nedge"] == pytest.approx(np.percentile(sizes, [0, 25, 50, 75, 100], method="hazen"))
    assert report["stddev_nedge"] == pytest.approx(sizes.std(ddof=1))
    assert all(values == sorted(values) and values[0] > 0 for values in quartiles.values())
    assert sizes.min() * 0.999 <= report["harmonic_mean_TEPS"] * report["mean_time"] <= sizes.max() * 1.001
    assert min(report["construction_time"], report["stddev_time"], report["harmonic_stddev_TEPS"]) > 0


def test_a_tiny_graph_with_more_ranks_than_vertices(tmp_path):
    assert sorted(judge_trees(run_graph500(tmp_path, 1, 3))[0]) == [0, 1]


def test_bad_arguments_are_refused(tmp_path):
    graph500 = Program("graph500", cwd=tmp_path)
    assert "usage" in graph500("9x", "edges", expect=2).stderr
    graph500.refuses(4, "missing/edges", naming=["missing"], ranks=2)
    assert not list(tmp_path.iterdir())
