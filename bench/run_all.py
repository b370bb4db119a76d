#!/usr/bin/python3
"""Runs the benchmarks, and draws the README's chart from the results in the work folder."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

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
        "gzip afferent 2 ranks",
        {"libsonata's method": "libsonata's method", "parallel HDF5": "parallel HDF5"},
    ),
    (
        "Write 100 gzip columns",
        "writer",
        "compressed write",
        {"hdf5": "parallel HDF5", "hdf5+shuffle": "parallel HDF5"},
    ),
]
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
}
WIDTH, LABEL_WIDTH, LONGEST_BAR, BAR, PAIR = 780, 180, 370, 14, 44


def headline_times(work: Path) -> list[tuple[str, float, str, float]]:
    """Each label with plait's seconds, the fastest peer and its seconds."""
    rows = []
    for label, part, case, peers in HEADLINES:
        path = work / f"{part}.json"
        for record in json.loads(path.read_text()) if path.exists() else []:
            times = [(record["seconds"][peer], name) for peer, name in peers.items() if peer in record["seconds"]]
            if record["case"] == case and times:
                rows.append((label, record["seconds"]["plait"], min(times)[1], min(times)[0]))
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that all runs; draws no chart")
    parser.add_argument("--chart-only", action="store_true", help="run nothing")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    args = parser.parse_args()
    if not set(args.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    work = args.work / "quick" if args.quick else args.work
    work.mkdir(parents=True, exist_ok=True)
    failed = []
    for part in [] if args.chart_only else args.parts or PARTS:
        print(f"\n== {part}", flush=True)
        words = [sys.executable, "-B", str(HERE / part / "run.py"), f"--build={args.build}", f"--work={work}"]
        if subprocess.run(words + ["--quick"] * args.quick, env={**MPI_SETTINGS, **os.environ}).returncode:
            failed.append(part)
    rows = headline_times(work)
    if len(rows) == len(HEADLINES) and not args.quick:
        draw(rows, HERE.parent / "docs" / "speed.svg")
        print("\nDrew docs/speed.svg")
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
