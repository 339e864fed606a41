"""A pass of the daemon, in a process of its own whose memory the system gets back.

The daemon writes an `Assignment` to the child's standard input, and reads an `Outcome` from its
standard output. Both carry the secret, which so stays out of arguments and the environment.

After an upgrade the child is newer than the daemon. So both are JSON, and a field that is added
to either needs a default.
"""

import json
import logging
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from imapspam.config import Account, Config
from imapspam.credentials import Credential
from imapspam.errors import ImapspamError
from imapspam.language import Phrase
from imapspam.running.health import HOUR
from imapspam.running.session import Session

LONGEST_LIFE = HOUR  # a child that is still working then is stuck


class Assignment(Struct):
    config: Config  # the file may be broken by now
    account: Account
    is_first: bool
    credential: Credential | None
    unsaved_health: bytes


class Outcome(Struct):
    ending: Literal["success", "busy", "refusal", "failure"]
    lines: list[str] = []  # for standard output
    complaints: list[str] = []
    credential: Credential | None = None
    unsaved_health: bytes = b""
    left: dict[str, str] = {}  # as in `Report`


class Child:
    """The daemon's side."""

    def __init__(self) -> None:
        # -P keeps the working folder off the path, unless we ourselves were found there.
        isolation = [] if Path(sys.path[0]) == Path(__file__).parents[2] else ["-P"]
        debug = ["--debug"] if logging.getLogger(__name__).isEnabledFor(logging.DEBUG) else []
        self._process = subprocess.Popen(
            [sys.executable, *isolation, "-m", "imapspam", "run", "--as-child", *debug],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def make_pass(self, session: Session, is_first: bool) -> Outcome:
        """Raises ImapspamError if the child ends without saying how the pass did."""
        assignment = Assignment(
            session.config, session.account, is_first, session.credential, session.health.unsaved
        )
        try:
            output, _ = self._process.communicate(_encoded(assignment), timeout=LONGEST_LIFE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            output, _ = self._process.communicate()
        if self._process.returncode:
            raise ImapspamError(
                Phrase(
                    "the process that reads mail ended with status {status}; "
                    "check that nothing kills it, and that the machine has memory to spare",
                    status=self._process.returncode,
                )
            )
        outcome = msgspec.convert(json.loads(output.splitlines()[-1]), Outcome)
        session.credential, session.health.unsaved = outcome.credential, outcome.unsaved_health
        return outcome

    def terminate(self) -> None:
        self._process.terminate()


def work_as_child(make_pass: Callable[[Session, bool], Outcome]) -> None:
    """The child's side."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the daemon
    assignment = msgspec.convert(json.load(sys.stdin), Assignment)
    with Session(assignment.config, assignment.account, under_daemon=True) as session:
        session.credential = assignment.credential
        session.health.unsaved = assignment.unsaved_health
        outcome = make_pass(session, assignment.is_first)
    outcome.credential, outcome.unsaved_health = session.credential, session.health.unsaved
    sys.stdout.buffer.write(b"\n" + _encoded(outcome))  # a library may have printed before it


def _encoded(message: Assignment | Outcome) -> bytes:
    """Unlike msgspec's own JSON, this carries paths that are not valid UTF-8."""
    return json.dumps(msgspec.to_builtins(message)).encode()
