"""What every service manager is given, and how its programs are run."""

import os
import subprocess
import time
from typing import NamedTuple, Protocol

from imapspam.errors import ImapspamError, UsageError
from imapspam.language import Phrase

PROGRAM_SECONDS = 120
# A service that cannot start has given up by then.
START_SECONDS = 3


class Job(NamedTuple):
    python: str
    arguments: list[str]
    environment: dict[str, str]


class Manager(Protocol):
    PROGRAM: str

    def text(self, job: Job) -> str:
        """Returns the unit, agent, line or script that describes the job."""

    def install(self, job: Job) -> Phrase:
        """Installs the job, checks that it started, and returns what to tell the user."""

    def uninstall(self, job: Job) -> bool:
        """Returns whether there was anything to remove."""


def attempt(*command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Runs a manager's program in English. Bytes that we read are written back as they were."""
    try:
        done = subprocess.run(
            command,
            input=stdin.encode(errors="surrogateescape"),
            capture_output=True,
            timeout=PROGRAM_SECONDS,
            env={**os.environ, "LC_ALL": "C"},
        )
    except subprocess.TimeoutExpired:
        raise ImapspamError(Phrase("{program} does not answer", program=command[0])) from None
    out, err = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
    return subprocess.CompletedProcess(command, done.returncode, out, err)


def call(*command: str, stdin: str = "") -> str:
    """Returns what a program prints, and raises if it fails."""
    done = attempt(*command, stdin=stdin)
    if done.returncode:
        raise failure(done)
    return done.stdout


def failure(done: subprocess.CompletedProcess[str]) -> ImapspamError:
    return ImapspamError(
        Phrase(
            "{program} failed ({cause}); fix that, or choose another kind of service",
            program=done.args[0],
            cause=" ".join((done.stderr or done.stdout).split()) or done.returncode,
        )
    )


def wait_for_start() -> None:
    time.sleep(START_SECONDS)


def did_not_start(log: object) -> ImapspamError:
    return ImapspamError(
        Phrase(
            "the service is installed but did not start; run `imapspam doctor`, and see {log}",
            log=log,
        )
    )


def started(log: object) -> Phrase:
    return Phrase("The service is installed and has started. For its log, see {log}", log=log)


def taken() -> UsageError:
    """Replacing the service would end that other filtering without a word."""
    return UsageError(
        Phrase(
            "the service is installed for another config or account; run `imapspam service "
            "--uninstall` first. Without --account, one service covers every account of a config"
        )
    )
