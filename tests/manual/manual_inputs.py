"""The files that the manual's examples name."""

import h5py
import numpy as np

from keyed import write

EVENTS, HITS = 60, 120  # in each run


def run_datasets(number):
    events, hits = np.arange(EVENTS), np.arange(HITS)
    spill = {"run": 0 * events + number, "subrun": 0 * events, "evt": events + number * EVENTS}
    pulses = np.array([np.arange(row % 3 + 2, dtype="i2") for row in range(2 * EVENTS)], h5py.vlen_dtype("i2"))
    return {
        **{f"spill/{name}": values for name, values in spill.items()},
        **{f"hits/{name}": values[hits // 2] for name, values in spill.items()},
        "hits/energy": hits + number * float(HITS),
        "hits/position": np.float32(hits[:, None] + number * HITS + [0.25, 0.5, 0.75]),
        "hits/event": hits // 2,
        "events/hits_end": 2 * events + 2,
        "setup": np.arange(3),
        "pulses/samples": pulses,
    }


def write_runs(folder, *names):
    """Runs that follow one another, in which the energy of a hit is its number over all of them."""
    for number, name in enumerate(names):
        write(folder / name, run_datasets(number))


def write_restart(path):
    write(path, {"field": np.arange(48.0).reshape(8, 6)})


def write_edges(path):
    """Edge i goes from node i % 7 to node i // 4, and has the delay i / 2."""
    edges = np.arange(100)
    columns = {"source_node_id": edges % 7, "target_node_id": edges // 4, "0/delay": edges / 2}
    write(path, {f"edges/L4/{name}": values for name, values in columns.items()})
