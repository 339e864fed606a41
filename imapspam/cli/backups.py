"""`backup`, `restore` and `export`, and taking over what was learned before `init`."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

import click

from imapspam.cli.output import attended, complain, confirm, paragraph, say
from imapspam.cli.selection import PATH, Selection
from imapspam.config import Account, Config
from imapspam.errors import StoreError, UsageError
from imapspam.language import Phrase
from imapspam.store.database import open_database


@click.command()
@click.argument("file", type=PATH)
@click.pass_obj
def backup(selection: Selection, file: Path) -> None:
    """Copy an account's state to a file, even while it runs."""
    from imapspam.store import backup as backups

    backups.backup(selection.database(), file)
    say(Phrase("saved to {path}", path=file))


@click.command()
@click.argument("file", type=PATH)
@click.option("--yes", is_flag=True, help="Restore even another account's backup.")
@click.pass_obj
def restore(selection: Selection, file: Path, yes: bool) -> None:
    """Check a backup and put it in place, keeping the old state."""
    from imapspam.store import backup as backups

    account, target = selection.optional_account(), selection.database()
    backups.require_backup(file)
    theirs, ours = backups.mailbox_of(file), account.mailbox if account else ""
    if not account:
        with suppress(StoreError):  # damage is the usual reason to restore
            ours = backups.mailbox_of(target)
    if theirs and ours and theirs != ours and not yes:
        mismatch = _mismatch(file, theirs, ours)
        if not attended():
            raise UsageError(Phrase("{mismatch}; add --yes to use it anyway", mismatch=mismatch))
        if not _confirmed(mismatch):
            raise click.Abort
    aside = backups.restore(file, target)
    say(Phrase("restored {path}", path=file))
    _say_what_was_replaced(aside)
    if not account:
        say(Phrase("next, run `imapspam init`; the account will start from this state"))


@click.command()
@click.pass_obj
def export(selection: Selection) -> None:
    """Print the counts as sorted text."""
    from imapspam.store.lessons import Lessons, export_lines

    with (
        open_database(selection.database(), "read") as database,
        database.transaction("DEFERRED"),
    ):
        text = "\n".join([*export_lines(Lessons(database)), ""])
    sys.stdout.buffer.write(text.encode())


def adopt_earlier_state(default: Path, config: Config, account: Account, program: str) -> None:
    """Gives a new account what `restore` or `train` made before it, or says why not."""
    from imapspam.store import backup as backups

    if not default.exists():
        return
    target = config.database(account)
    try:
        if _should_adopt(default, config, account):
            aside = backups.move(default, target)
            paragraph(Phrase("This account starts from what you restored or trained earlier."))
            _say_what_was_replaced(aside)
            return
    except StoreError as error:
        complain(error.message)
        return
    command = f"{program} {shlex.join(['--account', account.name, 'restore', str(default)])}"
    paragraph(
        Phrase(
            "What you restored or trained earlier is not used. To use it, run `{command}`",
            command=command,
        )
    )


def _should_adopt(default: Path, config: Config, account: Account) -> bool:
    from imapspam.store import backup as backups

    theirs, target = backups.mailbox_of(default), config.database(account)
    if target.exists():  # left from an earlier config, and only a later restore outranks it
        return theirs == account.mailbox and default.stat().st_mtime > target.stat().st_mtime
    if backups.heir_of(default, config) == account:
        return True
    return bool(theirs) and attended() and _confirmed(_mismatch(default, theirs, account.mailbox))


def _mismatch(file: Path, theirs: str, ours: str) -> Phrase:
    return Phrase(
        '{path} was learned from "{theirs}", not from "{ours}"', path=file, theirs=theirs, ours=ours
    )


def _confirmed(mismatch: Phrase) -> bool:
    paragraph(mismatch)
    return confirm(Phrase("Use it anyway?"))


def _say_what_was_replaced(aside: Path | None) -> None:
    if aside:
        say(Phrase("the state from before is kept as {path}", path=aside))
