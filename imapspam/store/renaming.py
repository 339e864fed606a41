"""Gives what format 1 stored about a message to the identity that the message has now."""

from collections.abc import Collection

from imapspam.store.database import Database
from imapspam.store.notes import Note

BEGAN_AS_FORMAT_1 = Note("began_as_format_1", bool, False)
_TABLES = ("messages", "copies", "lessons", "documents")


def adopt(database: Database, identity: str, former: Collection[str]) -> None:
    """Renames the message that has one of the `former` identities, unless `identity` is known."""
    if not set(former) - {identity}:
        return
    stored = {
        row[0]
        for table in _TABLES
        for row in database.among(
            f"SELECT identity FROM {table} WHERE identity IN", (identity, *former)
        )
    }
    if stored and identity not in stored:
        with database.transaction():
            for table in _TABLES:
                query = f"UPDATE {table} SET identity = ? WHERE identity = ?"
                database.rows(query, identity, min(stored))
