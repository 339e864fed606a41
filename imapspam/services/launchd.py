"""A launchd agent, for macOS."""

import plistlib
from pathlib import Path

from imapspam import private
from imapspam.language import Phrase
from imapspam.services.job import Job, attempt, call, did_not_start, started, taken, wait_for_start

PROGRAM = "launchctl"
LABEL = "local.imapspam"


def text(job: Job) -> str:
    agent = {
        "Label": LABEL,
        "ProgramArguments": [job.python, *job.arguments],
        "EnvironmentVariables": job.environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 60,
        "Umask": 0o077,
        "StandardOutPath": str(_log()),
        "StandardErrorPath": str(_log()),
    }
    return plistlib.dumps(agent).decode().rstrip()


def install(job: Job) -> Phrase:
    file = _agent_file()
    if file.exists():
        if _arguments_in(file) != job.arguments:
            raise taken()
        attempt(PROGRAM, "unload", str(file))  # fails if it was not loaded
    private.make_folder(_log().parent)
    private.write_text(file, text(job) + "\n")
    call(PROGRAM, "load", "-w", str(file))
    wait_for_start()
    if not _is_running():
        raise did_not_start(_log())
    return started(_log())


def uninstall(job: Job) -> bool:
    file = _agent_file()
    if not file.exists():
        return False
    unload = call if _is_running() else attempt
    unload(PROGRAM, "unload", str(file))
    file.unlink()
    return True


def _is_running() -> bool:
    return '"PID"' in attempt(PROGRAM, "list", LABEL).stdout


def _arguments_in(file: Path) -> list[str]:
    try:
        return list(plistlib.loads(file.read_bytes())["ProgramArguments"][1:])
    except Exception:  # the parser raises many kinds, and any of them means that it is not ours
        return []


def _agent_file() -> Path:
    return Path.home() / "Library/LaunchAgents" / f"{LABEL}.plist"


def _log() -> Path:
    return Path.home() / "Library/Logs/imapspam.log"
