"""Makes small inputs, joins them with `plait concat`, and judges the result with h5py, an independent reader."""

import h5py
import numpy as np

from programs import Program

TEXT = h5py.string_dtype()


def column(values, dtype="u4"):
    return np.array(values, dtype).reshape(-1, 1)


def same(dataset, expected, dtype=None):
    got, expected = dataset[()], np.asarray(expected)
    assert np.shape(got) == expected.shape, f"{dataset.name}: shape {np.shape(got)}, expected {expected.shape}"
    np.testing.assert_array_equal(got, expected, err_msg=dataset.name)
    if dtype is not None:
        assert dataset.dtype.newbyteorder("=") == np.dtype(dtype), f"{dataset.name}: {dataset.dtype}, expected {dtype}"


class Job:
    """One test's folder, its inputs, and runs of `plait concat -o out.h5` there."""

    def __init__(self, folder, ranks=None):
        self.folder, self.out = folder, folder / "out.h5"
        self.plait = Program("plait", cwd=folder, ranks=ranks)
        self.inputs, self.done = [], None

    def file(self, datasets=(), name=None, **options):
        """Creates the next input, holding `datasets`, and returns it open."""
        self.inputs.append(name or f"in{len(self.inputs)}.h5")
        file = h5py.File(self.folder / self.inputs[-1], "w", **options)
        for path, values in dict(datasets).items():
            file[path] = values
        return file

    def files(self, *each):
        for datasets in each:
            self.file(datasets).close()

    def arguments(self, args, inputs):
        return ["-o", "out.h5", *args, *(self.inputs if inputs is None else inputs)]

    def concat(self, *args, inputs=None, verify=True, **how):
        """Expects success, which `plait verify` must confirm, and returns the output, open."""
        self.done = self.plait("concat", *self.arguments(args, inputs), **how)
        if verify and "--append" not in args:
            self.plait("verify", *self.arguments(args, inputs), **{**how, "ranks": None})
        return h5py.File(self.out, "r")

    def refused(self, *args, naming, inputs=None, expect=1, **how):
        """Expects one message that holds every word of `naming`, and an unchanged folder."""
        before = self.contents()
        self.plait.refuses("concat", *self.arguments(args, inputs), naming=naming, expect=expect, **how)
        assert self.contents() == before, "the refused run changed the folder"

    def warned(self, *words):
        warnings = [line for line in self.done.stderr.splitlines() if line.startswith("plait: warning: ")]
        assert any(all(word in line for word in words) for line in warnings), f"{words}: {self.done.stderr!r}"

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
