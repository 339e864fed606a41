"""Brings the ledger of an earlier format up to date."""

import sqlite3
from typing import Any

import msgspec

from imapspam.store.ledger_schema import MESSAGES
from imapspam.store.records import Record
from imapspam.text.addresses import domain_of
from imapspam.text.domains import registered_domain
from imapspam.text.envelope import kind_of_domain
from imapspam.text.provenance import ANY_SERVER, Envelope, Provenance

_ADDED_COLUMNS = {  # by format 2
    "messages": (
        "authenticated INTEGER NOT NULL DEFAULT 0",
        "audience TEXT NOT NULL DEFAULT 'person'",
        "mailing TEXT NOT NULL DEFAULT ''",
        "protection TEXT NOT NULL DEFAULT 'none'",
        "mover TEXT NOT NULL DEFAULT 'unknown'",
        "dragged_from TEXT NOT NULL DEFAULT ''",
        "cause TEXT NOT NULL DEFAULT ''",
        "presumed INTEGER NOT NULL DEFAULT 0",
        "watched INTEGER NOT NULL DEFAULT 0",
        "sender_name TEXT NOT NULL DEFAULT ''",
        "was_read INTEGER NOT NULL DEFAULT 0",
    ),
    "folders": ("size INTEGER NOT NULL DEFAULT 0", "next_uid INTEGER NOT NULL DEFAULT 0"),
    "unreadable": ("retry_at REAL NOT NULL DEFAULT 0",),
}
# In format 1 a message's reason also did the work of its protection and its mover. Its drags do
# not come to settle senders, since it did not record whether they were of offers or of receipts.
_FROM_FORMAT_1 = (
    *(
        f"ALTER TABLE {table} ADD COLUMN {column}"
        for table, columns in _ADDED_COLUMNS.items()
        for column in columns
    ),
    "UPDATE messages SET protection = 'passes' WHERE reason IN ('already-read', 'unconfirmed')",
    "UPDATE messages SET protection = 'all' WHERE reason IN ('maybe-rescued', 'rescued', 'undone')",
    # Settling overwrote the reason of a possible rescue. It is among the unscored suspects that
    # came after the first run.
    "UPDATE messages SET protection = 'all' WHERE reason = 'suspect' AND score IS NULL"
    " AND seen_at > (SELECT min(seen_at) FROM messages WHERE reason = 'first-run')",
    "UPDATE messages SET mover = iif(reason = 'swept', 'sweep', 'filter')"
    " WHERE moved_at IS NOT NULL",
    # Format 1 took any unknown folder for a place of rescue, so these earn their senders no trust.
    "UPDATE messages SET mover = 'slip' WHERE state = 'rescued' AND identity IN"
    " (SELECT identity FROM copies JOIN folders ON name = folder WHERE role = 'other')",
    "UPDATE messages SET task = 'first-spam' WHERE task = 'settle-spam' AND reason = 'first-run'",
    "UPDATE messages SET presumed = 1 WHERE state = 'kept' AND reason = 'first-run'",
    "INSERT INTO notes VALUES ('began_as_format_1', 'true')",
)


def ledger_from_format_1(connection: sqlite3.Connection) -> None:
    for statement in _FROM_FORMAT_1:
        connection.execute(statement)


def ledger_from_format_2(connection: sqlite3.Connection) -> None:
    """Gathers what format 2 kept of each message's headers into its envelope."""
    cursor = connection.execute("SELECT * FROM messages")
    names = [column[0] for column in cursor.description]
    rows = [_converted(dict(zip(names, row, strict=True))) for row in cursor.fetchall()]
    connection.execute("DROP TABLE messages")
    for statement in MESSAGES.split(";"):  # `executescript` would end the transaction
        connection.execute(statement)
    values = ", ".join(f":{name}" for name in Record._fields)
    connection.executemany(f"INSERT INTO messages VALUES ({values})", rows)
    connection.execute("DELETE FROM notes WHERE key = 'met_elsewhere'")


def _converted(old: dict[str, Any]) -> dict[str, Any]:
    audience, is_slip = old["audience"], old["mover"] == "slip"
    provenance = Provenance(
        old["sender"],
        audience,
        kind_of_domain(registered_domain(domain_of(old["sender"]))),
        relayed=audience == "discussion",
        server=ANY_SERVER,
        authenticated=bool(old["authenticated"]),
        forged=bool(old["forged"]),
    )
    envelope = Envelope(
        old["identity"],
        old["sender"],
        old["subject"],
        provenance=provenance,
        sender_name=old["sender_name"],
        list_id=old["mailing"].rpartition(" ")[0] if audience == "bulk" else "",
    )
    return old | {
        "envelope": msgspec.json.encode(envelope).decode(),
        "is_notice": False,
        "returned_at": None,
        "task": "delivered-spam" if old["task"] == "unseen-drag" else old["task"],
        # A slip, or a doubtful rescue under format 1, said nothing of its sender.
        "mover": "unknown" if is_slip else old["mover"],
        "state": "kept" if is_slip and old["state"] == "rescued" else old["state"],
        "home": old["dragged_from"],
    }
