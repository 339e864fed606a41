"""Brings a database of an earlier format up to date."""

from sqlite3 import Connection

from imapspam.store import ledger_schema


def from_format_1(connection: Connection) -> None:
    """Rewrites format 1 as format 2, inside the transaction that the caller holds."""
    for statement in ledger_schema.FROM_FORMAT_1:
        connection.execute(statement)
    connection.execute("PRAGMA user_version = 2")
