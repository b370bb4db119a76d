"""`plait concat --verify` gives a proven file, or leaves all as it was."""

import json

import h5py
import numpy as np
import pytest

from joining import GARBLING, TEXT, column, same


def write_parts(job, count=3):
    rng = np.random.default_rng(0)
    for number in range(count):
        with job.file({"spill/evt": column(np.arange(5) + 50 - 10 * number)}) as file:
            file["plain"] = rng.integers(0, 2**62, 5000)
            file.create_dataset("copied", data=rng.integers(0, 2**40, 3 * 8192), chunks=(8192,), compression=1)
            file["text"] = np.array([f"words of part {number}"], TEXT)
            file.attrs["version"] = number


def joined(job, path, order):
    parts = []
    for number in order:
        with h5py.File(job.folder / job.inputs[number]) as file:
            parts.append(file[path][()])
    return np.concatenate(parts)


def test_joins_and_appends_and_warns_once(run):
    write_parts(run)
    options = ["--verify", "--sort-by", "/spill/evt", "--key", "/spill/evt", "--exclude", "/nothing"]
    run.concat(*options, inputs=run.inputs[:2], verify=False).close()
    assert "joined and verified" in run.done.stdout
    assert run.done.stderr.count("version") == run.done.stderr.count("/nothing") == 1
    with run.concat("--verify", "--append", "--json", inputs=run.inputs[2:], verify=False) as out:
        same(out["copied"], joined(run, "copied", [1, 0, 2]))
        same(out["spill/evt.seq"], column(range(15)))
    report = json.loads(run.done.stdout)
    assert report["verified"] and report["seconds"]["verify"] > 0
    assert sorted(path.name for path in run.folder.iterdir()) == [*run.inputs, "out.h5"]


PATTERNS = {
    "/plain": lambda file: file["plain"][100:103].tobytes(),
    "/copied": lambda file: file["copied"].id.read_direct_chunk((8192,))[1][100:124],
    "/text": lambda _: b"words of part 1",
}


@pytest.mark.parametrize(
    ("path", "options", "ranks"),
    [*((path, [], None) for path in PATTERNS), ("/copied", ["--force"], 3), ("/plain", ["--through-hdf5"], None)],
)
def test_a_garbled_write_leaves_nothing(alone, path, options, ranks):
    write_parts(alone)
    with h5py.File(alone.folder / "in1.h5") as file:
        (alone.folder / "pattern").write_bytes(PATTERNS[path](file))
    if "--force" in options:
        alone.out.write_text("the old output")
    alone.refused("--verify", *options, env=GARBLING, ranks=ranks, naming=["out.h5", path, "not kept"])


def test_an_append_of_a_damaged_chunk_is_undone(run):
    """It is copied and read back as it was written, so only decoding finds it."""
    write_parts(run)
    run.concat(inputs=run.inputs[:1], ranks=None).close()
    damaged = run.folder / "in2.h5"
    with h5py.File(damaged) as file:
        stored = PATTERNS["/copied"](file)
    damaged.write_bytes(damaged.read_bytes().replace(stored, bytes(len(stored))))
    run.refused("--append", "--verify", inputs=run.inputs[1:], naming=["/copied", "append is undone"])


def test_an_append_that_garbles_old_rows_is_undone(alone):
    """The old last chunk is decoded wrongly, and then written and read back faithfully."""
    old = np.random.default_rng(2).integers(0, 2**62, 1500)
    with h5py.File(alone.out, "w") as file:
        file.create_dataset("x", data=old, chunks=(1000,), maxshape=(None,), compression=1)
    alone.files({"x": np.arange(10)})
    (alone.folder / "pattern").write_bytes(old[1200].tobytes())
    alone.refused("--append", "--verify", env={**GARBLING, "GARBLE_DECODER": 1}, naming=[str(old[1200]), "undone"])


def test_an_append_reads_only_the_old_chunks_that_it_writes_again(alone):
    rng = np.random.default_rng(1)
    alone.files({"x": rng.integers(0, 2**62, 4_000_000)}, {"x": np.arange(10)})
    alone.concat("--chunk", "64KiB", inputs=["in0.h5"], verify=False).close()
    alone.concat("--append", "--json", "--memory", "16MiB", inputs=["in1.h5"]).close()
    report = json.loads(alone.done.stdout)
    assert report["verified"] and report["counts"]["bytes_read"] < alone.out.stat().st_size / 2


def test_references_may_lead_to_an_object_with_a_further_name(run):
    for name in "old", "new":
        with run.file() as file:
            target = file.create_dataset("z/target", data=5)
            frame = file.create_dataset("z/frame", data=np.arange(4))
            file["other"] = 6
            file.create_dataset("to", data=[target.ref, frame.ref], dtype=h5py.ref_dtype)
            file.create_dataset("regions", data=[frame.regionref[1:3]], dtype=h5py.regionref_dtype)
            file.create_group(name).attrs["to"] = target.ref
    options = ["--once", "/z", "--missing", "skip"]
    run.concat(*options, inputs=run.inputs[:1], ranks=None, verify=False).close()
    with h5py.File(run.out, "r+") as out:
        out["a"] = out["z"]
    with run.concat("--append", *options, inputs=run.inputs[1:]) as out:
        assert out[out["to"][2]] == out[out["new"].attrs["to"]] == out["z/target"]
    check = [*options, "--exclude", "/a"]
    run.plait("verify", *run.arguments(check, None), ranks=None)
    with h5py.File(run.out, "r+") as out:
        out["to"][2] = out["other"].ref
    run.verify_refuses(*check, naming=["/to", "row 2", "/other"], ranks=None)


def test_through_hdf5_needs_verify(alone):
    alone.files({"x": [1]})
    alone.refused("--through-hdf5", naming=["--verify"], expect=2)
