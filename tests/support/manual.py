"""The code blocks of the manual. As a script, writes each C block to FOLDER/PAGE.NUMBER.inc, counting from 1."""

import os
import re
import shlex
import shutil
import sys
import textwrap
from pathlib import Path

from programs import BUILD, MPIEXEC, ROOT, run

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
# The launchers are functions of the shell. That of Slurm is a stand-in, which starts two tasks.
PRELUDE = f"""set -e
mpiexec() {{ command {shlex.join(MPIEXEC)} "$@"; }}
srun() {{ while [[ $1 == --* ]]; do shift; done; mpiexec -n 2 "$@"; }}
SLURM_CPUS_PER_TASK=1
"""
SMALLER = {r"mpiexec -n \d\d+": "mpiexec -n 3", r"graph500 16": "graph500 6"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


def c_blocks():
    return {f"{page}.{number}.inc": code for page in PAGES for number, code in enumerate(blocks(page, "c"), 1)}


class Shell:
    """Runs commands as they are printed, but for their sizes, in a folder that stands for a checkout and a home."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "build").symlink_to(BUILD)

    def __call__(self, script, **how):
        for pattern, replacement in SMALLER.items():
            script = re.sub(pattern, replacement, script)
        settings = {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "HOME": self.folder}
        return run(shutil.which("bash"), "-c", PRELUDE + script, cwd=self.folder, env=settings, **how).stdout

    def block(self, page, number, **how):
        """Runs a page's shell block, counted from 1, and returns what it printed."""
        return self(blocks(page, "sh")[number - 1], **how)

    def recipes(self, page):
        """The commands in a page's tables."""
        return re.findall(r"\| `(plait concat .*)` \|", PAGES[page].read_text())


if __name__ == "__main__":
    for name, code in c_blocks().items():
        (Path(sys.argv[1]) / name).write_text(textwrap.indent(code, "    "))
