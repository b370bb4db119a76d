"""Seeded random arrays, and ways to cut them into boxes and store those. A box is a tuple of slices."""

import itertools
import math

import numpy as np
from random_inputs import FAMILIES, pick, random_values, write_box


def random_shape(rng, elements):
    """One to four axes, with about this many elements."""
    shares = rng.dirichlet(np.full(rng.integers(1, 5), 2))
    return tuple(max(1, round(elements**share)) for share in shares)


def random_box(rng, shape):
    return tuple(slice(*sorted(rng.integers(0, size + 1, 2))) for size in shape)


def random_edges(rng, size, step, parts):
    """Cuts an axis into at most this many parts, at multiples of `step`."""
    inner = rng.permutation(np.arange(step, size, step))[: parts - 1]
    edges = [0, *sorted(map(int, inner)), size]
    return [slice(*pair) for pair in zip(edges, edges[1:])]


def cut_as_grid(rng, shape, steps, most):
    parts = [None] * len(shape)
    for axis in rng.permutation(len(shape)):
        parts[axis] = random_edges(rng, shape[axis], steps[axis], min(most, rng.integers(2, 5)))
        most //= len(parts[axis])
    return list(itertools.product(*parts))


def cut_recursively(rng, shape, steps, most):
    boxes = [tuple(slice(0, size) for size in shape)]
    for _ in range(most - 1):
        box, axis = boxes.pop(rng.integers(len(boxes))), rng.integers(len(shape))
        start = box[axis].start
        for half in random_edges(rng, box[axis].stop - start, steps[axis], 2):
            boxes.append((*box[:axis], slice(start + half.start, start + half.stop), *box[axis + 1 :]))
    return boxes


def cut_along(rng, shape, steps, axis, count):
    """Exactly `count` boxes in order, of which some may be empty."""
    places = [*range(0, shape[axis], steps[axis]), shape[axis]]
    edges = [0, *sorted(pick(rng, places) for _ in range(count - 1)), shape[axis]]
    return [(*[slice(None)] * axis, slice(*pair)) for pair in zip(edges, edges[1:])]


def grown(rng, box, shape):
    """The box with a margin that its neighbours hold too."""
    return tuple(
        slice(max(0, part.start - int(rng.integers(3))), min(size, part.stop + int(rng.integers(3))))
        for part, size in zip(box, shape)
    )


def random_tiles(rng, shape, steps, most, overlap):
    boxes = pick(rng, [cut_as_grid, cut_recursively])(rng, shape, steps, most)
    return [grown(rng, boxes[at], shape) if overlap else boxes[at] for at in rng.permutation(len(boxes))]


def coverage(shape, boxes):
    """How many of the boxes hold each element."""
    counts = np.zeros(shape, int)
    for box in boxes:
        counts[box] += 1
    return counts


def random_filters(rng, dtype):
    if dtype.hasobject:
        return {}
    return {"compression": pick(rng, [None, 1, 4]), "shuffle": rng.random() < 0.5, "fletcher32": rng.random() < 0.2}


class RandomArray:
    """Values, the multiples at which to cut them, and the types and storage that their parts may have."""

    def __init__(self, rng, family=None, widen=True):
        self.rng, self.shared, self.fill = rng, None, None
        if family is None and rng.random() < 0.2:
            self.make_copyable()
        else:
            self.make_any([np.dtype(name) for name in family or pick(rng, FAMILIES)], widen)
        self.shape, dtype = self.values.shape, self.values.dtype
        if dtype.kind in "iuf" and not dtype.metadata and rng.random() < 0.4:
            self.fill, self.values = int(rng.integers(4)), self.values.copy()
            self.values[(slice(None),) * rng.integers(len(self.shape)) + random_box(rng, [max(self.shape)])] = self.fill

    def make_copyable(self):
        """Large chunks of noise, stored alike in all parts, which are cut between chunks or anywhere."""
        rng = self.rng
        chunks = random_shape(rng, 9000)
        counts = rng.permutation([rng.integers(2, 5), rng.integers(1, 4), 1, 1][: len(chunks)])
        edges = [rng.integers(size) * (count > 1) * rng.integers(2) for size, count in zip(chunks, counts)]
        self.values = rng.random(np.multiply(chunks, counts) - edges)
        self.types = [self.values.dtype]
        self.steps = chunks if rng.random() < 0.7 else (1,) * len(chunks)
        self.shared = {**random_filters(rng, self.values.dtype), "chunks": chunks, "compression": 1}

    def make_any(self, family, widen):
        rng, narrowest = self.rng, family[0]
        elements = pick(rng, [20, 150] if any(dtype.hasobject for dtype in family) else [30, 500, 5000, 60_000])
        self.values = random_values(rng, narrowest, random_shape(rng, elements))
        wider = [dtype for dtype in family if np.can_cast(narrowest, dtype)]
        self.types = wider if widen and not narrowest.names else [narrowest]
        self.steps = (1,) * self.values.ndim

    def random_storage(self, dtype, shape):
        rng = self.rng
        if self.shared and rng.random() < 0.9:
            return {**self.shared, "maxshape": (None,) * len(shape)}
        if rng.random() < 0.25 or 0 in shape:
            return {}
        pieces = math.ceil(100 ** (1 / len(shape)))
        chunks = tuple(math.ceil(size / rng.integers(1, pieces + 1)) + int(rng.integers(2)) for size in shape)
        return {**random_filters(rng, dtype), "chunks": chunks, "maxshape": (None,) * len(shape)}

    def write(self, file, path, box):
        """Stores one part. Around the values that are not its fill value it leaves holes."""
        dtype = pick(self.rng, self.types)
        values = self.values[box].astype(dtype)
        storage, written = self.random_storage(dtype, values.shape), np.ones(values.shape, bool)
        if self.fill is not None:
            storage["fillvalue"] = pick(self.rng, [self.fill, self.fill, self.fill, 5])
            written = values != storage["fillvalue"]
        dataset = file.create_dataset(path, values.shape, dtype, **storage)
        if written.any():
            write_box(dataset, tuple(slice(at.min(), at.max() + 1) for at in written.nonzero()), values)
        return dataset
