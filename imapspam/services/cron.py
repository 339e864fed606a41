"""A line in the user's crontab."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from imapspam.errors import ImapspamError
from imapspam.language import Phrase
from imapspam.services.job import Job, attempt, call, failure

PROGRAM = "crontab"
SCHEDULE = "*/5 * * * *"


def text(job: Job) -> str:
    variables = [f"{name}={value}" for name, value in job.environment.items()]
    return f"{SCHEDULE} {_escaped([*variables, job.python, *job.arguments, '--once'])}"


def install(job: Job) -> Phrase:
    """Tries a pass first, because cron would start the job only minutes from now."""
    others = [line for line in _lines() if not _runs(line, job)]
    trial = run_as_cron([job.python, *job.arguments, "--once"], job.environment)
    if trial.returncode:
        raise ImapspamError(
            Phrase(
                "a trial pass in cron's environment failed, so nothing was installed: {cause}",
                cause=trial.stderr.strip().removeprefix("imapspam: ")
                or Phrase("run `imapspam doctor`"),
            )
        )
    _write([*others, text(job)])
    if text(job) not in _lines():
        raise ImapspamError(Phrase("crontab did not keep the line; add it with `crontab -e`"))
    return Phrase("A trial pass worked, and your crontab now asks for one every five minutes.")


def uninstall(job: Job) -> bool:
    lines = _lines()
    others = [line for line in lines if not _runs(line, job)]
    if others != lines:
        _write(others)
    return others != lines


def run_as_cron(command: list[str], variables: dict[str, str]) -> subprocess.CompletedProcess[str]:
    """Runs a command without what the user's session provides, such as the keyring."""
    kept = ("HOME", "LOGNAME", "PYTHONPATH", "SYSTEMROOT", "USERPROFILE")
    inherited = {name: os.environ[name] for name in kept if name in os.environ}
    return subprocess.run(
        command,
        env={"PATH": os.defpath, **inherited, **variables},
        cwd=Path.home() if Path.home().is_dir() else None,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _lines() -> list[str]:
    done = attempt(PROGRAM, "-l")
    # Taking any other failure for an empty crontab would wipe the user's jobs.
    if done.returncode and not re.search("no crontab|No such file", done.stderr + done.stdout):
        raise failure(done)
    if done.returncode or not done.stdout:
        return []
    return done.stdout.removesuffix("\n").split("\n")


def _write(lines: list[str]) -> None:
    call(PROGRAM, "-", stdin="".join(f"{line}\n" for line in lines))


def _runs(line: str, job: Job) -> bool:
    """Any Python counts, so that installing again after an upgrade replaces the line."""
    return not line.lstrip().startswith("#") and f" {_escaped(job.arguments)} --once" in line


def _escaped(words: list[str]) -> str:
    return shlex.join(words).replace("%", "\\%")  # cron ends the command at a bare %
