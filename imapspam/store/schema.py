"""The database format. docs/architecture.md explains each table."""

from zlib import crc32

from imapspam.store import ledger_schema

APPLICATION_ID = 0x494D5350  # "IMSP"
VERSION = 3

MODEL_TABLES = """
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE counts (
    name TEXT NOT NULL, position INTEGER NOT NULL, checksum INTEGER NOT NULL,
    keys BLOB NOT NULL, rows BLOB NOT NULL, PRIMARY KEY (name, position)
);
CREATE TABLE documents (identity TEXT PRIMARY KEY, checksum INTEGER NOT NULL, body BLOB NOT NULL);
CREATE TABLE lessons (
    number INTEGER PRIMARY KEY, identity TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL, source TEXT NOT NULL, step REAL NOT NULL,
    contested INTEGER NOT NULL DEFAULT 0
);
"""
TABLES = MODEL_TABLES + ledger_schema.TABLES


def checksum(keys: bytes, rows: bytes) -> int:
    """Returns the checksum of a row of `counts`."""
    return crc32(rows, crc32(keys))
