"""Arguments and presentation. Commands import what is heavy only when they run."""

import io
import os
import sys


def main() -> None:
    # We do no linear algebra, and starting its threads costs a tenth of a second of CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    from imapspam.cli.app import invoke

    sys.exit(invoke(sys.argv[1:]))
