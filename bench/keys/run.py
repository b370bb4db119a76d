"""Times adding a key and a SONATA index in place, beside ph5concat's add_key and libsonata where those are at hand."""

import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np

from harness import Bench, Built, output_of
from make_inputs import inputs_for

NODES = 20_000
WRITE_INDICES = f"import sys, libsonata; libsonata.EdgePopulation.write_indices(sys.argv[1], 'e', {NODES}, {NODES})"


def check_key(path: Path) -> None:
    """Each row's key must name the event that has its subrun and evt."""
    with h5py.File(path) as file:
        for name, group in file.items():
            events = group["evt.seq"][:, 0]
            for column in "subrun", "evt":
                if not np.array_equal(file["spill"][column][()][events], group[column]):
                    raise SystemExit(f"{name} has a wrong key")


def add_key(bench: Bench) -> None:
    case, joined, out = "add a key", bench.work / "joined.h5", bench.work / "out.h5"
    output_of([Built("plait"), "concat", "--force", "--quiet", "-o", joined, *inputs_for(bench, "tables")], bench.build)
    timed = partial(bench.process, case, output=out, start_from=joined)
    words, check = [Built("add_key"), "-a", out], partial(check_key, out)
    ours = [timed("plait", words, check=check), timed("plait --memory 1MiB", [*words, "--memory=1MiB"], check=check)]
    original = bench.ph5concat and bench.ph5concat.with_name("add_key")
    bench.measure(
        ours, slow_peers=[timed("ph5concat", [original, "-a", out])] if original and original.exists() else []
    )
    joined.unlink()


def check_index(path: Path) -> None:
    """The ranges of each of some nodes must hold exactly its edges."""
    with h5py.File(path) as file:
        edges = file["edges/e"]
        for end, name in ("source", "source_to_target"), ("target", "target_to_source"):
            ids, index = edges[f"{end}_node_id"][()], edges["indices"][name]
            for node in range(0, NODES, 499):
                first, last = index["node_id_to_ranges"][node]
                found = [edge for start, stop in index["range_to_edge_id"][first:last] for edge in range(start, stop)]
                if not np.array_equal(found, np.flatnonzero(ids == node)):
                    raise SystemExit(f"{name} is wrong for node {node}")


def add_index(bench: Bench) -> None:
    case, edges, out = "add an index", bench.work / "unindexed.h5", bench.work / "out.h5"
    count = NODES * (10 if bench.quick else 250)
    with h5py.File(edges, "w") as file:
        file["edges/e/source_node_id"] = np.random.default_rng(0).integers(0, NODES, count, "u8")
        file["edges/e/target_node_id"] = np.repeat(np.arange(NODES, dtype="u8"), count // NODES)
    timed = partial(bench.process, case, output=out, start_from=edges)
    words = [Built("plait"), "sonata", "index", out, "--quiet", "--source-nodes", NODES, "--target-nodes", NODES]
    check = partial(check_index, out)
    ours = [timed("plait", words, check=check), timed("plait --memory 16MiB", [*words, "--memory=16MiB"], check=check)]
    peer = timed("libsonata", [sys.executable, "-c", WRITE_INDICES, out])
    bench.measure(ours, [peer] if find_spec("libsonata") else [])
    edges.unlink()


def run(bench: Bench) -> None:
    if bench.wants("add a key"):
        add_key(bench)
    if bench.wants("add an index"):
        add_index(bench)
