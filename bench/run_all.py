#!/usr/bin/python3
"""Runs the benchmarks, and draws the README's chart from the results in the work folder."""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import sys
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from harness import MOST_SLOWDOWN, MPI_SETTINGS, Bench, add_options

HERE = Path(__file__).resolve().parent
PARTS = sorted(path.parent.name for path in HERE.glob("*/run.py"))
# What the chart shows: a label, the part and case, and the peers to take the fastest of.
HEADLINES = [
    ("Join event tables", "concat", "tables", {"ph5concat": "ph5concat", "h5py": "h5py script"}),
    ("Join 18,000 datasets", "concat", "nova", {"ph5concat": "ph5concat", "h5py": "h5py script"}),
    ("Join particle snapshots", "concat", "snapshot", {"cat": "cat, then sync"}),
    (
        "Read scattered gzip rows",
        "sonata",
        "gzip afferent, 2 ranks",
        {"libsonata's method": "libsonata's method", "parallel HDF5": "parallel HDF5"},
    ),
    (
        "Write 100 gzip columns",
        "writer",
        "compressed write",
        {"hdf5": "parallel HDF5", "hdf5+shuffle": "parallel HDF5"},
    ),
]
WIDTH, LABEL_WIDTH, LONGEST_BAR, BAR, PAIR = 780, 180, 370, 14, 44


def saved_times(work: Path, part: str) -> dict[str, dict[str, float]]:
    """The latest seconds, by case and program."""
    path = work / f"{part}-seconds.json"
    return dict(json.loads(path.read_text())) if path.exists() else {}


def save_times(bench: Bench, part: str) -> None:
    times: dict[str, dict[str, float]] = {}
    for (case, program), figure in bench.medians.items():
        times.setdefault(case, {})[program] = figure.seconds
    text = json.dumps({**saved_times(bench.work, part), **times}, indent=2)
    (bench.work / f"{part}-seconds.json").write_text(text + "\n")


def headline_times(work: Path) -> list[tuple[str, float, str, float]]:
    """Each label with plait's seconds, the fastest peer and its seconds."""
    rows = []
    for label, part, case, peers in HEADLINES:
        seconds = saved_times(work, part).get(case, {})
        times = [(seconds[peer], name) for peer, name in peers.items() if peer in seconds]
        if times:
            rows.append((label, seconds["plait"], min(times)[1], min(times)[0]))
    return rows


def add(parent: Element, tag: str, text: str = "", **attributes: object) -> None:
    SubElement(parent, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()}).text = text


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def draw(rows: list[tuple[str, float, str, float]], path: Path) -> None:
    height = PAIR * len(rows) + 44
    frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {WIDTH} {height}", "width": str(WIDTH)}
    svg = Element("svg", {**frame, "font-family": "sans-serif", "font-size": "13"})
    add(svg, "rect", width=WIDTH, height=height, fill="white")
    add(svg, "text", f"Time beside the fastest peer, on {os.cpu_count()} cores", x=12, y=22, font_weight="bold")
    for index, (label, ours, peer, theirs) in enumerate(rows):
        top = 40 + PAIR * index
        add(svg, "text", label, x=12, y=top + BAR + 5)
        bars = [(f"plait {duration(ours)} ({theirs / ours:.1f}× the speed)", ours, "#1f6feb")]
        bars.append((f"{peer} {duration(theirs)}", theirs, "#adb5bd"))
        for row, (text, seconds, colour) in enumerate(bars):
            y, length = top + row * (BAR + 2), round(LONGEST_BAR * seconds / max(ours, theirs))
            add(svg, "rect", x=LABEL_WIDTH, y=y, width=length, height=BAR, fill=colour)
            add(svg, "text", text, x=LABEL_WIDTH + length + 6, y=y + BAR - 3, font_size=12)
    indent(svg)
    ElementTree(svg).write(path, encoding="utf-8")


def print_slowdowns(by_part: dict[str, dict[str, float]]) -> None:
    print(f"\n== This build's time over the other's (target: at most {MOST_SLOWDOWN})")
    for part, slowdowns in by_part.items():
        print(f"{part}: {statistics.geometric_mean(slowdowns.values()):.2f}, the geometric mean of {len(slowdowns)}")
        for name, ratio in slowdowns.items():
            if ratio > MOST_SLOWDOWN:
                print(f"  {name}: {ratio:.2f}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--chart-only", action="store_true", help="run nothing")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    options = parser.parse_intermixed_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    for build in options.build, options.against:
        if build and not (build / "bin" / "plait").exists():
            parser.error(f"{build} is not a build of plait")
    return options


def main() -> None:
    options = parse_options()
    work = (options.work / "quick" if options.quick else options.work).resolve()
    work.mkdir(parents=True, exist_ok=True)
    os.environ.update({**MPI_SETTINGS, **os.environ})
    failed, slowdowns = [], {}
    for part in [] if options.chart_only else options.parts or PARTS:
        print(f"\n== {part}", flush=True)
        bench = Bench(options, work)
        try:
            runpy.run_path(str(HERE / part / "run.py"))["run"](bench)
        except (subprocess.SubprocessError, SystemExit) as error:
            print(error, file=sys.stderr)
            failed.append(part)
        if not options.brief:
            save_times(bench, part)
        if bench.slowdowns:
            slowdowns[part] = bench.slowdowns
    if slowdowns:
        print_slowdowns(slowdowns)
    rows = headline_times(work)
    if len(rows) == len(HEADLINES) and not options.quick and not options.brief:
        draw(rows, HERE.parent / "docs" / "speed.svg")
        print("\nDrew docs/speed.svg")
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
