"""Arguments and presentation. Commands import what is heavy only when they run."""

import gc
import io
import os
import sys


def main() -> None:
    # We do no linear algebra, and starting its threads costs a tenth of a second of CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # reading mail makes many small objects and hardly any cycles
    if sys.stdout is None or sys.stderr is None:  # as under Windows' pythonw
        from imapspam.cli.log import open_log

        log = open_log()
        sys.stdout, sys.stderr = sys.stdout or log, sys.stderr or log
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # cron's bare locale, or a Windows pipe, would otherwise garble Chinese subjects.
            encoding = (
                stream.encoding if stream.isatty() and stream.encoding != "ascii" else "utf-8"
            )
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    from imapspam.cli.app import invoke

    status = invoke(sys.argv[1:])
    gc.freeze()  # spares the interpreter a last walk through all that was loaded
    sys.exit(status)
