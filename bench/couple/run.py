"""Times coupling on 1+1 ranks: the MPI transport beside plain MPI, and each ADIOS2 engine beside redev.

The programs check every value themselves. SST runs only inside a network namespace, through tests/couple/isolated.sh.
"""

import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from harness import TIMEOUT_SECONDS, Bench, Built, Figure, Trial, command, output_of, quotient

ISOLATED = Path(__file__).resolve().parents[2] / "tests" / "couple" / "isolated.sh"
SKIPPED = 77
ENGINES = ("bp4", "bp5", "sst")
PATTERNS = ("rendezvous", "mapped")
PLAIT = Built("bench_couple")


def client_times(transport: str, output: str) -> list[Figure]:
    rows = re.findall(r"^client (\w+) +(\w+) .* max (\S+)$", output, re.MULTILINE)
    return [Figure(f"{transport} {pattern}", method, float(seconds)) for pattern, method, seconds in rows]


def size(bench: Bench) -> list[object]:
    return ["--mib", 4 if bench.quick else 64]


def in_one_launch(bench: Bench) -> Trial:
    options = [*size(bench), "--steps", 21]
    words = [*bench.launcher(1), PLAIT, "server", *options, ":", "-n", 1, PLAIT, "client", *options]
    return lambda build: client_times("mpi", output_of(words, build))


def in_two_launches(bench: Bench, program: object, engine: str) -> Trial:
    def trial(build: Path) -> list[Figure]:
        """Empty where no network namespace can be made."""
        with tempfile.TemporaryDirectory(dir=bench.work) as folder:
            options = [*size(bench), "--steps", 3, "--transport", engine, "--folder", folder]
            server, client = (
                shlex.join(command([*bench.launcher(1), program, role, *options], build))
                for role in ("server", "client")
            )
            words = [str(ISOLATED), "sh", "-c", f"{server} & {client} && wait $!"]
            done = subprocess.run(words, check=False, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS)
        if done.returncode != SKIPPED:
            done.check_returncode()
        return client_times(engine, done.stdout)

    return trial


def run(bench: Bench) -> None:
    def wants(transport: str) -> bool:
        return any(bench.wants(f"{transport} {pattern}") for pattern in PATTERNS)

    if wants("mpi"):
        bench.measure([in_one_launch(bench)])
    for engine in filter(wants, ENGINES) if bench.configured("PLAIT_HAS_ADIOS2") == "ON" else ():
        redev = [in_two_launches(bench, bench.redev, engine)] if bench.redev and engine != "bp5" else []
        bench.measure([in_two_launches(bench, PLAIT, engine)], redev)
    for pattern in PATTERNS:
        on_mpi, on_engines = f"mpi {pattern}", [f"{engine} {pattern}" for engine in ENGINES]
        bench.target(f"{on_mpi} over plain MPI", bench.ratio(on_mpi, "plait", "plain"), most=1.1)
        for case in on_engines:
            bench.target(f"{case} over redev", bench.ratio(case, "plait", "redev"), most=1)
        best = min(filter(None, (bench.value(case, "redev") for case in on_engines)), default=None)
        bench.target(f"redev's best engine over {on_mpi}", quotient(best, bench.value(on_mpi, "plait")), least=8)
