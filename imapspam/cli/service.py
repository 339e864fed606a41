"""`service`: text that makes the system start the filter."""

import os
import shlex
import sys
from typing import Literal, get_args

import click

from imapspam import config
from imapspam.cli.selection import Selection

Kind = Literal["systemd", "launchd", "cron", "windows"]
NATIVE: dict[str, Kind] = {"linux": "systemd", "darwin": "launchd", "win32": "windows"}
LAUNCHD_LABEL = "local.imapspam"


@click.command()
@click.argument("kind", type=click.Choice(get_args(Kind), case_sensitive=False), required=False)
@click.pass_obj
def service(selection: Selection, kind: Kind | None) -> None:
    """Print a systemd unit, launchd agent, cron line or Windows task."""
    selection.accounts()
    account = ["--account", selection.account_name] if selection.account_name else []
    # Not resolved: the link is what makes it the virtual environment's Python.
    command = [sys.executable, "-m", "imapspam", "--config", str(selection.path), *account, "run"]
    writers = {"systemd": _systemd, "launchd": _launchd, "cron": _cron, "windows": _windows}
    text, instructions = writers[kind or NATIVE.get(sys.platform, "cron")](command)
    print(text)
    print(
        f"\n{instructions}".replace("imapspam service", f"{command_line(selection)} service"),
        file=sys.stderr,
    )


def command_line(selection: Selection) -> str:
    """How the user calls us with this config."""
    is_default = selection.path == config.default_path() or os.environ.get("IMAPSPAM_CONFIG")
    return "imapspam" if is_default else f"imapspam --config {shlex.quote(str(selection.path))}"


def _systemd(command: list[str]) -> tuple[str, str]:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
    line = " ".join(
        f'"{word.translate(escapes)}"' if shlex.quote(word) != word or "%" in word else word
        for word in command
    )
    unit = (
        "[Unit]\nDescription=imapspam spam filter\n\n"
        f"[Service]\nExecStart={line}\nRestart=on-failure\nRestartSec=60\nRestartPreventExitStatus=2\n\n"
        "[Install]\nWantedBy=default.target"
    )
    return unit, (
        "# To install:\n#   mkdir -p ~/.config/systemd/user\n"
        "#   imapspam service systemd > ~/.config/systemd/user/imapspam.service\n"
        "#   systemctl --user enable --now imapspam\n"
        "# On a server, also: loginctl enable-linger"
    )


def _launchd(command: list[str]) -> tuple[str, str]:
    import plistlib

    log = os.path.expanduser("~/Library/Logs/imapspam.log")
    agent = {
        "Label": LAUNCHD_LABEL,
        "ProgramArguments": command,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 60,
        "Umask": 0o077,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    file = f"~/Library/LaunchAgents/{LAUNCHD_LABEL}.plist"
    return plistlib.dumps(agent).decode().rstrip(), (
        f"# To install:\n#   imapspam service launchd > {file}\n#   launchctl load {file}"
    )


def _cron(command: list[str]) -> tuple[str, str]:
    line = shlex.join([*command, "--once"]).replace("%", "\\%")
    return f"*/5 * * * * {line}", "# To install: run `crontab -e` and add that line."


def _windows(command: list[str]) -> tuple[str, str]:
    from subprocess import list2cmdline

    # pythonw opens no console window.
    program, arguments = (
        "'" + text.replace("'", "''") + "'"
        for text in (command[0].replace("python.exe", "pythonw.exe"), list2cmdline(command[1:]))
    )
    script = (
        f"$action = New-ScheduledTaskAction -Execute {program} -Argument {arguments}\n"
        "$trigger = New-ScheduledTaskTrigger -AtLogOn -User $env:USERNAME\n"
        "$settings = New-ScheduledTaskSettingsSet -ExecutionTimeLimit 0 -AllowStartIfOnBatteries"
        " -DontStopIfGoingOnBatteries -RestartCount 999 -RestartInterval (New-TimeSpan "
        "-Minutes 1)\n"
        "Register-ScheduledTask imapspam -Action $action -Trigger $trigger -Settings $settings\n"
        "Start-ScheduledTask imapspam"
    )
    return script, "# To install: paste those lines into PowerShell."
