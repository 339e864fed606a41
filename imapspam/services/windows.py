"""A task in Windows' Task Scheduler, which starts at logon."""

import re
from subprocess import list2cmdline

from imapspam.config import places
from imapspam.language import Phrase
from imapspam.services.job import Job, call, did_not_start, started, taken, wait_for_start

PROGRAM = "powershell"

_TASK = "(Get-ScheduledTask | Where-Object TaskName -eq imapspam)"


def text(job: Job) -> str:
    program = re.sub(r"(?i)python\.exe$", "pythonw.exe", job.python)  # it opens no console window
    return "\n".join(
        [
            f"$action = New-ScheduledTaskAction -Execute {_quoted(program)}"
            f" -Argument {_arguments(job)}",
            "$trigger = New-ScheduledTaskTrigger -AtLogOn -User $env:USERNAME",
            "$settings = New-ScheduledTaskSettingsSet -ExecutionTimeLimit 0"
            " -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries"
            " -RestartCount 999 -RestartInterval (New-TimeSpan -Minutes 1)",
            "Register-ScheduledTask imapspam -Action $action -Trigger $trigger"
            " -Settings $settings -Force",
            "Start-ScheduledTask imapspam",
        ]
    )


def install(job: Job) -> Phrase:
    if _run(f"{_TASK} -and {_TASK}.Actions[0].Arguments -ne {_arguments(job)}") == "True":
        raise taken()
    _run(f"{_TASK} | Stop-ScheduledTask\n{text(job)}")
    wait_for_start()
    if _state() != "Running":
        raise did_not_start(places.default_log())
    return started(places.default_log())


def uninstall(job: Job) -> bool:
    if not _state():
        return False
    _run("Stop-ScheduledTask imapspam\nUnregister-ScheduledTask imapspam -Confirm:$false")
    return True


def _state() -> str:
    return _run(f"{_TASK}.State")


def _run(script: str) -> str:
    one_line = "; ".join(["$ErrorActionPreference = 'Stop'", *script.split("\n")])
    return call(PROGRAM, "-NoProfile", "-NonInteractive", "-Command", one_line).strip()


def _arguments(job: Job) -> str:
    return _quoted(list2cmdline(job.arguments))


def _quoted(value: str) -> str:
    """PowerShell takes curly single quotes for quotes too."""
    doubled = re.sub("['‘’‚‛]", r"\g<0>\g<0>", value)
    return f"'{doubled}'"
