"""Joining inputs that agree on names and types."""

import resource

import numpy as np

from joining import same


def test_any_rank_at_any_depth(run):
    rng = np.random.default_rng(1)
    shapes = {"root": (), "a/b/c/table": (3,), "a/cube": (2, 5), "a/b/hyper": (2, 1, 3)}
    parts = [{name: rng.random((rows, *tail)) for name, tail in shapes.items()} for rows in (4, 1, 7)]
    run.files(*parts)
    with run.concat() as out:
        for name in shapes:
            same(out[name], np.concatenate([part[name] for part in parts]), "f8")


def test_chunks_that_do_not_line_up(run):
    layouts = [
        {"chunks": (7, 4), "compression": 6},
        {},
        {"chunks": (64, 10), "compression": 1, "shuffle": True},
        {"chunks": (16, 3), "compression": 4, "shuffle": True, "fletcher32": True},
        {"chunks": (5, 10)},
    ]
    parts = [np.arange(rows * 10, dtype="i4").reshape(rows, 10) * rows for rows in (100, 33, 65, 1000, 5)]
    for part, layout in zip(parts, layouts):
        with run.file() as file:
            file.create_dataset("x", data=part, **layout)
    with run.concat() as out:
        same(out["x"], np.concatenate(parts), "i4")


def test_whole_chunks_are_moved_as_stored(run):
    stored = []
    for seed in range(3):
        with run.file() as file:
            frames = np.random.default_rng(seed).poisson(3, (2, 512, 512)).astype("u2")
            data = file.create_dataset("frames", data=frames, chunks=(1, 512, 512), compression=6, shuffle=True)
            stored += [data.id.read_direct_chunk((frame, 0, 0)) for frame in range(2)]
    with run.concat() as out:
        assert [out["frames"].id.read_direct_chunk((frame, 0, 0)) for frame in range(6)] == stored


def test_matched_by_name_and_sized_one_by_one(run):
    with run.file({"a": [1, 2, 3], "b": [10]}, track_order=True), run.file({"b": [20, 30], "a": [4]}, track_order=True):
        pass
    with run.concat() as out:
        same(out["a"], [1, 2, 3, 4])
        same(out["b"], [10, 20, 30])


def test_empty_datasets_and_groups(run):
    none = np.zeros((0, 2), "f4")
    run.files({"g/x": none, "h/never": none}, {"g/x": np.ones((2, 2), "f4"), "h/never": none})
    with run.file({"g/x": none, "h/never": none}) as file:
        file.create_group("bare")
    with run.concat() as out:
        same(out["g/x"], np.ones((2, 2)), "f4")
        same(out["h/never"], none, "f4")
        assert "bare" in out


def test_small_inputs_give_a_small_output(run):
    for _ in range(2):
        with run.file() as file:
            for index in range(20):
                file.create_dataset(f"d{index}", data=np.zeros(50_000), compression=4)
    with run.concat() as out:
        assert out["d0"].compression == "gzip"
    assert run.out.stat().st_size <= sum((run.folder / name).stat().st_size for name in run.inputs)


def test_more_inputs_than_open_files(run):
    run.files(*({"x": [index]} for index in range(400)))
    with run.concat(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))) as out:
        same(out["x"], range(400))


def test_list_file_as_people_type_it(run):
    for index, name in enumerate(["run 1.h5", "données.h5", "c.h5"]):
        run.file({"x": [index]}, name=name).close()
    (run.folder / "list.txt").write_bytes("# inputs\r\nrun 1.h5\r\n\r\n  données.h5  \r\nc.h5".encode())
    with run.concat("-i", "list.txt", inputs=[]) as out:
        same(out["x"], [0, 1, 2])


def test_existing_output_needs_force(run):
    run.files({"x": [1]}, {"x": [2]})
    run.out.write_text("precious")
    run.refused(naming=["out.h5", "--force"])
    with run.concat("--force") as out:
        same(out["x"], [1, 2])
    run.refused("--force", inputs=[*run.inputs, "./out.h5"], expect=(1, 2), naming=["out.h5"])


def test_unreadable_inputs_are_named(run):
    run.files({"x": np.arange(5000)}, {"x": np.arange(5000)})
    run.refused(inputs=["in0.h5", "absent.h5"], naming=["absent.h5"])
    (run.folder / "notes.h5").write_text("not HDF5")
    run.refused(inputs=["in0.h5", "notes.h5"], naming=["notes.h5"])
    cut = run.folder / "in1.h5"
    cut.write_bytes(cut.read_bytes()[:20_000])
    run.refused(naming=["in1.h5"])


def test_damaged_chunk_is_named(run):
    for _ in range(2):
        with run.file() as file:
            data = file.create_dataset("g/energy", data=np.arange(1001), chunks=(100,), compression=6)
            chunk = data.id.get_chunk_info(3)
    with open(run.folder / "in1.h5", "r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"\xff" * 8)
    run.refused(naming=["in1.h5", "g/energy"])


def test_different_row_shapes_are_refused(run):
    run.files({"g/pos": np.zeros((2, 2))}, {"g/pos": np.zeros((2, 3))})
    run.refused(naming=["in1.h5", "g/pos"])


def test_a_missing_column_is_refused(run):
    run.files({"g/alpha": [1], "g/beta": [2]}, {"g/alpha": [3]})
    run.refused(naming=["in1.h5", "g/beta"])
    with run.concat("--exclude", "/g/beta") as out:
        same(out["g/alpha"], [1, 3])
        assert "beta" not in out["g"]


def test_attributes_survive(run):
    for _ in range(2):
        with run.file({"g/x": [1.0]}) as file:
            file.attrs["title"] = "Überlauf"
            file["g"].attrs["box"] = [1.5, 2.5]
            file["g/x"].attrs["units"] = np.bytes_("GeV")
    with run.concat() as out:
        assert out.attrs["title"] == "Überlauf" and list(out["g"].attrs["box"]) == [1.5, 2.5]
        assert out["g/x"].attrs["units"] == b"GeV"
