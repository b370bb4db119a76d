"""The example and the benchmark, each with both of its programs in one launch."""

import re

import numpy as np
import pytest

from programs import built, run


def total_heat():
    """The example's flame, computed here."""
    heat = np.zeros((34, 34))
    heat[10, 16] = 20
    fuel = 1 + (np.arange(32 * 32).reshape(32, 32) % 5) / 10
    inside = heat[1:-1, 1:-1]
    for _ in range(50):
        burnt = fuel * inside**2 / (1 + inside**2) / 2
        fuel -= burnt
        inside += (heat[:-2, 1:-1] + heat[2:, 1:-1] + heat[1:-1, :-2] + heat[1:-1, 2:] - 4 * inside) / 5 + 2 * burnt
    return heat.sum()


def test_example_matches_the_serial_answer(tmp_path):
    done = run("example_couple", "chemistry", ":", "-n", 2, built("example_couple"), "heat", ranks=3, cwd=tmp_path)
    total, difference = re.search(r"total heat (\S+), difference from the serial run (\S+)", done.stdout).groups()
    assert float(total) == pytest.approx(total_heat(), rel=1e-10)
    assert float(difference) < 1e-9


def test_benchmark_times_both_patterns(tmp_path):
    options = ["--mib", 1, "--steps", 1, "--timeout", 60]
    done = run(
        "bench_couple",
        "client",
        *options,
        ":",
        "-n",
        2,
        built("bench_couple"),
        "server",
        *options,
        ranks=1,
        cwd=tmp_path,
    )
    rows = re.findall(r"^client (\w+) +(\w+) .* min \S+ mean \S+ max \S+$", done.stdout, re.MULTILINE)
    assert rows == [(pattern, method) for pattern in ("rendezvous", "mapped") for method in ("plait", "plain")]


def test_benchmark_says_that_no_peer_came(tmp_path):
    done = run("bench_couple", "client", "--timeout", 0.1, ranks=1, cwd=tmp_path, expect=1)
    assert "the server did not come within 0.1 s" in done.stderr


def test_benchmark_refuses_unequal_sizes(tmp_path):
    client = [built("bench_couple"), "client", "--mib", 2, "--timeout", 60]
    done = run(
        "bench_couple", "server", "--mib", 1, "--timeout", 60, ":", "-n", 1, *client, ranks=1, cwd=tmp_path, expect=1
    )
    assert "the same --mib" in done.stderr
