"""A plain loop that joins the dataset x of each input: h5py_loop.py chunked|contiguous|sparse OUT LIST"""

import sys
from pathlib import Path
from typing import Any

import h5py


def stored_boxes(dataset: h5py.Dataset) -> list[tuple[slice, ...]]:
    corners = (dataset.id.get_chunk_info(at).chunk_offset for at in range(dataset.id.get_num_chunks()))
    return [tuple(slice(start, start + size) for start, size in zip(corner, dataset.chunks)) for corner in corners]


def moved(box: tuple[slice, ...], rows: int) -> tuple[slice, ...]:
    return (slice(box[0].start + rows, box[0].stop + rows), *box[1:])


def main() -> None:
    """All inputs have one shape. The output is stored as the first is."""
    how, output, listing = sys.argv[1:]
    paths = Path(listing).read_text().splitlines()
    with h5py.File(output, "w") as out:
        for number, path in enumerate(paths):
            with h5py.File(path) as file:
                x = file["x"]
                if number == 0:
                    storage: dict[str, Any] = {"chunks": x.chunks, "compression": x.compression_opts}
                    shape = (len(x) * len(paths), *x.shape[1:])
                    joined = out.create_dataset("x", shape, x.dtype, **({} if how == "contiguous" else storage))
                    out.attrs.update(file.attrs)
                for box in stored_boxes(x) if how == "sparse" else [(slice(0, len(x)),)]:
                    joined[moved(box, number * len(x))] = x[box]


if __name__ == "__main__":
    main()
