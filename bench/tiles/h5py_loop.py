"""A plain loop that joins the dataset signal of each input along its second axis: h5py_loop.py OUT INPUT..."""

import sys

import h5py


def main() -> None:
    """The output is stored as the first input is."""
    output, *paths = sys.argv[1:]
    with h5py.File(output, "w") as out:
        with h5py.File(paths[0]) as first:
            channels = len(first["signal"])
            joined = out.create_dataset_like("signal", first["signal"], maxshape=(channels, None))
        end = 0
        for path in paths:
            with h5py.File(path) as file:
                start, end = end, end + file["signal"].shape[1]
                joined.resize(end, axis=1)
                joined[:, start:end] = file["signal"][()]


if __name__ == "__main__":
    main()
