"""`report`: write a page about the user's own mailbox."""

import time
from pathlib import Path

import click

from imapspam import private
from imapspam.cli.output import say, when
from imapspam.cli.selection import PATH, Selection
from imapspam.cli.status import headline, read_status
from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.store.database import open_database


@click.command()
@click.argument("file", type=PATH)
@click.pass_obj
def report(selection: Selection, file: Path) -> None:
    """Write a page about what the filter has done."""
    from imapspam.pages.frame import page
    from imapspam.pages.mailbox import article

    config, now = selection.config, time.time()
    _check_target(file)
    articles = []
    for account in selection.accounts():
        with (
            open_database(config.database(account), "read") as database,
            database.transaction("DEFERRED"),
        ):
            summary = headline(read_status(config, account))
            articles.append(article(database, config.filter_for(account), summary, now))
    text = page(Phrase("imapspam report of {time}", time=when(now)), *articles)
    try:
        private.write_text(file.resolve(), text)
    except OSError as error:
        error.filename = file  # and not our temporary file
        raise
    say(Phrase("wrote {path}; open it in a browser", path=file))


def _check_target(file: Path) -> None:
    if file.is_dir() or not file.parent.is_dir():
        raise UsageError(
            Phrase("cannot write {path}; name a file in a folder that exists", path=file)
        )
    if file.exists() and not _may_be_replaced(file):
        raise UsageError(
            Phrase("{path} exists and is no web page; name a file that ends in .html", path=file)
        )


def _may_be_replaced(file: Path) -> bool:
    """Keeps a slip of the hand from replacing the config, a database or a device."""
    if not file.is_file():
        return False
    with file.open("rb") as content:
        start = content.read(len(b"<!doctype html>"))
    return file.suffix.lower() in (".html", ".htm") or start in (b"", b"<!doctype html>")
