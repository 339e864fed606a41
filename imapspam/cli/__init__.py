"""Arguments and presentation. Commands import what is heavy only when they run."""

import gc
import os
import sys


def main() -> None:
    # We do no linear algebra, and starting its threads costs a tenth of a second of CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # reading mail makes many small objects and hardly any cycles
    from imapspam.cli.app import invoke
    from imapspam.cli.logs import prepare_streams

    prepare_streams()
    status = invoke(sys.argv[1:])
    gc.freeze()  # spares the interpreter a last walk through all that was loaded
    sys.exit(status)
