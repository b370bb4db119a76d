"""The pieces of the snapshots of GADGET, AREPO and SWIFT."""

import h5py
import numpy as np
import pytest

from joining import same

GAS, DARK = [[0, 1], [], [2]], [[10], [11, 12, 13], [14, 15]]


def write_pieces(job, order=(0, 1, 2), is_swift=False, **header):
    for piece in order:
        particles = {f"PartType{kind}/ParticleIDs": ids[piece] for kind, ids in enumerate([GAS, DARK]) if ids[piece]}
        with job.file(particles) as file:
            file.create_group("Header").attrs.update({
                "NumPart_ThisFile": np.uint32([len(GAS[piece]), len(DARK[piece])]), "NumPart_Total": np.uint32([3, 6]),
                "NumPart_Total_HighWord": np.uint32([0, 0]), "NumFilesPerSnapshot": np.int32([3]),
                "Time": 0.5, **header})
            if is_swift:
                file["Header"].attrs["ThisFile"] = [piece]
                file["PartType1"].attrs["NumberOfParticles"] = [len(DARK[piece])]
                file["Cells/Centres"] = np.eye(4)
                file["Cells/Files/PartType1"] = np.int32([1, 0, 2, 1])
                file["Cells/OffsetsInFile/PartType1"] = [1, 0, 0, 0]
                file["Cells/Counts/PartType1"] = [2, 1, 2, 1]


def counts(out):
    return [out["Header"].attrs[name].tolist() for name in ("NumPart_ThisFile", "NumFilesPerSnapshot")]


@pytest.mark.parametrize("options", [[], ["--sum-attr", "NumPart_ThisFile"]])
def test_counts_are_summed_and_one_file_is_declared(run, options):
    write_pieces(run)
    with run.concat(*options) as out:
        assert counts(out) == [[3, 6], [1]]
        same(out["PartType1/ParticleIDs"], range(10, 16))
    run.quiet()


def test_a_missing_piece_is_reported_until_it_is_appended(alone):
    write_pieces(alone)
    alone.concat(inputs=alone.inputs[:2]).close()
    alone.warned("NumPart_Total", "2 of the 3", "PartType0")
    alone.out.unlink()
    with alone.concat_then_append(first=2) as out:
        assert counts(out) == [[3, 6], [1]]
    alone.quiet()


def test_one_piece_stays_a_piece_until_others_are_appended(alone):
    write_pieces(alone, is_swift=True)
    with alone.concat(inputs=["in1.h5"]) as out:
        assert counts(out) == [[0, 3], [3]] and out["Header"].attrs["ThisFile"] == [1]
        same(out["Cells/Files/PartType1"], [1, 0, 2, 1])
    alone.quiet()
    with alone.concat("--append", inputs=["in0.h5", "in2.h5"]) as out:
        assert counts(out) == [[3, 6], [1]] and "Cells" not in out


def test_stacked_snapshots_are_no_pieces(alone):
    for time in 0.5, 0.75:
        write_pieces(alone, [0], Time=time)
    with alone.concat("--stack", "PartType*") as out:
        assert counts(out) == [[2, 1], [3]]
        same(out["PartType0/ParticleIDs"], [[0, 1]] * 2)


def test_the_high_word_counts(alone):
    write_pieces(alone, NumPart_Total_HighWord=np.uint32([0, 1]))
    alone.concat().close()
    alone.warned("NumPart_Total", str(2**32 + 6))


def test_a_piece_too_many(run):
    write_pieces(run, (0, 1, 2, 1))
    run.refused(naming=["NumPart_Total", "9", "--sum-attr NumPart_Total"])


def test_pieces_of_two_snapshots(alone):
    write_pieces(alone, [0])
    write_pieces(alone, [1, 2], Time=0.75)
    alone.refused(naming=["in1.h5", "Time", "0.75", "--format plain"])
    alone.concat("--sum-attr", "NumPart_Total").close()


def test_particles_that_are_left_out_are_not_counted(alone):
    write_pieces(alone)
    with alone.concat("--exclude", "PartType0") as out:
        assert counts(out) == [[0, 6], [1]]
    alone.quiet()


def test_a_catalogue_of_groups(alone):
    for groups in [1, 2], [3]:
        with alone.file({"Group/GroupMass": groups}) as file:
            file.create_group("Header").attrs.update(Ngroups_ThisFile=len(groups), Ngroups_Total=3, NumFiles=2)
    with alone.concat() as out:
        assert dict(out["Header"].attrs) == {"Ngroups_ThisFile": 3, "Ngroups_Total": 3, "NumFiles": 1}
    alone.quiet()


def test_swifts_cells_find_their_particles(run):
    write_pieces(run, (2, 0, 1), is_swift=True)
    with run.concat() as out:
        ids, cells = out["PartType1/ParticleIDs"], out["Cells"]
        places = zip(cells["OffsetsInFile/PartType1"], cells["Counts/PartType1"])
        assert [ids[start:start + count].tolist() for start, count in places] == [[12, 13], [10], [14, 15], [11]]
        same(cells["Files/PartType1"], [0] * 4)
        same(cells["Centres"], np.eye(4))
        assert (out["Header"].attrs["ThisFile"], out["PartType1"].attrs["NumberOfParticles"]) == ([0], [6])
    run.quiet()
    with h5py.File(run.out, "r+") as out:
        out["Cells/OffsetsInFile/PartType1"][0] = 1
    run.verify_refuses(naming=["OffsetsInFile"])


def test_swifts_cells_are_left_out_of_a_part(alone):
    write_pieces(alone, is_swift=True)
    with alone.concat_then_append(first=2) as out:
        assert "Cells" not in out
    assert "/Cells is left out" in alone.done.stderr
