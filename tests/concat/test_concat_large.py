"""Outputs larger than the address space that a login node allows."""

import resource

LIMIT = 4_000_000 * 1024  # as `ulimit -v 4000000`
ROWS = 1 << 29


def test_a_contiguous_dataset_needs_no_address_space_of_its_size(alone):
    for number in (1, 2):
        with alone.file() as file:
            data = file.create_dataset("x", (ROWS,), "i8", chunks=(1 << 17,))
            data[0], data[-1] = number, -number
    try:
        with alone.concat(
            "--contiguous",
            "--no-sync",
            "--threads",
            2,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (LIMIT, LIMIT)),
        ) as out:
            assert (out["x"].nbytes, out["x"].chunks) == (8 << 30, None)
            assert out["x"][[0, ROWS - 1, ROWS, 2 * ROWS - 1]].tolist() == [1, -1, 2, -2]
    finally:
        alone.out.unlink(missing_ok=True)
