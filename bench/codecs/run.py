"""Times `plait concat` on chunks that do not line up, under each codec, beside an h5py loop with hdf5plugin."""

from __future__ import annotations

import sys
from pathlib import Path

from harness import SIZE, Bench, Built, cache, output_of

CODECS = ["zstd", "lz4", "blosc", "bitshuffle", "lzf"]
FILES, FRAMES, QUICK_FRAMES = 16, 1024, 32


def compare(bench: Bench, codec: str) -> None:
    h5py_side = [bench.hdf5plugin_python or sys.executable, Path(__file__).with_name("h5py_side.py")]
    inputs, out = [bench.work / f"in{number}.h5" for number in range(FILES)], bench.work / "out.h5"
    output_of([*h5py_side, "make", codec, QUICK_FRAMES if bench.quick else FRAMES, *inputs], bench.build)
    cache(inputs)

    def check() -> None:
        output_of([*h5py_side, "check", codec, out, *inputs], bench.build)

    ours = bench.process(codec, "plait", [Built("plait"), "concat", "-o", out, *inputs], out, check)
    loop = bench.process(codec, "h5py loop", [*h5py_side, "join", codec, out, *inputs], out)
    # Release 1.0.0 refuses these inputs.
    bench.measure([ours], [loop], alone=True)
    bench.target("h5py loop over plait", bench.ratio(codec, "h5py loop", "plait"), least=2)
    bench.target("size over the loop's", bench.ratio(codec, "plait", "h5py loop", SIZE), most=1.05)
    for path in inputs:
        path.unlink()


def run(bench: Bench) -> None:
    if not bench.hdf5plugin_python:
        print("Only lzf: the other codecs need --hdf5plugin-python")
    for codec in CODECS if bench.hdf5plugin_python else ["lzf"]:
        if bench.wants(codec):
            compare(bench, codec)
