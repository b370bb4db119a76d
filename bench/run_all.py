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
from typing import NamedTuple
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
VERIFIED = "plait --verify"
WIDTH, LABEL_WIDTH, LONGEST_BAR, BAR, GAP = 820, 180, 330, 14, 12


class Headline(NamedTuple):
    """The times are in seconds."""

    label: str
    ours: float
    verified: float | None  # of a join with its check
    peer: str
    theirs: float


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


def headlines(work: Path) -> list[Headline]:
    """Those that have been measured."""
    rows = []
    for label, part, case, peers in HEADLINES:
        seconds = saved_times(work, part).get(case, {})
        times = [(seconds[peer], name) for peer, name in peers.items() if peer in seconds]
        if times and (part != "concat" or VERIFIED in seconds):
            rows.append(Headline(label, seconds["plait"], seconds.get(VERIFIED), min(times)[1], min(times)[0]))
        else:
            print(f"The chart lacks the case '{case}' of the part {part}")
    return rows


def add(parent: Element, tag: str, text: str = "", **attributes: object) -> None:
    SubElement(parent, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()}).text = text


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def bars_of(row: Headline) -> list[tuple[str, float, str]]:
    """The text, seconds and colour of each."""

    def ours(name: str, seconds: float, colour: str) -> tuple[str, float, str]:
        return f"{name} {duration(seconds)} ({row.theirs / seconds:.1f}× the speed)", seconds, colour

    verified = [ours("plait, join and verify", row.verified, "#0a3069")] if row.verified else []
    return [
        ours("plait", row.ours, "#1f6feb"),
        *verified,
        (f"{row.peer} {duration(row.theirs)}", row.theirs, "#adb5bd"),
    ]


def draw(rows: list[Headline], path: Path) -> None:
    height = sum(len(bars_of(row)) * (BAR + 2) + GAP for row in rows) + 44
    frame = {"xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {WIDTH} {height}", "width": str(WIDTH)}
    svg = Element("svg", {**frame, "font-family": "sans-serif", "font-size": "13"})
    add(svg, "rect", width=WIDTH, height=height, fill="white")
    title = f"Time beside the fastest peer, which does not verify, on {os.cpu_count()} cores"
    add(svg, "text", title, x=12, y=22, font_weight="bold")
    y = 40
    for row in rows:
        bars = bars_of(row)
        add(svg, "text", row.label, x=12, y=y + len(bars) * (BAR + 2) // 2 + 3)
        for text, seconds, colour in bars:
            length = round(LONGEST_BAR * seconds / max(bar[1] for bar in bars))
            add(svg, "rect", x=LABEL_WIDTH, y=y, width=length, height=BAR, fill=colour)
            add(svg, "text", text, x=LABEL_WIDTH + length + 6, y=y + BAR - 3, font_size=12)
            y += BAR + 2
        y += GAP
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
    parser.add_argument("--chart", action="store_true", help="run only what the chart shows")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    options = parser.parse_intermixed_args()
    if options.chart:
        options.parts = options.parts or list(dict.fromkeys(part for _, part, _, _ in HEADLINES))
        options.only = [case for _, _, case, _ in HEADLINES]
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
    is_charted = not options.parts or any(part in options.parts for _, part, _, _ in HEADLINES)
    rows = headlines(work) if is_charted and not options.quick and not options.brief else []
    if len(rows) == len(HEADLINES):
        draw(rows, HERE.parent / "docs" / "speed.svg")
        print("\nDrew docs/speed.svg")
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
