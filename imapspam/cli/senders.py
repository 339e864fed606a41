"""`senders`: whom the user's drags have ended, and whom their rescues have made trusted."""

from collections.abc import Sequence
from typing import Any

import click

from imapspam.cli.output import SHORT_ID, covered_by, print_json, say, when
from imapspam.cli.records import as_data, is_id
from imapspam.cli.selection import Selection, json_option
from imapspam.config import Account
from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.review.senders import Entry, clear, sender_entries
from imapspam.store.database import Database, locked, open_database


@click.command()
@click.option(
    "--clear",
    "names",
    metavar="ID|ADDRESS",
    multiple=True,
    help="Forget this entry, and what its drags or rescues taught.",
)
@json_option
@click.pass_obj
def senders(selection: Selection, names: Sequence[str], as_json: bool) -> None:
    """List the senders that your drags have ended, and those that your rescues protect."""
    listed = {}
    for account in selection.accounts():
        with open_database(selection.config.database(account), "read") as database:
            listed[account.name] = _entries(selection, account, database)
    if names:
        listed = _clear(selection, names, listed)
    if as_json:
        print_json([_as_data(name, entry) for name in listed for entry in listed[name]])
        return
    for name, entries in listed.items():
        if names:
            say(*(Phrase("{name}: cleared {what}", name=name, what=_what(e)) for e in entries))
        else:
            _show(name, entries)


def _entries(selection: Selection, account: Account, database: Database) -> list[Entry]:
    return sender_entries(database, account, selection.config.filter_for(account))


def _clear(
    selection: Selection, names: Sequence[str], listed: dict[str, list[Entry]]
) -> dict[str, list[Entry]]:
    """Returns the entries that were cleared. Nothing changes unless every name is good."""
    for name in names:
        if not any(_is_named(entry, [name]) for entries in listed.values() for entry in entries):
            raise UsageError(
                Phrase("no entry is called {name}; `imapspam senders` lists them", name=name)
            )
    cleared = {}
    for account in selection.accounts():
        if any(_is_named(entry, names) for entry in listed[account.name]):
            path = selection.config.database(account)
            with locked(path), open_database(path) as database:
                entries = _entries(selection, account, database)  # a pass may have changed them
                cleared[account.name] = [entry for entry in entries if _is_named(entry, names)]
                for entry in cleared[account.name]:
                    clear(database, entry)
    return cleared


def _is_named(entry: Entry, names: Sequence[str]) -> bool:
    mail = entry.cause.envelope
    return any(
        name in (mail.sender, mail.list_id)
        or (is_id(name) and entry.cause.identity.startswith(name))
        for name in filter(None, (name.strip().lower() for name in names))
    )


def _what(entry: Entry) -> str:
    return covered_by(entry.cause, entry.scope)


def _show(name: str, entries: list[Entry]) -> None:
    ended = sum(entry.is_ended for entry in entries)
    counts = {"ended": ended, "trusted": len(entries) - ended}
    say(
        Phrase(
            "{name}: {ended} ended by your drags, {trusted} trusted by your rescues",
            name=name,
            **counts,
        )
    )
    for entry in entries:
        cause = entry.cause
        heading = {"id": cause.identity[:SHORT_ID], "what": _what(entry)}
        why = {"time": when(cause.changed_at), "subject": cause.subject}
        if not entry.is_ended:
            say(Phrase("{id}  trusted: {what}", **heading))
            say(Phrase("          on {time} you rescued: {subject}", **why))
            continue
        say(Phrase("{id}  ended: {what}", **heading))
        say(Phrase("          on {time} you dragged to Junk: {subject}", **why))
        if link := _unsubscribe_address(entry):
            say(Phrase("          to unsubscribe, if you once signed up: {link}", link=link))


def _unsubscribe_address(entry: Entry) -> str:
    """A post's address would leave the whole list, and not just the writer who was ended."""
    return entry.cause.envelope.unsubscribe if entry.scope != "writer" else ""


def _as_data(account: str, entry: Entry) -> dict[str, Any]:
    mail = entry.cause.envelope
    return {
        "account": account,
        "id": entry.cause.identity[:SHORT_ID],
        "status": "ended" if entry.is_ended else "trusted",
        "scope": entry.scope,
        "from": mail.sender,
        "name": mail.sender_name or None,
        "reply_to": mail.reply_to or None,
        "list": mail.list_id or None,
        "unsubscribe": _unsubscribe_address(entry) or None,
        "since": entry.cause.changed_at,
        "cause": as_data(entry.cause),
    }
