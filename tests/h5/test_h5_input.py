"""The HDF5 reader finds what h5py finds, whether plait or HDF5 parses the file."""

import subprocess

import h5py
import numpy as np
import pytest
from h5_samples import add_plain_edges, write_mixed
from h5_survey import Survey, check_file, checksum

from programs import HDF5_LEAKS, QUICK_START, run, started

LIBVERS = ["earliest", "latest"]


@pytest.fixture(scope="module")
def survey():
    with started("h5_survey", stdin=subprocess.PIPE, env=QUICK_START) as process:
        yield Survey(process)
        _, errors = process.communicate(timeout=60)
        assert (process.returncode, errors) == (0, "")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "main.h5"


def write(path, items, **options):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w", **options) as file:
        for name, item in items.items():
            file[name] = item


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def kinds(objects):
    return {name: (found["kind"], found["target"]) for name, found in objects.items()}


@pytest.mark.parametrize(
    "seed, options",
    enumerate(
        [
            {"libver": "earliest"},
            {"libver": "earliest", "userblock_size": 512, "track_order": True},
            {"libver": ("v108", "latest")},
            {"libver": "latest", "userblock_size": 2048},
            {"libver": "latest", "fs_strategy": "page"},
        ]
    ),
)
def test_every_layout_reads_as_in_h5py(survey, path, seed, options):
    write_mixed(path, seed, **options)
    objects = survey.objects(path)
    check_file(path, objects)
    again = survey.ask(path, values=True)  # now every kind of header is known
    assert (again["objects"], again["user_block"]) == (objects, options.get("userblock_size", 0))
    assert survey.ask(path, root="/large")["opened"] == 1  # to look the root up; every index is parsed directly


def test_narrow_addresses_are_left_to_hdf5(survey, path):
    settings = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    settings.set_sizes(4, 4)
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=settings)) as file:
        for name in "ab":
            file.create_dataset(name, data=np.arange(300), chunks=(2,))
    check_file(path, survey.objects(path))


@pytest.mark.parametrize("libver", LIBVERS)
def test_hdf5_opens_one_dataset_of_a_kind(survey, path, libver):
    with h5py.File(path, "w", libver=libver) as file:
        for rows in range(40):
            values = np.ones((rows * 9, 7), "u2")
            dataset = file.create_dataset(f"g{rows % 5}/d{rows}", data=values, chunks=(2, 7), maxshape=(None, 7))
            dataset.attrs["libver"] = np.bytes_(libver)
    reply = survey.both_ways(path)
    assert reply["opened"] == 1
    assert len({found["form_id"] for found in reply["objects"].values() if "form_id" in found}) == 1


def test_equal_headers_may_point_to_different_things(survey, tmp_path):
    for word, dtype in (("one", "<i4"), ("two", ">f4")):
        path = tmp_path / f"{word}.h5"
        with h5py.File(path, "w") as file:
            file["type"] = np.dtype(dtype)
            file.create_dataset("named", (2,), file["type"]).attrs.create("a", 1, dtype=file["type"])
            file.create_dataset("text", (2,), h5py.string_dtype(), fillvalue=word).attrs["a"] = word
            file.create_group(word)
            file.create_dataset("pointer", data=[file[word].ref], dtype=h5py.ref_dtype)
            file["pointer"].attrs["a"] = file[word].ref
        objects = survey.objects(path)
        assert (objects["/named"]["type"], objects["/named"]["type_path"]) == (objects["/type"]["type"], "/type")
        assert objects["/named"]["attributes"] == [["a", [], checksum(np.array(1, dtype))]]
        for name, key in (("/text", "fill"), ("/pointer", "values")):
            assert word in objects[name][key] and word in objects[name]["attributes"][0][2]


@pytest.mark.parametrize("most", [(10, 9), (None, 9), (None, None)])
def test_unfiltered_edge_chunks_are_masked(survey, path, most):
    with h5py.File(path, "w", libver="latest") as file:
        add_plain_edges(file, "x", most)
    chunks = survey.objects(path)["/x"]["chunks"]
    assert [mask for *_, mask in chunks] == [0, 0, 3, 0, 0, 3, 3, 3, 3]
    assert {size for _, _, size, mask in chunks if mask} == {64}


@pytest.mark.parametrize(
    "libver, rows, most",
    [
        ("earliest", 10**12, (None, 4)),
        ("latest", 10**12, (None, None)),
        ("latest", 10**6, (None, 4)),
        ("latest", 10**6, (10**6, None)),
        ("latest", 10**6, (10**6, 4)),
    ],
)
def test_sparse_datasets_are_listed(survey, path, libver, rows, most):
    with h5py.File(path, "w", libver=libver) as file:
        for name in ("empty", "sparse"):
            dataset = file.create_dataset(name, (rows, 4), "u1", chunks=(10, 2), maxshape=most)
        for row in (5, rows // 2, rows - 1):
            dataset[row, 3] = 1
    objects = survey.objects(path, values=False)
    assert objects["/empty"]["chunks"] == []
    assert [chunk[0] for chunk in objects["/sparse"]["chunks"]] == [1, rows // 10 + 1, rows // 5 - 1]
    assert objects["/sparse"]["middle_chunks"] == objects["/sparse"]["chunks"][1:2]
    assert survey.ask(path)["opened"] == 0


def test_a_huge_extensible_array_is_not_stepped_through(survey, path):
    with h5py.File(path, "w", libver="latest") as file:
        file.create_dataset("x", (4 * 10**9,), "u1", chunks=(1,), maxshape=(None,))[-1] = 1
    assert [chunk[0] for chunk in survey.ask(path)["objects"]["/x"]["chunks"]] == [4 * 10**9 - 1]


@pytest.mark.parametrize("libver", LIBVERS)
def test_large_groups_come_by_name(survey, path, libver):
    names = [f"/n{number}" for number in np.random.default_rng(0).permutation(1500)]
    write(path, dict.fromkeys(names, h5py.SoftLink("/far")), libver=libver)
    assert list(survey.objects(path)) == ["/", *sorted(names)]


@pytest.mark.parametrize("libver", LIBVERS)
def test_links_are_reported_or_followed(survey, path, libver):
    with h5py.File(path, "w", libver=libver) as file:
        file["raw/x"] = [1, 2]
        file["raw/up"] = file["/"]
        file["view/hard"] = file["raw/x"]
        file["view/soft"] = h5py.SoftLink("/raw/up/view/./hard")
        file["view/lost"] = h5py.SoftLink("gone")
    group, dataset = ("group", None), ("dataset", None)
    common = {"/": group, "/raw": group, "/raw/x": dataset, "/view": group, "/view/lost": ("soft", "gone")}
    links = {"/raw/up": ("hard", "/"), "/view/hard": ("hard", "/raw/x"), "/view/soft": ("soft", "/raw/up/view/./hard")}
    assert kinds(survey.objects(path)) == {**common, **links}
    followed = survey.objects(path, follow=True, skip="/raw/up")
    assert kinds(followed) == {**common, "/view/hard": dataset, "/view/soft": dataset}
    assert followed["/view/soft"]["values"] == checksum([1, 2])
    assert "/raw/up: it links to a group that holds it" in survey.error(path, follow=True)
    assert kinds(survey.objects(path, skip="/raw"))["/view/hard"] == dataset
    assert list(survey.objects(path, root="/view/")) == ["/view", "/view/hard", "/view/lost", "/view/soft"]


def test_find_follows_links_and_tells_what_is_absent(survey, path):
    write(path, {"g/x": [4], "soft": h5py.SoftLink("g"), "lost": h5py.SoftLink("no"), "loop": h5py.SoftLink("loop")})
    assert survey.objects(path, find="/soft/x")["/soft/x"]["values"] == checksum([4])
    for name in ("/no", "/no/such", "/g/x/below", "/lost"):
        assert survey.objects(path, find=name)[name]["kind"] == "absent"
    assert "cycle" in survey.error(path, find="/loop")
    assert "/no: no such object" in survey.error(path, root="/no")


def test_external_links_are_followed(survey, path, tmp_path):
    links = {f"n{n}": h5py.ExternalLink(f"parts/{n}.h5", "/g") for n in range(20)}
    write(path, {**links, "moved": h5py.ExternalLink("/no/such/folder/beside.h5", "x")})
    write(tmp_path / "beside.h5", {"x": [99]})
    for n in range(20):
        back = h5py.ExternalLink("../main.h5", "/")
        write(tmp_path / f"parts/{n}.h5", {"y": [n], "g/soft": h5py.SoftLink("/y"), "g/back": back}, userblock_size=512)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/alias.h5").symlink_to(path)
    for objects in (survey.objects(path), survey.objects(tmp_path / "elsewhere/alias.h5")):
        assert objects["/moved"]["values"] == checksum([99])
        for n in range(20):
            assert kinds(objects)[f"/n{n}/back"] == ("hard", "/")
            found = objects[f"/n{n}/soft"]
            assert found["values"] == checksum([n])
            assert np.fromfile(found["file"], "i8", 1, offset=found["address"]) == n


def test_broken_external_links_are_named(survey, path, tmp_path):
    write(path, {"a": h5py.ExternalLink("gone.h5", "/x"), "b": h5py.ExternalLink("other.h5", "/lost")})
    write(tmp_path / "other.h5", {})
    assert "/a: it links to the file gone.h5, which is missing" in survey.error(path)
    assert "/b: it links to /lost in other.h5" in survey.error(path, skip="/a")


def test_references_in_a_linked_file_are_not_taken_for_paths_here(survey, path, tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file.create_dataset("x", data=[file.create_group("g").ref], dtype=h5py.ref_dtype)
    write(path, {"x": h5py.ExternalLink("other.h5", "x"), "g": [1]})
    assert "references within a linked file" in survey.objects(path)["/x"]["type"]


def write_virtual(path, source, name="x"):
    layout = h5py.VirtualLayout((6,), "i8")
    layout[:4] = h5py.VirtualSource(source, name, (5,))[1:]
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("v", layout, fillvalue=-1)


def test_virtual_sources_are_found_beside_the_file(survey, path, tmp_path):
    write_virtual(path, "100%%.h5")
    write(tmp_path / "100%.h5", {"x": np.arange(5)})
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/alias.h5").symlink_to(path)
    for name in (path, tmp_path / "elsewhere/alias.h5"):
        assert survey.objects(name)["/v"]["values"] == checksum([1, 2, 3, 4, -1, -1])


def test_a_pattern_of_virtual_sources_takes_those_that_exist(survey, path, tmp_path):
    for number in range(3):
        write(tmp_path / f"part{number}.h5", {"x": np.arange(4) + 4 * number})
    space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (4,), (4,))
    settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    settings.set_virtual(space, b"part%b.h5", b"x", h5py.h5s.create_simple((4,)))
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"v", h5py.h5t.NATIVE_INT64, space, settings)
    assert survey.objects(path)["/v"]["values"] == checksum(np.arange(12))


@pytest.mark.parametrize(
    "source, cause",
    [
        (None, "source.h5 is missing"),
        ({"y": np.arange(5)}, "source.h5: no such dataset"),
        ({"x": np.arange(4)}, "source.h5: it is smaller"),
        ({"x": h5py.ExternalLink("main.h5", "v")}, "cycle"),
    ],
)
def test_unsound_virtual_sources_are_refused(survey, path, tmp_path, source, cause):
    write_virtual(path, "source.h5")
    if source:
        write(tmp_path / "source.h5", source)
    assert cause in survey.error(path)


@pytest.mark.parametrize("tail, cause", [(100, ""), (99, "b.bin, which is too short"), (0, "b.bin, which is missing")])
def test_external_storage_is_found_beside_the_file(survey, path, tmp_path, tail, cause):
    values = np.arange(36, dtype="i4").reshape(6, 6)
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (6, 6), "i4", external=[("a.bin", 3, 58), ("b.bin", 14, h5py.h5f.UNLIMITED)])
    (tmp_path / "a.bin").write_bytes(b"..." + values.tobytes()[:58] + b"...")
    if tail:
        (tmp_path / "b.bin").write_bytes(values.tobytes()[44:][:tail])
    if cause:
        assert cause in survey.error(path)
    else:
        found = survey.objects(path)["/x"]
        assert (found["values"], found["middle_values"]) == (checksum(values), checksum(values[2:4, 2:4]))


def test_missing_plugin_is_named(survey, path):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", (4,), "u1", chunks=(4,), compression=399, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0,), b"?")
    assert survey.objects(path, values=False)["/x"]["filters"] == [399]
    message = survey.error(path, values=True)
    assert "/x" in message and "399" in message and "HDF5_PLUGIN_PATH" in message


@pytest.mark.parametrize("libver", LIBVERS)
def test_cut_off_files_are_called_so(survey, path, tmp_path, libver):
    write(path, {"x": np.arange(5000)}, libver=libver, userblock_size=512)
    whole = path.read_bytes()
    for size in (520, 600, 3000, len(whole) - 1):
        cut = tmp_path / f"cut{size}.h5"
        cut.write_bytes(whole[:size])
        assert survey.error(cut).startswith(f"{cut} is cut off")
    assert survey.error(cut).endswith(f"{size} of its {len(whole)} bytes")


@pytest.mark.parametrize(
    "start, hint",
    [(b"", "empty"), (b"a,b\n" * 999, "HDF5"), (b"CDF\1" + bytes(9), "nccopy")],
    ids=["empty", "text", "netcdf"],
)
def test_other_formats_are_called_so(survey, path, start, hint):
    path.write_bytes(start)
    message = survey.error(path)
    assert message.startswith(f"{path} is not an HDF5 file") and hint in message


@pytest.mark.parametrize(
    "libver, most, signature",
    [
        ("earliest", None, b"TREE\1"),
        ("latest", None, b"FADB"),
        ("latest", (None, 1), b"EADB"),
        ("latest", (None, None), b"BTLF"),
    ],
)
def test_a_damaged_index_is_not_a_hole(survey, path, libver, most, signature):
    with h5py.File(path, "w", libver=libver) as file:
        file.create_dataset("x", data=np.ones((300, 1)), chunks=(1, 1), maxshape=most)
    overwrite(path, path.read_bytes().rindex(signature), b"?")
    assert "/x: its index of chunks is damaged" in survey.error(path)


def test_a_file_that_its_writer_never_closed_is_refused(survey, path, tmp_path):
    with h5py.File(tmp_path / "open.h5", "w", libver="latest") as file:
        file["x"] = [1]
        file.flush()
        path.write_bytes((tmp_path / "open.h5").read_bytes())
    assert "h5clear" in survey.error(path)


def test_data_past_the_end_is_refused(survey, path):
    with h5py.File(path, "w") as file:
        file["a"] = np.arange(50)
        address = file.create_dataset("b", data=np.arange(50)).id.get_offset()
    overwrite(path, path.read_bytes().index(np.array([address, 400]).tobytes()), np.int64(address + 1).tobytes())
    assert "/b: " in survey.error(path)


def test_limits_are_kept(survey, path):
    with h5py.File(path, "w") as file:
        file["deep" + "/g" * 256] = [1]
        file.create_dataset("vast", (2**60,), "f8", chunks=(1,))
    assert len(survey.objects(path, root="/deep")) == 257
    assert "nested more than 256 deep" in survey.error(path)
    assert "/vast: its shape stands for 4 EiB" in survey.error(path, skip="/deep")


def test_the_parser_withstands_damage(tmp_path):
    paths = [write_mixed(tmp_path / f"{libver}.h5", 9, count=30, libver=libver) for libver in LIBVERS]
    run("h5_damage", *paths, env=QUICK_START)


def test_failed_reads_and_allocations_are_reported(path, tmp_path):
    write(tmp_path / "source.h5", {"x": np.arange(5)})
    write_virtual(path, "source.h5")
    (tmp_path / "raw.bin").write_bytes(b"abcd")
    with h5py.File(path, "a") as file:
        file["g/linked"] = h5py.ExternalLink("source.h5", "x")
        file["type"] = np.dtype("i2")
        file.create_dataset("holes", (9,), file["type"], chunks=(2,), compression=1, fillvalue=3)[4] = 1
        file.create_dataset("outside", (4,), "u1", external=[("raw.bin", 0, 4)])
        file.create_dataset("words", data=["a", "bc"]).attrs.update({"n": 1, "s": "text", "r": file["g"].ref})
    run("h5_failures", path, env={**QUICK_START, **HDF5_LEAKS})
