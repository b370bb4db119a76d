"""Times reading 8 attributes of scattered SONATA edges: plait, libsonata's method, and collective parallel HDF5."""

import json
from pathlib import Path

import h5py
import numpy as np

from harness import Bench, Built, Figure, Trial, cache, output_of

CONNECTIONS, EDGES_PER_CONNECTION, ATTRIBUTES, CHUNK_ROWS = 250, 4, 8, 65536
STEPS = {"afferent": 1, "efferent": 100}  # every node, and every hundredth
SPEEDUPS = {"gzip afferent, 2 ranks": 3, "gzip afferent, 8 ranks": 8}
BYTES, READS = "of the stored bytes read", "reads"
PEERS = {"libsonata's method": ("bench_sonata", "blocks"), "parallel HDF5": ("bench_sonata_parallel", "collective")}


def make_edges(path: Path, nodes: int, gzip: bool) -> None:
    """Edges lie in the order of their targets. main.c knows the formula of the attributes."""
    rng = np.random.default_rng(1)
    sources = np.array([np.sort(rng.choice(nodes, CONNECTIONS, replace=False)) for _ in range(nodes)]).ravel()
    edge = np.arange(len(sources) * EDGES_PER_CONNECTION)
    per_target = CONNECTIONS * EDGES_PER_CONNECTION
    datasets = {"source_node_id": sources[edge // EDGES_PER_CONNECTION], "target_node_id": edge // per_target}
    for name, node_of_run in ("source_to_target", sources), ("target_to_source", np.arange(nodes)):
        order = np.argsort(node_of_run, kind="stable")
        pair = np.array([0, 1])
        bounds = np.searchsorted(node_of_run[order], np.arange(nodes)[:, None] + pair)
        datasets[f"indices/{name}/node_id_to_ranges"] = bounds
        datasets[f"indices/{name}/range_to_edge_id"] = (order[:, None] + pair) * (len(edge) // len(order))
    draft = path.with_suffix(".part")
    with h5py.File(draft, "w") as file:
        for name in [*datasets, *(f"0/a{k}" for k in range(ATTRIBUTES))]:
            values = (
                datasets[name].astype("u8")
                if name in datasets
                else (edge * (2 * int(name[-1]) + 7919) % 65521).astype("f4")
            )
            layout = {"chunks": (min(CHUNK_ROWS, len(values)), *values.shape[1:]), "compression": 1} if gzip else {}
            file.create_dataset(f"edges/default/{name}", data=values, **layout)
    draft.rename(path)


def stored_size(path: Path) -> int:
    """Of the attributes. Both patterns need every chunk of them."""
    with h5py.File(path) as file:
        return sum(dataset.id.get_storage_size() for dataset in file["edges/default/0"].values())


def measure(bench: Bench, storage: str, way: str, ranks: int) -> None:
    case, nodes = f"{storage} {way}, {ranks} ranks", 2000 if bench.quick else 20000
    if not bench.wants(case):
        return
    path = bench.work / f"edges-{nodes}-{storage}.h5"
    if not path.exists():
        make_edges(path, nodes, storage == "gzip")
    cache([path])

    def reader(name: str, program: str, method: str) -> Trial:
        """The program checks every value that it reads, and gives its best time."""
        repeats = 1 if storage == "gzip" else 3
        words = [*bench.launcher(ranks), Built(program), method, path, way, nodes, STEPS[way], repeats]

        def trial(build: Path) -> list[Figure]:
            said = json.loads(output_of(words, build))
            return [
                Figure(case, name, said["seconds"], {BYTES: said["bytes"] / stored_size(path), READS: said["reads"]})
            ]

        return trial

    ours = [reader("plait", "bench_sonata", "plait")]
    # On 32 ranks only plait's reads are of interest, and the peers would take minutes.
    peers = [reader(name, *peer) for name, peer in PEERS.items() if ranks <= 8 and bench.has(peer[0])]
    if storage == "gzip":
        bench.measure(ours, slow_peers=peers)
    else:
        bench.measure(ours, peers)
    if least := SPEEDUPS.get(case, 1 if storage == "contiguous" else 0):
        bench.target("the faster peer over plait", bench.ratio(case, bench.fastest(case, PEERS), "plait"), least=least)
    bench.target("bytes read over stored", bench.value(case, "plait", BYTES), most=1.1)
    if way == "afferent":
        bench.target("reads", bench.value(case, "plait", READS), most=2000)


def run(bench: Bench) -> None:
    rank_counts = [2] if bench.brief else [2, 8] if bench.quick else [2, 8, 32]
    for storage in "contiguous", "gzip":
        for way in STEPS:
            for ranks in rank_counts:
                measure(bench, storage, way, ranks)
    if not bench.has("bench_sonata_parallel"):
        print("Parallel HDF5 was not found when this was built, so that peer is left out.")
