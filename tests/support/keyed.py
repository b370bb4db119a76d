"""Files of events, a serial model of their partition keys, and a view of a file that can be compared."""

import h5py
import numpy as np

COLUMNS = ("run", "subrun", "evt")
KEY = ",".join(f"/spill/{name}" for name in COLUMNS)


def write(path, datasets, **options):
    """Datasets that can grow, compressed; a value is an array, or a link."""
    with h5py.File(path, "w", **options) as file:
        for name, values in datasets.items():
            if isinstance(values, (h5py.SoftLink, h5py.ExternalLink)):
                file[name] = values
            else:
                shape = np.shape(values)
                file.create_dataset(name, data=values, maxshape=(None, *shape[1:]), compression="gzip")
    return path


def columns_of(group, tuples, dtype="u4"):
    tuples = np.array(tuples, dtype).reshape(-1, len(COLUMNS))
    return {f"{group}/{name}": tuples[:, at : at + 1] for at, name in enumerate(COLUMNS)}


def random_events(seed, events, groups):
    """The datasets of a master in no order and of `groups`, which maps a name to each row's event."""
    order = np.random.default_rng(seed).permutation(events)
    master = np.stack([order // 1000 + seed * 1000, order // 50 % 20, order % 50], axis=1)
    datasets = columns_of("spill", master)
    for name, numbers in groups.items():
        datasets.update(columns_of(name, master[np.asarray(numbers, int)]))
    return datasets


def counts_of(numbers):
    return np.stack(np.unique(np.asarray(numbers, "i8"), return_counts=True), axis=1)


def contents(path):
    """Every group, dataset and attribute of a file, as plain values."""
    found = {}

    def visit(name, item):
        values = (item.dtype.str, item.shape, np.asarray(item[()]).tolist()) if isinstance(item, h5py.Dataset) else None
        found[name] = values, {key: np.asarray(value).tolist() for key, value in item.attrs.items()}

    with h5py.File(path, "r") as file:
        visit("/", file)
        file.visititems(visit)
    return found


def folder_bytes(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
