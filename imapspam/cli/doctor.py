"""`doctor`: checks each thing that a pass depends on, and names the remedy."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import click

from imapspam.cli.output import paragraph, print_json, say
from imapspam.cli.selection import Selection, json_option
from imapspam.config import Account
from imapspam.credentials import Credential, read_credential
from imapspam.errors import ImapspamError, UsageError
from imapspam.imap.connection import Connection, probe
from imapspam.imap.folders import INBOX, Role, display_name
from imapspam.imap.mailbox import Mailbox
from imapspam.running.backoff import forget_refusal
from imapspam.store.database import open_database
from imapspam.store.readiness import missing_lessons, read_totals

AS_CRON = """
import pathlib, sys
from imapspam import config, credentials
for account in config.load(pathlib.Path(sys.argv[1])).accounts:
    if account.name == sys.argv[2]:
        credentials.read_credential(account)
"""


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "warning", "failed"]
    detail: str


@click.command()
@json_option
@click.pass_obj
def doctor(selection: Selection, as_json: bool) -> None:
    """Check the config, credential, server and database."""
    try:
        accounts = selection.accounts()
    except UsageError as error:
        if as_json:
            print_json([{"account": None, **Finding("config", "failed", str(error))._asdict()}])
        raise
    findings = []
    for account in accounts:
        if not as_json:
            say(account.name)
        for finding in _examine(selection, account):
            findings.append({"account": account.name, **finding._asdict()})
            if not as_json:
                paragraph(
                    f"  {finding.result:8}{finding.check:14}{finding.detail}", indent=" " * 24
                )
    if as_json:
        print_json(findings)
    if failed := [finding["detail"] for finding in findings if finding["result"] == "failed"]:
        raise ImapspamError(failed[0])


def _examine(selection: Selection, account: Account) -> Iterator[Finding]:
    yield Finding("config", "ok", str(selection.path))
    database = selection.config.database(account)
    yield _check_database(database)
    credential = None
    try:
        credential = read_credential(account)
        yield Finding("credential", "ok", "can be read")
        yield from _check_secret_file(account)
        yield _check_as_cron(selection, account)
    except ImapspamError as error:
        yield Finding("credential", "failed", str(error))
    yield from _check_server(account, credential, database)


def _check_database(path: Path) -> Finding:
    from imapspam.store.backup import verify

    try:
        with open_database(path, "read") as database:
            verify(database)
            missing = missing_lessons(read_totals(database))
    except ImapspamError as error:
        return Finding("database", "failed", str(error))
    folder = next(parent for parent in path.parents if parent.exists())
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return Finding("database", "failed", f"{path} is not writable; fix that, or set state_dir")
    if not path.exists():
        return Finding("database", "warning", "nothing is learned yet; run `imapspam run --once`")
    return Finding("database", "warning" if missing else "ok", missing or str(path))


def _check_secret_file(account: Account) -> Iterator[Finding]:
    file = account.oauth.token_file if account.oauth else account.password_file
    if file and os.name == "posix" and Path(file).stat().st_mode & 0o077:
        yield Finding("credential", "warning", f"others can read {file}; run chmod 600 on it")


def _check_as_cron(selection: Selection, account: Account) -> Finding:
    import subprocess

    kept = ("HOME", "LOGNAME", "PYTHONPATH", "SYSTEMROOT", "USERPROFILE")
    environment = {
        "PATH": os.defpath,
        **{key: os.environ[key] for key in kept if key in os.environ},
    }
    done = subprocess.run(
        [sys.executable, "-c", AS_CRON, str(selection.path), account.name],
        env=environment,
        cwd=Path.home() if Path.home().is_dir() else None,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        remedy = "set token_file" if account.oauth else "set password_file"
        return Finding(
            "under cron",
            "warning",
            f"cron could not read the credential; to use cron, {remedy} and run `imapspam login`",
        )
    return Finding("under cron", "ok", "the credential can be read without your session")


def _check_server(
    account: Account, credential: Credential | None, database: Path
) -> Iterator[Finding]:
    check = "TLS"
    try:
        probe(account)
        security = "none, on loopback" if account.security == "none" else "certificate verified"
        yield Finding(check, "ok", f"{account.host}:{account.port}, {security}")
        if not credential:
            return
        check = "sign-in"
        with closing(Connection(account, credential)) as connection:
            yield Finding(check, "ok", account.username)
            yield _check_capabilities(connection.capabilities)
            check = "folders"
            yield _check_folders(Mailbox(connection))
    except ImapspamError as error:
        yield Finding(check, "failed", str(error))
    else:
        _end_back_off(database)


def _end_back_off(path: Path) -> None:
    if path.exists():
        with suppress(ImapspamError), open_database(path) as database:  # already reported
            forget_refusal(database)


def _check_capabilities(offered: set[str]) -> Finding:
    if offered.isdisjoint({"MOVE", "UIDPLUS"}):
        return Finding(
            "capabilities",
            "warning",
            "no MOVE or UIDPLUS, so moved spam stays in the inbox marked deleted; "
            "let your mail client purge it",
        )
    moving = "MOVE" if "MOVE" in offered else "COPY and UID EXPUNGE"
    return Finding(
        "capabilities",
        "ok",
        f"moves by {moving}; {'push by IDLE' if 'IDLE' in offered else 'no IDLE, so it polls'}",
    )


def _check_folders(mailbox: Mailbox) -> Finding:
    roles = mailbox.roles()
    found = {role: name for name, role in reversed(roles.items())}
    mailbox.open(INBOX)
    if Role.JUNK not in found:
        return Finding(
            "folders", "warning", "no Junk folder; the next pass creates one, or set junk_folder"
        )
    mailbox.open(found[Role.JUNK])
    shown = (role for role in (Role.JUNK, Role.TRASH, Role.SENT, Role.DRAFTS) if role in found)
    return Finding(
        "folders", "ok", ", ".join(f"{role}: {display_name(found[role])}" for role in shown)
    )
