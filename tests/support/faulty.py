"""Settings that make a program run with one of the faults that faults.h describes."""

import os

from programs import BUILD, run


def fault(kind, at, action="fail", rank=0):
    """The `env` under which call number `at` of `kind`, counted from 1, goes wrong on `rank`."""
    return {
        "LD_PRELOAD": BUILD / "lib" / "libplait_faults.so",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "PLAIT_FAULT_KIND": kind,
        "PLAIT_FAULT_AT": at,
        "PLAIT_FAULT_ACTION": action,
        "PLAIT_FAULT_RANK": rank,
    }


def count_calls(report, kind, program, *args, rank=0, env=None, **how):
    """Runs the program with no fault and returns how many calls of `kind` it made. `report` is a scratch path."""
    run(program, *args, env={**(env or {}), **fault(kind, 0, rank=rank), "PLAIT_FAULT_REPORT": report}, **how)
    count = int(report.read_text())
    report.unlink()
    return count
