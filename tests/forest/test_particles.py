"""The particle example, judged by h5py and by the same steps in numpy on one whole grid."""

import h5py
import numpy as np

from programs import run

SIDE, PARTICLES, TIME_STEP = 16, 1000, 0.25


def model(steps):
    number = np.arange(PARTICLES)
    position = np.outer(number + 0.5, np.sqrt([2, 3])) % SIDE
    velocity, potential = np.outer(number % 2 * 2.0 - 1, [1, 0]), np.zeros((SIDE, SIDE))
    for _ in range(steps):
        cell, charge = position.astype(int), np.zeros((SIDE, SIDE))
        corners = [
            (tuple((cell + corner).T % SIDE), np.where(corner, position - cell, 1 - (position - cell)), 1 - 2 * corner)
            for corner in map(np.array, np.ndindex(2, 2))
        ]
        for index, weights, _ in corners:
            np.add.at(charge, index, weights.prod(1) * SIDE**2 / PARTICLES)
        potential = (sum(np.roll(potential, by, axis) for by in (1, -1) for axis in (0, 1)) + charge - 1) / 4
        field = sum(potential[index][:, None] * weights[:, ::-1] * signs for index, weights, signs in corners)
        velocity = velocity + field * TIME_STEP
        position = (position + velocity * TIME_STEP) % SIDE
    return {"charge": charge, "potential": potential, "particles": np.hstack([position, velocity])}


def in_order(state):
    particles = state["particles"][:]
    return state["charge"][:], state["potential"][:], particles[particles[:, 0].argsort()]


def test_a_restart_on_other_ranks_ends_as_an_unbroken_run(tmp_path):
    run("example_particles", 10, "first.h5", ranks=3, cwd=tmp_path)
    run("example_particles", 10, "second.h5", "first.h5", ranks=2, cwd=tmp_path)
    run("example_particles", 20, "unbroken.h5", ranks=1, cwd=tmp_path)
    with h5py.File(tmp_path / "second.h5") as restarted, h5py.File(tmp_path / "unbroken.h5") as unbroken:
        for got, *expected in zip(in_order(restarted), in_order(unbroken), in_order(model(20))):
            assert got.std() > 0.01
            np.testing.assert_allclose([got, got], expected, rtol=0, atol=1e-10)
        assert (np.diff(restarted["particles"][:, 0] // (SIDE / 2)) >= 0).all()
