"""A systemd user unit."""

import os
import re
from pathlib import Path

from imapspam import private
from imapspam.language import Phrase
from imapspam.services.job import Job, attempt, call, did_not_start, started, taken, wait_for_start

PROGRAM = "systemctl"
UNIT = "imapspam.service"
LOG = "`journalctl --user -u imapspam`"

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})


def text(job: Job) -> str:
    command = [job.python, *job.arguments]
    if re.search(r"""['"$\\*?\[]""", job.python):
        # systemd allows these in an argument, but not in the name of the program.
        command = ["/bin/sh", "-c", 'exec "$@"', "sh", *command]
    return "\n".join(
        [
            "[Unit]",
            "Description=imapspam spam filter",
            "",
            "[Service]",
            f"ExecStart={_quoted(command)}",
            *(f"Environment={name}={value}" for name, value in job.environment.items()),
            "Restart=on-failure",
            "RestartSec=60",
            "RestartPreventExitStatus=2",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
    )


def install(job: Job) -> Phrase:
    file = _unit_file()
    if file.exists() and os.fsencode(_quoted(job.arguments)) not in file.read_bytes():
        raise taken()
    _systemctl("daemon-reload")  # fails before anything is written if there is no user manager
    private.write_bytes(file, os.fsencode(text(job) + "\n"))
    _systemctl("daemon-reload")
    _systemctl("enable", str(file))
    _systemctl("restart", UNIT)
    wait_for_start()
    if attempt(PROGRAM, "--user", "is-active", UNIT).returncode:
        raise did_not_start(LOG)
    return Phrase(
        "{started}\nTo keep it running while you are logged out, run `loginctl enable-linger`",
        started=started(LOG),
    )


def uninstall(job: Job) -> bool:
    if not _unit_file().exists():
        return False
    _systemctl("disable", "--now", UNIT)
    _unit_file().unlink(missing_ok=True)
    _systemctl("daemon-reload")
    return True


def _systemctl(*arguments: str) -> None:
    call(PROGRAM, "--user", *arguments)


def _unit_file() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(folder, "systemd", "user", UNIT)


def _quoted(words: list[str]) -> str:
    return " ".join(
        word if re.fullmatch(r"[\w@+=:,./-]+", word, re.ASCII) else f'"{word.translate(_ESCAPES)}"'
        for word in words
    )
