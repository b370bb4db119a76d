#!/usr/bin/python3
"""Times reading 8 attributes of scattered SONATA edges: plait, libsonata's method, and collective parallel HDF5."""

import argparse
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

CONNECTIONS, EDGES_PER_CONNECTION, ATTRIBUTES, CHUNK_ROWS = 250, 4, 8, 65536
STEPS = {"afferent": 1, "efferent": 100}  # every node, and every hundredth
SPEEDUPS = {("gzip", "afferent", 2): 3, ("gzip", "afferent", 8): 8}
PEERS = {"libsonata's method": ("bench_sonata", "blocks"), "parallel HDF5": ("bench_sonata_parallel", "collective")}


@dataclass(frozen=True)
class Case:
    storage: str
    way: str
    ranks: int

    def __str__(self) -> str:
        return f"{self.storage} {self.way} {self.ranks}"


@dataclass(frozen=True)
class Result:
    seconds: float
    bytes: int
    reads: int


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


def measure(program: Path, method: str, path: Path, case: Case, nodes: int, repeats: int) -> Result:
    """The program checks every value that it reads."""
    launcher = [*shlex.split(os.environ.get("PLAIT_MPIEXEC", "mpiexec")), "-n", str(case.ranks)]
    arguments = map(str, (program, method, path, case.way, nodes, STEPS[case.way], repeats))
    return Result(**json.loads(subprocess.check_output([*launcher, *arguments], timeout=600)))


def report(case: Case, results: dict[str, Result], stored: int) -> None:
    ours = results["plait"]
    for name, result in results.items():
        speedup = SPEEDUPS.get((case.storage, case.way, case.ranks), 1 if case.storage == "contiguous" else 0)
        targets = [f"time at least {speedup}"] if speedup else []
        if name == "plait":
            targets = ["bytes at most 1.1", *(["reads under 2000"] if case.way == "afferent" else [])]
        figures = f"{result.seconds:9.3f}{result.seconds / ours.seconds:12.2f}{result.bytes / stored:14.3f}"
        print(f"{case!s:24}{name:20}{figures}{result.reads:9}  {', '.join(targets)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="a tenth of the edges, on 2 and 8 ranks")
    parser.add_argument("--only", default="", help="the cases whose names hold this text, such as 'gzip afferent'")
    parser.add_argument("--keep", action="store_true", help="leave the input files for another run")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    programs, nodes = args.build / "bin", 2000 if args.quick else 20000
    rank_counts = (2, 8) if args.quick else (2, 8, 32)
    records = []
    headings = f"{'seconds':>9}{'time/plait':>12}{'bytes/stored':>14}{'reads':>9}"
    print(f"{'storage, edges, ranks':24}{'reader':20}{headings}  target")
    for storage in "contiguous", "gzip":
        path = args.work / f"edges-{nodes}-{storage}.h5"
        cases = [Case(storage, way, ranks) for way in STEPS for ranks in rank_counts]
        for case in (case for case in cases if args.only in str(case)):
            if not path.exists():
                make_edges(path, nodes, storage == "gzip")
            results = {"plait": measure(programs / "bench_sonata", "plait", path, case, nodes, 3)}
            # On 32 ranks only plait's reads are of interest, and the peers would take minutes.
            for name, (program, method) in PEERS.items() if case.ranks <= 8 else ():
                if (programs / program).exists():
                    results[name] = measure(
                        programs / program, method, path, case, nodes, 1 if storage == "gzip" else 3
                    )
            report(case, results, stored_size(path))
            records.append({"case": f"{case} ranks", "seconds": {name: one.seconds for name, one in results.items()}})
        if not args.keep:
            path.unlink(missing_ok=True)
    if not (programs / "bench_sonata_parallel").exists():
        print("Parallel HDF5 was not found when this was built, so that peer is left out.")
    (args.work / "sonata.json").write_text(json.dumps(records, indent=2) + "\n")


if __name__ == "__main__":
    main()
