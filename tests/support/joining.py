"""Makes small inputs, joins them with `plait concat`, and judges the result with h5py, an independent reader."""

import json
import os
import re
import subprocess
import tempfile

import h5py
import numpy as np

from programs import BUILD, Program

TEXT = h5py.string_dtype()
# The environment of a run whose storage garbles the bytes that the file "pattern" holds.
GARBLING = {
    "LD_PRELOAD": BUILD / "lib" / "libplait_garble.so",
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    "GARBLE_PATTERN": "pattern",
}


def column(values, dtype="u4"):
    return np.array(values, dtype).reshape(-1, 1)


def same(dataset, expected, dtype=None):
    got, expected = dataset[()], np.asarray(expected)
    assert np.shape(got) == expected.shape, f"{dataset.name}: shape {np.shape(got)}, expected {expected.shape}"
    np.testing.assert_array_equal(got, expected, err_msg=dataset.name)
    if dtype is not None:
        assert dataset.dtype.newbyteorder("=") == np.dtype(dtype), f"{dataset.name}: {dataset.dtype}, expected {dtype}"


def stored_chunks(dataset):
    """The bytes of each chunk that was written, by its first index."""
    corners = [dataset.id.get_chunk_info(number).chunk_offset for number in range(dataset.id.get_num_chunks())]
    return {corner: dataset.id.read_direct_chunk(corner)[1] for corner in corners}


def names_place(message, *indexes):
    """Whether the message has these numbers, in this order, outside the names of files."""
    numbers = iter(re.findall(r"(?<![\w.])\d+\b", message))
    return all(str(index) in numbers for index in indexes)


def assert_netcdf_tools_accept(path):
    """nccopy reads every value, so those of a large file need not be printed too."""
    brief = ["-h"] if path.stat().st_size > 1 << 18 else []
    with tempfile.TemporaryDirectory() as folder:
        for words in ["ncdump", *brief, path], ["nccopy", "-d", "0", path, f"{folder}/copy.nc"]:
            done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=120, check=False)
            assert done.returncode == 0 and not done.stderr, f"{words[0]}: exit {done.returncode}: {done.stderr}"


class Job:
    """One test's folder, its inputs, and runs of `plait concat -o out.h5` there."""

    def __init__(self, folder, ranks=None):
        self.folder, self.out = folder, folder / "out.h5"
        self.plait = Program("plait", cwd=folder, ranks=ranks)
        self.inputs, self.done = [], None

    def next_input(self, name=None, suffix=".h5"):
        """The path of the next input, for the caller to write."""
        self.inputs.append(name or f"in{len(self.inputs)}{suffix}")
        return self.folder / self.inputs[-1]

    def file(self, datasets=(), name=None, **options):
        """Creates the next input, holding `datasets`, and returns it open."""
        file = h5py.File(self.next_input(name), "w", **options)
        for path, values in dict(datasets).items():
            file[path] = values
        return file

    def files(self, *each):
        for datasets in each:
            self.file(datasets).close()

    def arguments(self, args, inputs):
        return ["-o", "out.h5", *args, *(self.inputs if inputs is None else inputs)]

    def concat(self, *args, inputs=None, verify=True, **how):
        """Expects success, which `plait verify` or an append's --verify must confirm, and returns the output, open.

        If an input is named *.nc, netCDF's own tools must accept the output.
        """
        arguments = self.arguments(args, inputs)
        self.done = self.plait("concat", *["--verify"] * (verify and "--append" in args), *arguments, **how)
        if verify and "--append" not in args:
            self.plait("verify", *arguments, **{**how, "ranks": None})
        if any(str(word).endswith(".nc") for word in arguments):
            assert_netcdf_tools_accept(self.out)
        return h5py.File(self.out, "r")

    def concat_then_append(self, *args, first=1, append_args=None):
        """Joins the `first` inputs and appends the others. `plait verify` must take that for one join of them all."""
        self.concat(*args, inputs=self.inputs[:first], verify=False, ranks=None).close()
        self.concat("--append", *(args if append_args is None else append_args), inputs=self.inputs[first:]).close()
        self.plait("verify", *self.arguments(args, None), ranks=None)
        return h5py.File(self.out, "r")

    def described(self, *args):
        """What --dry-run says of each path."""
        before = self.contents()
        done = self.plait("concat", "--dry-run", "--json", *self.arguments(args, None))
        assert self.contents() == before, "the dry run changed the folder"
        return {item["path"]: item for item in json.loads(done.stdout)["items"]}

    def verify_refuses(self, *args, naming, inputs=None, **how):
        return self.plait.refuses("verify", *self.arguments(args, inputs), naming=naming, **how)

    def refused(self, *args, naming, inputs=None, expect=1, **how):
        """Expects one message that holds every word of `naming`, and an unchanged folder. Returns the message."""
        before = self.contents()
        message = self.plait.refuses("concat", *self.arguments(args, inputs), naming=naming, expect=expect, **how)
        assert self.contents() == before, "the refused run changed the folder"
        return message

    def quiet(self):
        assert "plait: warning: " not in self.done.stderr, self.done.stderr

    def warned(self, *words):
        warnings = [line for line in self.done.stderr.splitlines() if line.startswith("plait: warning: ")]
        assert any(all(word in line for word in words) for line in warnings), f"{words}: {self.done.stderr!r}"

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
