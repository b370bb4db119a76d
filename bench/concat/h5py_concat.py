#!/usr/bin/python3
"""The script that people write to join files: h5py_concat.py OUT INPUT..."""

import sys

import h5py
import numpy as np


def dataset_names(file: h5py.File) -> list[str]:
    names: list[str] = []
    file.visit(names.append)
    return [name for name in names if isinstance(file[name], h5py.Dataset)]


def main() -> None:
    inputs = [h5py.File(path) for path in sys.argv[2:]]
    with h5py.File(sys.argv[1], "w") as out:
        for name in dataset_names(inputs[0]):
            values = np.concatenate([file[name][()] for file in inputs])
            first = inputs[0][name]
            out.create_dataset(
                name, None, first.dtype, values, compression=first.compression_opts if len(values) else None
            )


if __name__ == "__main__":
    main()
