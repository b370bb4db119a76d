"""Runs the survey program, and checks what it finds against h5py."""

import json
import zlib

import h5py
import numpy as np


class Survey:
    """A running survey program."""

    def __init__(self, process):
        self.process = process

    def ask(self, path, **request):
        print(json.dumps({"file": str(path), **request}), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        reply = json.loads(line)
        assert reply["left_open"] == 0
        return reply

    def both_ways(self, path, **request):
        """The reply, which must not depend on whether plait or HDF5 parses the file."""
        direct, slow = (self.ask(path, distrust=distrust, **request) for distrust in (False, True))
        assert direct["error"] == slow["error"]
        assert list(direct["objects"]) == list(slow["objects"])
        for name, found in direct["objects"].items():
            assert {**found, "form_id": 0} == {**slow["objects"][name], "form_id": 0}, name
        return direct

    def objects(self, path, **request):
        reply = self.both_ways(path, **{"values": True, **request})
        assert not reply["error"], reply["error"]
        return reply["objects"]

    def error(self, path, **request):
        message = self.both_ways(path, **request)["error"]
        assert path.name in message
        return message


def checksum(values):
    return zlib.crc32(np.ascontiguousarray(values).tobytes())


def middle(length):
    return slice(length // 3, length - length // 3)


def check_chunks(dataset, found, contents):
    assert found["chunk"] == list(dataset.chunks)
    assert len(found["chunks"]) == dataset.id.get_num_chunks()
    indices = [chunk[0] for chunk in found["chunks"]]
    assert indices == sorted(set(indices))
    grid = [-(-length // step) for length, step in zip(dataset.shape, dataset.chunks)]
    rows, wanted = middle(dataset.shape[0]), []
    for index, address, size, mask in found["chunks"]:
        start = tuple(int(cell) * step for cell, step in zip(np.unravel_index(index, grid), dataset.chunks))
        assert dataset.id.read_direct_chunk(start) == (mask, contents[address : address + size])
        if start[0] < rows.stop and start[0] + dataset.chunks[0] > rows.start:
            wanted.append([index, address, size, mask])
    assert found["middle_chunks"] == wanted


def check_dataset(dataset, found, contents):
    assert found["shape"] == (None if dataset.shape is None else list(dataset.shape))
    dcpl = dataset.id.get_create_plist()
    assert found["filters"] == [dcpl.get_filter(index)[0] for index in range(dcpl.get_nfilters())]
    if dataset.shape is None:
        return
    assert found["unlimited"] == sum(1 << axis for axis, most in enumerate(dataset.maxshape) if most is None)
    if dataset.chunks:
        check_chunks(dataset, found, contents)
    values = np.zeros(dataset.shape, dataset.dtype)
    if dataset.size:
        dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values, dataset.id.get_type())
    assert found["values"] == checksum(values)
    assert found["middle_values"] == checksum(values[(*map(middle, values.shape), ...)])
    has_fill = dcpl.fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED
    assert found["fill"] == (checksum(np.array(dataset.fillvalue, dataset.dtype)) if has_fill else None)
    if found["layout"] == "contiguous" and dataset.id.get_storage_size():
        assert contents[found["address"] :][: values.nbytes] == values.tobytes()
    else:
        assert found["address"] == -1


def check_attributes(item, found, tracked):
    assert [name for name, _, _ in found] == (list(item.attrs) if tracked else sorted(item.attrs))
    for name, shape, digest in found:
        value = item.attrs[name]
        if isinstance(value, h5py.Empty):
            assert shape is None
        elif isinstance(value, str):
            assert (shape, digest) == ([], f'"{value}"')
        else:
            assert (shape, digest) == (list(value.shape), checksum(value))


def check_group(group, objects, contents):
    """Returns the paths in and below the group, in the order of a walk."""
    paths = [group.name]
    children = {name: f"{group.name.rstrip('/')}/{name}" for name in sorted(group, key=str.encode)}
    for name, path in children.items():
        link, found = group.get(name, getlink=True), objects[path]
        info = group.id.links.get_info(name.encode())
        assert found["order"] == (info.corder if objects[group.name]["tracks_order"] else -1)
        if isinstance(link, h5py.SoftLink):
            assert (found["kind"], found["target"]) == ("soft", link.path)
            paths.append(path)
            continue
        item = group[name]
        check_attributes(item, found["attributes"], found["tracks_order"])
        assert found["tracks_order"] == bool(item.id.get_create_plist().get_attr_creation_order())
        if isinstance(item, h5py.Group):
            paths += check_group(item, objects, contents)
        else:
            check_dataset(item, found, contents)
            paths.append(path)
    return paths


def check_file(path, objects):
    """For files of flat types, without further hard links."""
    with h5py.File(path) as file:
        assert list(objects) == check_group(file, objects, path.read_bytes())
