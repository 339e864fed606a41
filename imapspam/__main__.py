"""`python -m imapspam`, as services and the daemon's children are started."""

import os
import sys

if __name__ == "__main__":  # worker processes may import this module again
    # -m puts the working folder first on the path, where an email.py would replace Python's own.
    if not sys.flags.safe_path and sys.path[0] != os.path.dirname(os.path.dirname(__file__)):
        del sys.path[0]

    from imapspam.cli import main

    main()
