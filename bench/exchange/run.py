"""Times plait's exchange beside MPI_Alltoallv and, in a build with -DPLAIT_BENCH_ZOLTAN=ON, Zoltan_Comm."""

import argparse
import json
import os
import subprocess
from pathlib import Path
from typing import Any

Case = dict[str, Any]


def measure(build: Path, ranks: int, size: int, repeats: int) -> list[Case]:
    launcher = os.environ.get("PLAIT_MPIEXEC", "mpiexec")
    command = [launcher, "-n", str(ranks), str(build / "bin" / "bench_exchange"), str(size), str(repeats)]
    environment = {"OMPI_MCA_rmaps_base_oversubscribe": "1", **os.environ}
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=600, env=environment)
    return [json.loads(line) for line in output.stdout.splitlines()]


def name_of(case: Case) -> str:
    return f"{case['pattern']}, {case['order']}, {case['item_size']} B"


def report_times(cases: list[Case], use: str) -> list[Case]:
    columns = "".join(f"{name:>15}" for name in [*cases[0][use], "memcpy"])
    print(f"\n{f'2 ranks, plan {use}, ms':32}{columns}   ratio  target")
    for case in cases:
        seconds = case[use]
        ratio = seconds["plait"] / min(time for name, time in seconds.items() if name != "plait")
        target = 0.5 if (case["pattern"], case["order"]) == ("mostly-self", "shuffled") else 1.05
        times = "".join(f"{time * 1000:15.4f}" for time in [*seconds.values(), case["memcpy"]])
        print(f"{name_of(case):32}{times} {ratio:7.2f} {target:7.2f}{'  missed' if ratio > target else ''}")
    return [{"case": f"{name_of(case)}, {use}", "seconds": case[use]} for case in cases]


def report_messages(cases: list[Case]) -> None:
    print(f"\n{'8 ranks, messages from rank 0':32}{'plan':>8}{'exchange':>10}")
    for case in cases:
        print(f"{name_of(case):32}{case['plan_messages']:8}{case['exchange_messages']:10}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--size", type=int, default=8 << 20, help="bytes of items on each rank")
    arguments = parser.parse_args()
    cases = measure(arguments.build, 2, arguments.size, 5 if arguments.quick else 21)
    results = report_times(cases, "reused") + report_times(cases, "once")
    if not arguments.quick:
        report_messages(measure(arguments.build, 8, 256 << 10, 1))
    arguments.work.mkdir(parents=True, exist_ok=True)
    (arguments.work / "exchange.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
