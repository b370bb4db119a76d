"""`python -m plait` becomes the `plait` command, so its options, exit codes and signals are that program's."""

import os
import signal
import sys
from pathlib import Path

if __name__ == "__main__":
    program = Path(__file__).with_name("plait")
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"plait: cannot run {program}: {error.strerror}")
