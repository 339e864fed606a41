"""Commands on what is stored: `status`, `export`, `backup` and `restore`."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from imapspam.cli.output import paragraph, print_json, say, when
from imapspam.cli.selection import PATH, Selection, json_option
from imapspam.store.database import open_database
from imapspam.store.ledger import Ledger
from imapspam.store.readiness import missing_lessons, read_totals
from imapspam.store.records import DAY


@click.command()
@json_option
@click.pass_obj
def status(selection: Selection, as_json: bool) -> None:
    """Show what has been learned and done."""
    config = selection.config
    if config.accounts or not config.database(None).exists():
        accounts = [
            _status(account.name, config.database(account)) for account in selection.accounts()
        ]
    else:
        accounts = [_status("default", selection.database())]
    if as_json:
        print_json({"accounts": accounts})
        return
    for account in accounts:
        recent, error = account["last_30_days"], account["last_error"]
        paragraph(
            f"{account['name']}: {account['missing'] or 'ready'}\n"
            f"  learned:       {account['spam']} spam, {account['ham']} good\n"
            f"  last 30 days:  {recent['caught']} caught, {recent['missed']} missed, "
            f"{recent['rescued']} rescued\n"
            f"  last pass:     {when(account['last_success'])}\n"
            "  last error:    "
            + (f"{when(error['time'])} {error['message']}" if error else "none"),
            indent=" " * 17,
        )


def _status(name: str, path: Path) -> dict[str, Any]:
    with open_database(path, "read") as database, database.transaction("DEFERRED"):
        database.check()
        totals = read_totals(database)
        return {
            "name": name,
            "spam": totals.spam,
            "ham": totals.ham,
            "ready": not missing_lessons(totals),
            "missing": missing_lessons(totals) or None,
            "last_success": database.note("last_success"),
            "last_error": database.note("last_error"),
            "last_30_days": Ledger(database).tally(time.time() - 30 * DAY),
        }


@click.command()
@click.pass_obj
def export(selection: Selection) -> None:
    """Print the counts as sorted text."""
    from imapspam.store.export import export_lines
    from imapspam.store.lessons import Lessons

    with (
        open_database(selection.database(), "read") as database,
        database.transaction("DEFERRED"),
    ):
        text = "\n".join([*export_lines(Lessons(database)), ""])
    sys.stdout.buffer.write(text.encode())


@click.command()
@click.argument("file", type=PATH)
@click.pass_obj
def backup(selection: Selection, file: Path) -> None:
    """Copy an account's state to a file, even while it runs."""
    from imapspam.store import backup as backups

    backups.backup(selection.database(), file)
    say(f"saved to {file}")


@click.command()
@click.argument("file", type=PATH)
@click.pass_obj
def restore(selection: Selection, file: Path) -> None:
    """Check a backup and put it in place, keeping the old state."""
    from imapspam.store import backup as backups

    aside = backups.restore(file, selection.database())
    say(f"restored {file}", *([f"the state from before is kept as {aside}"] if aside else []))
