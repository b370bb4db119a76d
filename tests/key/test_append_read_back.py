"""A change in place is read back before its commit, and what is known to go wrong is mended or refused."""

import json
import shutil

import h5py
import numpy as np
import pytest
from file_settings import SHARED_SPACES, chunk_masks, create_dataset, create_file, leave_free_space
from h5py import h5d, h5f

from joining import GARBLING, TEXT, Job, column, same
from programs import BUILD

APPEND = ["concat", "-o", "out.h5", "--append", "--sum-attr", "total", "in0.h5"]
KEY_ADD = ["key", "add", "out.h5", "--key", "/spill/evt"]
INDEX = ["sonata", "index", "out.h5"]


@pytest.fixture
def alone(tmp_path):
    return Job(tmp_path)


def write_part(file, seed):
    rng = np.random.default_rng(seed)
    create_dataset(file, "plain", rng.integers(0, 2**62, 150), (64,))
    create_dataset(file, "packed", rng.integers(0, 2**20, 150), (64,), filters=["gzip"])
    create_dataset(file, "copied", rng.integers(0, 2**20, 128), (64,), filters=["gzip"])
    create_dataset(file, "szip", rng.integers(0, 2**20, 150), (64,), filters=["szip"])
    create_dataset(file, "text", np.array([f"words of part {seed}"], TEXT), (64,))
    create_dataset(file, "names", np.array([f"name {row} of {seed}" for row in range(150)], TEXT), (64,))
    create_dataset(file, "spill/evt", column(np.arange(50) + 50 * seed), (64, 1))
    for end in ("source", "target"):
        create_dataset(file, f"edges/e/{end}_node_id", rng.integers(0, 9, 40), (64,))
    file.attrs["total"] = 0x1122334455667


def stored(path, row):
    return lambda file: file[path].id.read_direct_chunk((row,))[1][:24]


GARBLED = {
    "old rows": (APPEND, stored("plain", 128), "/plain"),
    "a rewritten chunk": (APPEND, stored("packed", 128), "/packed"),
    "a new chunk": (APPEND, stored("packed", 256), "/packed"),
    "a copied chunk": (APPEND, stored("copied", 192), "/copied"),
    "a filter of HDF5's": (APPEND, stored("szip", 192), "/szip"),
    "a new string": (APPEND, lambda _: b"words of part 1", "/text"),
    "a new collection": (APPEND, lambda _: b"name 99 of 1", "variable-length values"),
    "new descriptors": ([*APPEND, "--threads", 1], stored("names", 256), "/names"),
    "an attribute": (APPEND, lambda file: file.attrs["total"].tobytes(), "total"),
    "a shape": (APPEND, lambda _: np.array([0x010101, 300]).tobytes()[:10], "rows, not 300"),
    "a key": (KEY_ADD, lambda file: file["spill/evt.seq"][40:44].tobytes(), "/spill/evt.seq"),
    "a name": (KEY_ADD, lambda _: b"evt.seq", "/spill"),
    "an index": (INDEX, lambda file: file["edges/e/indices/source_to_target/range_to_edge_id"][:2].tobytes(), "/edges"),
}


@pytest.mark.parametrize(
    ("what", "ranks"), [*((what, None) for what in GARBLED), ("a new chunk", 3), ("old rows", 3), ("a key", 3)]
)
def test_a_garbled_write_is_undone(alone, what, ranks):
    command, find_pattern, name = GARBLED[what]
    with alone.file() as more, h5py.File(alone.folder / "old.h5", "w") as old:
        write_part(old, 0)
        write_part(more, 1)
    shutil.copyfile(alone.folder / "old.h5", alone.out)
    alone.plait(*command, ranks=ranks)
    with h5py.File(alone.out) as out:
        (alone.folder / "pattern").write_bytes(find_pattern(out))

    shutil.copyfile(alone.folder / "old.h5", alone.out)
    before = alone.contents()
    alone.plait.refuses(
        *command, env=GARBLING, ranks=ranks, naming=["out.h5", name, "read back", "write a new file"]
    )
    assert alone.contents() == before


def test_the_cost_follows_what_is_added(alone):
    """Holes make HDF5 walk a whole index if it is asked for all chunks of a range."""
    added = np.ma.array(np.arange(4000))
    added[1000:] = np.ma.masked
    forms = {"plain": [], "packed": ["gzip"], "szip": ["szip"]}
    with alone.file() as file:
        for name, filters in forms.items():
            create_dataset(file, name, added, (32,), filters=filters)
    costs = []
    for rows in (50_000, 500_000):
        with h5py.File(alone.out, "w") as file:
            for name, filters in forms.items():
                create_dataset(file, name, np.arange(rows + 5), (32,), filters=filters)
        done = alone.plait("concat", "-o", "out.h5", "--append", "--json", "in0.h5")
        costs.append(json.loads(done.stdout)["counts"])
    small, large = costs
    for count in ("reads", "bytes_read", "writes", "bytes_written"):
        assert large[count] < 2 * small[count], count


@pytest.mark.parametrize(("name", "values"), [("three bits", [100, 101]), ("one decimal", [0.5, 0.25])])
@pytest.mark.parametrize("dry", [[], ["--dry-run"]])
def test_a_lossy_filter_is_refused(alone, name, values, dry):
    with h5py.File(alone.out, "w") as file:
        create_dataset(file, "x", np.array(values), (8,), filters=[name])
    alone.files({"x": values})
    alone.refused("--append", *dry, naming=["out.h5", "/x", "scaleoffset", "lossy", "join the files anew"])


def test_whole_chunks_of_a_lossy_filter_are_copied(alone):
    with h5py.File(alone.out, "w") as file, alone.file() as more:
        create_dataset(file, "x", np.arange(8) % 4, (8,), filters=["three bits"])
        create_dataset(more, "x", np.arange(100, 103), (8,), filters=["three bits"])
    with alone.concat("--append") as out:
        same(out["x"], [0, 1, 2, 3, 0, 1, 2, 3, 100, 101, 102])


def test_a_shared_shape_is_refused(alone):
    with create_file(alone.out, shared=SHARED_SPACES) as file:
        for name in "xy":
            create_dataset(file, name, np.arange(3), (8,))
    alone.files({"x": [7], "y": [8, 9]})
    alone.refused("--append", naming=["out.h5", "/y", "shared header message", "join the files anew"])


@pytest.mark.parametrize("old_rows", [4096, 5000])
def test_rows_pass_through_lzf_without_its_plugin(alone, old_rows):
    rng = np.random.default_rng(0)
    values = np.concatenate([np.arange(9000) // 7, np.zeros(7384, int), rng.integers(-(2**63), 2**63 - 1, 4096)])
    with h5py.File(alone.out, "w") as file:
        create_dataset(file, "x", values[:old_rows], (4096,), filters=["lzf"])
    alone.files({"x": values[old_rows:]})
    with alone.concat("--append", env={"HDF5_PLUGIN_PATH": alone.folder}) as out:
        same(out["x"], values)
        assert chunk_masks(out["x"]) == [0, 0, 0, 0, 1]


def test_damaged_lzf_is_refused(alone):
    alone.files({"x": [1]})
    for damaged in (b"\x05ab", b"\x00a\x20\x07", b"\x00a\xe0"):
        with h5py.File(alone.out, "w") as file:
            create_dataset(file, "x", np.arange(3), (8,), filters=["lzf"]).id.write_direct_chunk((0,), damaged)
        alone.refused("--append", naming=["out.h5", "/x"])


def start_under_the_plugin(job, lossy):
    """Returns the settings under which HDF5 finds filter_plugin.c."""
    with h5py.File(job.out, "w") as file:
        plugin = {"compression": 400, "compression_opts": (lossy,), "allow_unknown_filter": True}
        file.create_dataset("x", (0,), "u1", chunks=(4,), maxshape=(None,), **plugin)
    job.files({"x": np.array([1, 2, 3, 4], "u1")})
    return {"HDF5_PLUGIN_PATH": BUILD / "tests" / "plugins"}


def test_rows_pass_through_a_plugin_that_nothing_has_loaded(alone):
    plugins = start_under_the_plugin(alone, lossy=0)
    alone.refused("--append", naming=["out.h5", "/x", "400", "HDF5_PLUGIN_PATH"])
    with alone.concat("--append", env=plugins) as out:
        assert out["x"].id.read_direct_chunk((0,)) == (0, bytes([254, 253, 252, 251]))


def test_a_plugin_that_changes_values_is_found_out(alone):
    plugins = start_under_the_plugin(alone, lossy=1)
    alone.refused("--append", env=plugins, naming=["out.h5", "/x", "read back", "write a new file"])


def test_a_short_last_chunk_does_not_grow_into_its_neighbour(alone):
    with h5py.File(alone.out, "w") as file:
        short = file.create_dataset("a/x", (3,), "i8", chunks=(1000,), maxshape=(None,))
        short.id.write_direct_chunk((0,), np.arange(3).tobytes())
        file["b/neighbour"] = np.ones(2000)
    alone.files({"a/x": np.arange(3, 1500)})
    with alone.concat("--append", verify=False) as out:  # HDF5 2 cannot read the old chunk
        same(out["a/x"], np.arange(1500))
        same(out["b/neighbour"], np.ones(2000))


def test_references_and_sequences_are_read_back(alone):
    for file in (h5py.File(alone.out, "w"), alone.file()):
        with file:
            targets = [file.create_group("z").ref, h5py.Reference()]
            create_dataset(file, "to", np.array(targets, h5py.ref_dtype), (8,))
            file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"), maxshape=(None,))[0] = [1, 2, 3]
    with h5py.File(alone.out, "r+") as file:
        file["a_second_name"] = file["z"]
    with alone.concat("--append") as out:
        assert [out[target] if target else None for target in out["to"]] == [out["z"], None] * 2
        assert [row.tolist() for row in out["ragged"]] == [[1, 2, 3], []] * 2


LINKS = {"soft": lambda _, path: h5py.SoftLink(path), "hard": lambda file, path: file[path]}


@pytest.mark.parametrize(
    ("link", "inside", "added", "ranks"),
    [("soft", "/x", "x", None), ("hard", "/x", "x", 3), ("soft", "", "x", None), ("hard", "", "new/y", None)],
)
def test_rows_never_reach_another_name_of_their_dataset(alone, link, inside, added, ranks):
    for file, run, name in ((h5py.File(alone.out, "w"), "/a", "x"), (alone.file(), "/b", added)):
        with file:
            create_dataset(file, f"{run}/{name}", np.arange(3), (8,))
            file["latest"] = LINKS[link](file, run + inside)
    alone.refused("--append", ranks=ranks, naming=["out.h5", "/latest", "one object with /a", "join the files anew"])
    with alone.concat("--append", "--exclude", "/latest", verify=False) as out:
        assert list(out["a"]) == ["x"]
        same(out["a/x"], np.arange(3))
        same(out["b"][added], np.arange(3))


def test_an_object_with_two_names_may_stay_as_it_is(alone):
    with h5py.File(alone.out, "w") as file:
        create_dataset(file, "g/x", np.arange(3), (8,))
        file["b"] = file.create_dataset("a", data=5)
    alone.files({"g/x": [3], "a": 5, "b": 5})
    with alone.concat("--append") as out:
        same(out["g/x"], np.arange(4))


@pytest.mark.parametrize("added", ["g/x", "g/new/y"])
def test_an_append_never_follows_an_external_link(alone, added):
    with h5py.File(alone.folder / "other.h5", "w") as other, h5py.File(alone.out, "w") as file:
        create_dataset(other, "own/x", np.arange(3), (8,))
        create_dataset(file, "own/x", np.arange(3), (8,))
        file["g"] = h5py.ExternalLink("other.h5", "/own")
    alone.files({added: [3]})
    alone.refused("--append", naming=["out.h5", "/g", "another file"])


def test_other_programs_can_go_on_writing_a_paged_file(alone):
    with create_file(alone.out, strategy=h5f.FSPACE_STRATEGY_PAGE, persist=True) as file:
        create_dataset(file, "x", np.arange(3), (8,))
        leave_free_space(file)
    alone.files({"x": np.arange(3, 100)})
    alone.concat("--append").close()
    for name in "yz":
        with h5py.File(alone.out, "r+") as file:
            file[name] = np.arange(5000)
    with h5py.File(alone.out) as out:
        assert out.id.get_create_plist().get_file_space_strategy()[:2] == (h5f.FSPACE_STRATEGY_PAGE, True)
        assert out.id.get_freespace() > 0
        same(out["x"], np.arange(100))
        same(out["y"], np.arange(5000))
        same(out["after/freed"], np.ones(600))


@pytest.mark.parametrize("filters", [["shuffle", "szip"], ["shuffle", "gzip"]])
@pytest.mark.parametrize("joined", [False, True])
def test_an_unfiltered_edge_chunk_gets_a_new_mask(alone, filters, joined):
    """A join copies such a chunk under a mask that skips all filters."""
    values = np.random.default_rng(0).integers(0, 2**32, 140, "u4")
    with create_file(alone.folder / "first.h5", libver=h5f.LIBVER_V110) as file:
        create_dataset(file, "x", values[:69], (64,), filters=filters, plain_edges=True)
    if joined:
        alone.concat(inputs=["first.h5"], verify=False).close()
    else:
        shutil.copyfile(alone.folder / "first.h5", alone.out)
    alone.files({"x": values[69:]})
    with alone.concat("--append") as out:
        same(out["x"], values)


def test_holes_are_written_where_room_is_allocated_and_never_filled(alone):
    with create_file(alone.out, strategy=h5f.FSPACE_STRATEGY_FSM_AGGR, persist=True) as file:
        create_dataset(file, "x", np.ones(8), (8,), alloc=h5d.ALLOC_TIME_EARLY, fill_time=h5d.FILL_TIME_NEVER)
        leave_free_space(file)
    with alone.file() as file:
        file.create_dataset("x", (4000,), "f8", chunks=(8,))
    with alone.concat("--append") as out:
        same(out["x"], [1] * 8 + [0] * 4000)


@pytest.mark.parametrize("strategy", [h5f.FSPACE_STRATEGY_PAGE, h5f.FSPACE_STRATEGY_FSM_AGGR])
def test_fill_values_never_land_on_other_ranks_rows(tmp_path, strategy):
    job, values = Job(tmp_path, ranks=3), np.arange(1, 80001)
    with create_file(job.out, strategy=strategy, persist=True, libver=h5f.LIBVER_V110) as file:
        for name, filters in {"plain": [], "packed": ["gzip"]}.items():
            early = {"alloc": h5d.ALLOC_TIME_EARLY, "fill_time": h5d.FILL_TIME_ALLOC}
            create_dataset(file, name, values[:2500], (1000,), filters=filters, **early)
        leave_free_space(file)
    job.files({"plain": values[2500:], "packed": values[2500:]})
    with job.concat("--append") as out:
        same(out["plain"], values)
        same(out["packed"], values)
