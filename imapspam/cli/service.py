"""`service`: have the system start the filter."""

import shutil
import sys

import click

from imapspam.cli.output import complain, paragraph, plain, say
from imapspam.cli.selection import Selection
from imapspam.errors import UsageError
from imapspam.language import Phrase, wants_chinese
from imapspam.services import Cron, Job, Launchd, Manager, Systemd, Windows

MANAGERS: dict[str, Manager] = {
    "systemd": Systemd(),
    "launchd": Launchd(),
    "cron": Cron(),
    "windows": Windows(),
}
NATIVE = {"linux": "systemd", "darwin": "launchd", "win32": "windows"}


@click.command()
@click.argument("kind", type=click.Choice(list(MANAGERS), case_sensitive=False), required=False)
@click.option("--install", is_flag=True, help="Install it, and check that it started.")
@click.option("--uninstall", is_flag=True, help="Stop and remove it. What was learned stays.")
@click.pass_obj
def service(selection: Selection, kind: str | None, install: bool, uninstall: bool) -> None:
    """Print, install or remove a systemd unit, launchd agent, cron line or Windows task."""
    if install and uninstall:
        raise UsageError(Phrase("give either --install or --uninstall"))
    job = _job(selection)
    kinds = [kind] if kind else [NATIVE.get(sys.platform, "cron"), "cron"]
    if uninstall:
        _uninstall(job, _available(kinds))
        return
    accounts = selection.accounts()
    if not install:
        print(MANAGERS[kinds[0]].text(job))
        command = f"{selection.command_line()} service {kinds[0]} --install"
        advice = plain(Phrase("To install it, run `{command}`", command=command))
        print(f"\n# {advice}", file=sys.stderr)
        return
    for variable in filter(None, (account.password_env for account in accounts)):
        complain(
            Phrase(
                "a service does not see your shell's variables; set {name} for it too",
                name=variable,
            )
        )
    paragraph(MANAGERS[_available(kinds)[0]].install(job))
    command = f"{selection.command_line()} status"
    paragraph(Phrase("`{command}` shows whether it is filtering.", command=command))


def _job(selection: Selection) -> Job:
    account = ["--account", selection.account_name] if selection.account_name else []
    arguments = ["-m", "imapspam", "--config", str(selection.path), *account, "run"]
    if any("\n" in word for word in (sys.executable, *arguments)):
        raise UsageError(Phrase("a service cannot use a path with a line break; rename it"))
    # A service has no locale of its own, and its notices should be in the user's language.
    environment = {"LANGUAGE": "zh_CN"} if wants_chinese() else {}
    # The path is not resolved: the link is what makes it the virtual environment's Python.
    return Job(sys.executable, arguments, environment)


def _available(kinds: list[str]) -> list[str]:
    if found := [kind for kind in kinds if shutil.which(MANAGERS[kind].program)]:
        return found
    raise UsageError(
        Phrase(
            "this machine has no {program}; name another kind of service: {kinds}",
            program=MANAGERS[kinds[0]].program,
            kinds=", ".join(kind for kind in MANAGERS if kind not in kinds),
        )
    )


def _uninstall(job: Job, kinds: list[str]) -> None:
    removed = [kind for kind in kinds if MANAGERS[kind].uninstall(job)]
    if removed:
        say(Phrase("Removed the service ({kinds}).", kinds=", ".join(removed)))
    else:
        say(Phrase("Found no service for this config and account, so nothing was removed."))
    for line in (line for kind in kinds for line in MANAGERS[kind].other_jobs()):
        say(
            Phrase(
                "This line in your crontab still runs imapspam, which did not write it. "
                "Remove it with `crontab -e`: {line}",
                line=line,
            )
        )
