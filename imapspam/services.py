"""Has the system start the filter: systemd, launchd, Windows' Task Scheduler, or cron."""

import os
import plistlib
import re
import shlex
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from imapspam import private
from imapspam.config import places
from imapspam.errors import ImapspamError, UsageError
from imapspam.language import Phrase

PROGRAM_SECONDS = 120
START_SECONDS = 3  # a service that cannot start has given up by then


class Job(NamedTuple):
    python: str
    arguments: list[str]  # these tell one config and account from another
    environment: dict[str, str]

    @property
    def command(self) -> list[str]:
        """A service may start in the home folder, whose files -P keeps from being imported."""
        return [self.python, "-P", *self.arguments]


class Manager(ABC):
    program: str

    @abstractmethod
    def text(self, job: Job) -> str:
        """Returns the unit, agent, line or script that describes the job."""

    @abstractmethod
    def install(self, job: Job) -> Phrase:
        """Installs the job, checks that it started, and returns what to tell the user."""

    @abstractmethod
    def uninstall(self, job: Job) -> bool:
        """Returns whether there was anything to remove."""

    def other_jobs(self) -> list[str]:
        """Returns the jobs that start the filter too, but which we did not write."""
        return []


class Systemd(Manager):
    """A user unit."""

    program = "systemctl"
    unit = "imapspam.service"

    def text(self, job: Job) -> str:
        command = job.command
        if re.search(r"""['"$\\*?\[]""", job.python):
            # systemd allows these in an argument, but not in the name of the program.
            command = ["/bin/sh", "-c", 'exec "$@"', "sh", *command]
        return "\n".join(
            [
                "[Unit]",
                "Description=imapspam spam filter",
                "",
                "[Service]",
                f"ExecStart={self._quoted(command)}",
                *(f"Environment={name}={value}" for name, value in job.environment.items()),
                "Restart=on-failure",
                "RestartSec=60",
                "RestartPreventExitStatus=2",
                "",
                "[Install]",
                "WantedBy=default.target",
            ]
        )

    def install(self, job: Job) -> Phrase:
        file = self._unit_file()
        if file.exists() and os.fsencode(self._quoted(job.arguments)) not in file.read_bytes():
            raise _taken()
        self._systemctl("daemon-reload")  # with no user manager, fails before anything is written
        private.write_bytes(file, os.fsencode(self.text(job) + "\n"))
        self._systemctl("daemon-reload")
        self._systemctl("enable", str(file))
        self._systemctl("restart", self.unit)
        started = _await_start(self._is_running, "`journalctl --user -u imapspam`")
        return Phrase(
            "{started}\nTo keep it running while you are logged out, run `loginctl enable-linger`",
            started=started,
        )

    def uninstall(self, job: Job) -> bool:
        if not self._unit_file().exists():
            return False
        self._systemctl("disable", "--now", self.unit)
        self._unit_file().unlink(missing_ok=True)
        self._systemctl("daemon-reload")
        return True

    def _is_running(self) -> bool:
        return not _call(self.program, "--user", "is-active", self.unit, check=False).returncode

    def _systemctl(self, *arguments: str) -> None:
        _call(self.program, "--user", *arguments)

    def _unit_file(self) -> Path:
        folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(folder, "systemd", "user", self.unit)

    def _quoted(self, words: list[str]) -> str:
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
        return " ".join(
            word
            if re.fullmatch(r"[\w@+=:,./-]+", word, re.ASCII)
            else f'"{word.translate(escapes)}"'
            for word in words
        )


class Launchd(Manager):
    """An agent, for macOS."""

    program = "launchctl"
    label = "local.imapspam"

    def text(self, job: Job) -> str:
        agent = {
            "Label": self.label,
            "ProgramArguments": job.command,
            "EnvironmentVariables": job.environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 60,
            "Umask": 0o077,
            "StandardOutPath": str(self._log()),
            "StandardErrorPath": str(self._log()),
        }
        return plistlib.dumps(agent).decode().rstrip()

    def install(self, job: Job) -> Phrase:
        file = self._agent_file()
        if file.exists():
            if self._command_in(file)[-len(job.arguments) :] != job.arguments:
                raise _taken()
            _call(self.program, "unload", str(file), check=False)  # fails if it was not loaded
        private.make_folder(self._log().parent)
        private.write_text(file, self.text(job) + "\n")
        _call(self.program, "load", "-w", str(file))
        return _await_start(self._is_running, self._log())

    def uninstall(self, job: Job) -> bool:
        file = self._agent_file()
        if not file.exists():
            return False
        _call(self.program, "unload", str(file), check=self._is_running())
        file.unlink()
        return True

    def _is_running(self) -> bool:
        return '"PID"' in _call(self.program, "list", self.label, check=False).stdout

    def _command_in(self, file: Path) -> list[str]:
        try:
            return list(plistlib.loads(file.read_bytes())["ProgramArguments"])
        except Exception:  # the parser raises many kinds, and any of them means that it is not ours
            return []

    def _agent_file(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{self.label}.plist"

    def _log(self) -> Path:
        return Path.home() / "Library/Logs/imapspam.log"


class Windows(Manager):
    """A scheduled task."""

    program = "powershell"
    task = "(Get-ScheduledTask | Where-Object TaskName -eq imapspam)"

    def text(self, job: Job) -> str:
        # pythonw opens no console window.
        program = re.sub(r"(?i)python\.exe$", "pythonw.exe", job.python)
        return "\n".join(
            [
                f"$action = New-ScheduledTaskAction -Execute {self._literal(program)}"
                f" -Argument {self._quoted(job.command[1:])}",
                "$logon = New-ScheduledTaskTrigger -AtLogOn -User $env:USERNAME",
                # The settings for restarting cover only a task that could not be launched, so
                # it is this trigger that starts the filter again after it has exited.
                "$again = New-ScheduledTaskTrigger -Once -At (Get-Date)"
                " -RepetitionInterval (New-TimeSpan -Minutes 5)",
                "$settings = New-ScheduledTaskSettingsSet -ExecutionTimeLimit 0"
                " -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries"
                " -MultipleInstances IgnoreNew",
                "Register-ScheduledTask imapspam -Action $action -Trigger $logon,$again"
                " -Settings $settings -Force",
                "Start-ScheduledTask imapspam",
            ]
        )

    def install(self, job: Job) -> Phrase:
        is_ours = f"{self.task}.Actions[0].Arguments.EndsWith({self._quoted(job.arguments)})"
        if self._run(f"{self.task} -and -not {is_ours}") == "True":
            raise _taken()
        self._run(f"{self.task} | Stop-ScheduledTask\n{self.text(job)}")
        return _await_start(lambda: self._state() == "Running", places.default_log())

    def uninstall(self, job: Job) -> bool:
        if not self._state():
            return False
        self._run("Stop-ScheduledTask imapspam\nUnregister-ScheduledTask imapspam -Confirm:$false")
        return True

    def _state(self) -> str:
        return self._run(f"{self.task}.State")

    def _run(self, script: str) -> str:
        one_line = "; ".join(["$ErrorActionPreference = 'Stop'", *script.split("\n")])
        done = _call(self.program, "-NoProfile", "-NonInteractive", "-Command", one_line)
        return done.stdout.strip()

    def _quoted(self, words: list[str]) -> str:
        return self._literal(subprocess.list2cmdline(words))

    def _literal(self, value: str) -> str:
        """PowerShell takes curly single quotes for quotes too."""
        doubled = re.sub("['‘’‚‛]", r"\g<0>\g<0>", value)
        return f"'{doubled}'"


class Cron(Manager):
    """A line in the user's crontab."""

    program = "crontab"

    def text(self, job: Job) -> str:
        variables = [f"{name}={value}" for name, value in job.environment.items()]
        return f"*/5 * * * * {self._escaped([*variables, *job.command, '--once'])}"

    def install(self, job: Job) -> Phrase:
        """Tries a pass first, because cron would start the job only minutes from now."""
        if theirs := self.other_jobs():
            raise UsageError(
                Phrase(
                    "your crontab already runs imapspam, in a line that it did not write: {line}; "
                    "keep that instead, or remove it with `crontab -e`",
                    line=theirs[0],
                )
            )
        others = [line for line in self._lines() if not self._runs(line, job)]
        trial = run_as_cron([*job.command, "--once"], job.environment)
        if trial.returncode:
            raise ImapspamError(
                Phrase(
                    "a trial pass in cron's environment failed, so nothing was installed: {cause}",
                    cause=trial.stderr.strip().removeprefix("imapspam: ")
                    or Phrase("run `imapspam doctor`"),
                )
            )
        self._write([*others, self.text(job)])
        if self.text(job) not in self._lines():
            raise ImapspamError(Phrase("crontab did not keep the line; add it with `crontab -e`"))
        return Phrase("A trial pass worked, and your crontab now asks for one every five minutes.")

    def uninstall(self, job: Job) -> bool:
        lines = self._lines()
        others = [line for line in lines if not self._runs(line, job)]
        if others != lines:
            self._write(others)
        return others != lines

    def other_jobs(self) -> list[str]:
        runs_us = r"\s*[\d*@].*\bimapspam['\"]?\s([^|&;]*\s)?run\b"
        as_we_write_it = r" -m imapspam --config '?/.* run --once"
        lines = [line.strip() for line in self._lines() if re.match(runs_us, line)]
        return [line for line in lines if not re.search(as_we_write_it, line)]

    def _lines(self) -> list[str]:
        done = _call(self.program, "-l", check=False)
        # Taking any other failure for an empty crontab would wipe the user's jobs.
        if done.returncode and not re.search("no crontab|No such file", done.stderr + done.stdout):
            raise _failure(done)
        if done.returncode or not done.stdout:
            return []
        return done.stdout.removesuffix("\n").split("\n")

    def _write(self, lines: list[str]) -> None:
        _call(self.program, "-", stdin="".join(f"{line}\n" for line in lines))

    def _runs(self, line: str, job: Job) -> bool:
        """Any Python counts, so that installing again after an upgrade replaces the line."""
        is_comment = line.lstrip().startswith("#")
        return not is_comment and f" {self._escaped(job.arguments)} --once" in line

    def _escaped(self, words: list[str]) -> str:
        return shlex.join(words).replace("%", "\\%")  # cron ends the command at a bare %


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


def _call(*command: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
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
    result = subprocess.CompletedProcess(command, done.returncode, out, err)
    if check and done.returncode:
        raise _failure(result)
    return result


def _failure(done: subprocess.CompletedProcess[str]) -> ImapspamError:
    return ImapspamError(
        Phrase(
            "{program} failed ({cause}); fix that, or choose another kind of service",
            program=done.args[0],
            cause=" ".join((done.stderr or done.stdout).split()) or done.returncode,
        )
    )


def _await_start(is_running: Callable[[], bool], log: object) -> Phrase:
    time.sleep(START_SECONDS)
    if not is_running():
        raise ImapspamError(
            Phrase(
                "the service is installed but did not start; run `imapspam doctor`, and see {log}",
                log=log,
            )
        )
    return Phrase("The service is installed and has started. For its log, see {log}", log=log)


def _taken() -> UsageError:
    """Replacing the service would end that other filtering without a word."""
    return UsageError(
        Phrase(
            "the service is installed for another config or account; run `imapspam service "
            "--uninstall` first. Without --account, one service covers every account of a config"
        )
    )
