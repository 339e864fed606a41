"""`doctor`: checks each thing that a pass depends on, and names the remedy."""

import os
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import click

from imapspam.cli.output import paragraph, print_json, say
from imapspam.cli.selection import Selection, json_option
from imapspam.config import Account
from imapspam.credentials import Credential, read_credential
from imapspam.display import padded
from imapspam.errors import ImapspamError, UsageError
from imapspam.imap.connection import Connection, probe
from imapspam.imap.folders import INBOX, Role, display_name, find_folder, missing_watched
from imapspam.imap.mailbox import Mailbox
from imapspam.language import Phrase, translated
from imapspam.running.session import forget_refusal
from imapspam.services import run_as_cron
from imapspam.store.database import open_database
from imapspam.store.readiness import missing_lessons, read_totals

OK, WARNING, FAILED = Phrase("ok"), Phrase("warning"), Phrase("failed")
CONFIG, DATABASE, CREDENTIAL = Phrase("config"), Phrase("database"), Phrase("credential")
UNDER_CRON, TLS, SIGN_IN = Phrase("under cron"), Phrase("TLS"), Phrase("sign-in")
CAPABILITIES, FOLDERS = Phrase("capabilities"), Phrase("folders")
RESULT_WIDTH, CHECK_WIDTH = 8, 14

ROLE_NAMES = {
    Role.INBOX: Phrase("inbox"),
    Role.JUNK: Phrase("junk"),
    Role.TRASH: Phrase("trash"),
    Role.SENT: Phrase("sent"),
    Role.DRAFTS: Phrase("drafts"),
    Role.ARCHIVE: Phrase("archive"),
    Role.ALL: Phrase("all"),
}
_IF_MISSING = {
    Role.JUNK: Phrase("no Junk folder was found; the next pass creates one, or set junk_folder"),
    Role.TRASH: Phrase(
        "no Trash folder was found, so deleting spam is harder to tell from rescuing it; "
        "set trash_folder"
    ),
    Role.SENT: Phrase(
        "no Sent folder was found, so people that you write to are not protected; set sent_folder"
    ),
}

AS_CRON = """
import pathlib, sys
from imapspam import config, credentials
settings = config.load(pathlib.Path(sys.argv[1]))
print(ascii(settings.state_dir), flush=True)
for account in settings.accounts:
    if account.name == sys.argv[2]:
        credentials.read_credential(account)
"""


class Finding(NamedTuple):
    check: str
    result: str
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
            print_json([{"account": None, **Finding(CONFIG, FAILED, error.message)._asdict()}])
        raise
    findings = []
    for account in accounts:
        if not as_json:
            say(account.name)
        for finding in _examine(selection, account):
            findings.append({"account": account.name, **finding._asdict()})
            if not as_json:
                _show(finding)
    if as_json:
        print_json(findings)
    if failed := [finding["detail"] for finding in findings if finding["result"] == FAILED]:
        raise ImapspamError(failed[0])


def missing_folders(found: Collection[Role]) -> list[Phrase]:
    return [warning for role, warning in _IF_MISSING.items() if role not in found]


def _show(finding: Finding) -> None:
    result = padded(translated(finding.result), RESULT_WIDTH)
    check = padded(translated(finding.check), CHECK_WIDTH)
    paragraph(
        f"  {result}{check}{translated(finding.detail)}",
        indent="  " + " " * (RESULT_WIDTH + CHECK_WIDTH),
    )


def _examine(selection: Selection, account: Account) -> Iterator[Finding]:
    yield Finding(CONFIG, OK, str(selection.path))
    database = selection.config.database(account)
    yield _check_database(database)
    credential = None
    try:
        credential = read_credential(account)
        yield Finding(CREDENTIAL, OK, Phrase("can be read"))
        yield from _check_secret_file(account.secret_file)
        yield _check_as_cron(selection, account)
    except ImapspamError as error:
        yield Finding(CREDENTIAL, FAILED, error.message)
    yield from _check_server(account, credential, database)


def _check_database(path: Path) -> Finding:
    from imapspam.store.backup import verify

    try:
        with open_database(path, "read") as database:
            verify(database)
            missing = missing_lessons(read_totals(database))
    except ImapspamError as error:
        return Finding(DATABASE, FAILED, error.message)
    folder = next(parent for parent in path.parents if parent.exists())
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        detail = Phrase("{path} is not writable; fix that, or set state_dir", path=path)
        return Finding(DATABASE, FAILED, detail)
    if not path.exists():
        detail = Phrase("nothing is learned yet; run `imapspam run --once`")
        return Finding(DATABASE, WARNING, detail)
    return Finding(DATABASE, WARNING, missing) if missing else Finding(DATABASE, OK, str(path))


def _check_secret_file(file: str) -> Iterator[Finding]:
    if file and os.name == "posix" and Path(file).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        detail = Phrase("others can read {path}; run chmod 600 on it", path=file)
        yield Finding(CREDENTIAL, WARNING, detail)


def _check_as_cron(selection: Selection, account: Account) -> Finding:
    done = run_as_cron([sys.executable, "-P", "-c", AS_CRON, str(selection.path), account.name], {})
    state_dir = selection.config.state_dir
    if done.stdout and done.stdout.strip() != ascii(state_dir):
        detail = Phrase(
            "cron would use another database; set state_dir to {path} in the config", path=state_dir
        )
        return Finding(UNDER_CRON, WARNING, detail)
    if done.returncode:
        detail = Phrase(
            "cron could not read the credential; to use cron, run `imapspam login --to-file`"
        )
        return Finding(UNDER_CRON, WARNING, detail)
    return Finding(UNDER_CRON, OK, Phrase("the credential can be read without your session"))


def _check_server(
    account: Account, credential: Credential | None, database: Path
) -> Iterator[Finding]:
    check = TLS
    try:
        probe(account)
        place = f"{account.host}:{account.port}"
        if account.security == "none":
            yield Finding(TLS, OK, Phrase("{place}, none, on loopback", place=place))
        else:
            yield Finding(TLS, OK, Phrase("{place}, certificate verified", place=place))
        if not credential:
            return
        check = SIGN_IN
        with closing(Connection(account, credential)) as connection:
            yield Finding(SIGN_IN, OK, account.username)
            yield _check_capabilities(connection.capabilities)
            check = FOLDERS
            yield from _check_folders(Mailbox(connection), account)
    except ImapspamError as error:
        yield Finding(check, FAILED, error.message)
    else:
        _end_back_off(database)


def _end_back_off(path: Path) -> None:
    if path.exists():
        with suppress(ImapspamError), open_database(path) as database:  # already reported
            forget_refusal(database)


def _check_capabilities(offered: set[str]) -> Finding:
    if offered.isdisjoint({"MOVE", "UIDPLUS"}):
        detail = Phrase(
            "no MOVE or UIDPLUS, so moved spam stays in the inbox marked deleted; "
            "let your mail client purge it"
        )
        return Finding(CAPABILITIES, WARNING, detail)
    detail = Phrase(
        "moves by {commands}; {waiting}",
        commands="MOVE" if "MOVE" in offered else Phrase("COPY and UID EXPUNGE"),
        waiting=Phrase("push by IDLE") if "IDLE" in offered else Phrase("no IDLE, so it polls"),
    )
    return Finding(CAPABILITIES, OK, detail)


def _check_folders(mailbox: Mailbox, account: Account) -> Iterator[Finding]:
    roles = mailbox.roles()
    unsure = find_folder(roles, account.unsure_folder)
    found = {role: name for name, role in reversed(roles.items()) if name != unsure}
    mailbox.open(INBOX)
    if Role.JUNK in found:
        mailbox.open(found[Role.JUNK])
    if shown := [role for role in (Role.JUNK, Role.TRASH, Role.SENT, Role.DRAFTS) if role in found]:
        names = [
            Phrase("{name}: {text}", name=ROLE_NAMES[role], text=display_name(found[role]))
            for role in shown
        ]
        yield Finding(FOLDERS, OK, reduce(lambda a, b: Phrase("{a}, {b}", a=a, b=b), names))
    for warning in (*missing_folders(found), *missing_watched(roles, account)):
        yield Finding(FOLDERS, WARNING, warning)
