"""Times coupling on 1+1 ranks: the MPI transport beside plain MPI, and each ADIOS2 engine beside redev.

The programs check every value themselves. SST runs only inside a network namespace, through tests/couple/isolated.sh.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

ISOLATED = Path(__file__).resolve().parents[2] / "tests" / "couple" / "isolated.sh"
SKIPPED = 77
ENGINES = ("bp4", "bp5", "sst")
PATTERNS = ("rendezvous", "mapped")
Times = dict[tuple[str, str], float]


def cached(build: Path, name: str) -> str:
    found = re.search(rf"^{name}:\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


def client_times(output: str) -> Times:
    rows = re.findall(r"^client (\w+) +(\w+) .* max (\S+)$", output, re.MULTILINE)
    return {(pattern, method): float(seconds) for pattern, method, seconds in rows}


def in_one_launch(launcher: list[str], program: Path, options: list[str]) -> Times:
    words = [*launcher, str(program), "server", *options, ":", "-n", "1", str(program), "client", *options]
    return client_times(subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout)


def in_two_launches(launcher: list[str], program: Path, options: list[str], folder: Path) -> Times:
    """Empty where no network namespace can be made."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    server, client = (
        shlex.join([*launcher, str(program), role, *options, "--folder", str(folder)]) for role in ("server", "client")
    )
    words = [str(ISOLATED), "sh", "-c", f"{server} & {client} && wait $!"]
    done = subprocess.run(words, check=False, stdout=subprocess.PIPE, text=True, timeout=600)
    shutil.rmtree(folder)
    if done.returncode != SKIPPED:
        done.check_returncode()
    return client_times(done.stdout)


def best_of(runs: list[Times]) -> Times:
    """Times through files vary with the state of the page cache, which only ever adds to them."""
    return {key: min(times[key] for times in runs if key in times) for run in runs for key in run}


def print_table(cases: dict[str, dict[str, float]]) -> None:
    targets = {"plain": 1.1, "redev": 1.0, "redev, best engine": 1 / 8}
    print(f"{'case':18} {'plait s':>9}  {'peer':18} {'peer s':>9} {'ratio':>6} {'target':>7}")
    for case, seconds in cases.items():
        start = f"{case:18} {seconds['plait']:9.4f}"
        peers = [peer for peer in targets if peer in seconds]
        for peer in peers:
            ratio = seconds["plait"] / seconds[peer]
            verdict = "met" if ratio <= targets[peer] else "MISSED"
            print(f"{start}  {peer:18} {seconds[peer]:9.4f} {ratio:6.3f} {targets[peer]:7.3f} {verdict}")
        if not peers:
            print(start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="4 MiB a rank in place of 64")
    parser.add_argument(
        "--redev", type=Path, help="a program on redev's library with bench_couple's options and output"
    )
    parser.add_argument("--engines", nargs="*", choices=ENGINES, default=ENGINES, help="ADIOS2 engines to time")
    arguments = parser.parse_args()
    program = arguments.build.resolve() / "bin" / "bench_couple"
    launcher = [
        *shlex.split(os.environ.get("PLAIT_MPIEXEC") or cached(arguments.build, "MPIEXEC_EXECUTABLE")),
        "-n",
        "1",
    ]
    size = ["--mib", "4" if arguments.quick else "64"]

    runs = {"mpi": in_one_launch(launcher, program, [*size, "--steps", "21"])}
    for engine in arguments.engines if cached(arguments.build, "PLAIT_HAS_ADIOS2") == "ON" else ():
        options = [*size, "--steps", "3", "--transport", engine]
        rivals = [program, arguments.redev.resolve()] if arguments.redev and engine != "bp5" else [program]
        turns = rivals * (1 if arguments.quick else 3)
        runs[engine] = best_of([in_two_launches(launcher, one, options, arguments.work / "streams") for one in turns])

    cases: dict[str, dict[str, float]] = {}
    for transport, times in runs.items():
        for (pattern, method), seconds in times.items():
            cases.setdefault(f"{transport} {pattern}", {})[method] = seconds
    for pattern in PATTERNS:
        if redev := [times[pattern, "redev"] for times in runs.values() if (pattern, "redev") in times]:
            cases[f"mpi {pattern}"]["redev, best engine"] = min(redev)
    print_table(cases)
    arguments.work.mkdir(parents=True, exist_ok=True)
    results = [{"case": case, "seconds": seconds} for case, seconds in cases.items()]
    (arguments.work / "couple.json").write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
