"""The database format. docs/architecture.md explains each table."""

from zlib import crc32

APPLICATION_ID = 0x494D5350  # "IMSP"
VERSION = 3

# A query uses an index on an expression only if it spells that expression the same way.
SENDER, LIST_ID = "json_extract(envelope, '$.sender')", "json_extract(envelope, '$.list_id')"
IS_DRAGGED_OR_RESCUED = "(mover IN ('user', 'client') OR state = 'rescued')"

MESSAGES = f"""
CREATE TABLE messages (
    identity TEXT PRIMARY KEY, envelope TEXT NOT NULL, state TEXT NOT NULL, reason TEXT NOT NULL,
    received_at REAL NOT NULL, seen_at REAL NOT NULL, changed_at REAL NOT NULL,
    is_reply INTEGER NOT NULL, is_notice INTEGER NOT NULL,
    task TEXT, score REAL, verdict TEXT, moved_at REAL, missed_at REAL, returned_at REAL,
    protection TEXT NOT NULL, mover TEXT NOT NULL, home TEXT NOT NULL, cause TEXT NOT NULL,
    presumed INTEGER NOT NULL, watched INTEGER NOT NULL,
    was_read INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX messages_by_state ON messages (state, changed_at);
CREATE INDEX messages_with_tasks ON messages (task) WHERE task IS NOT NULL;
CREATE INDEX messages_by_sender ON messages ({SENDER});
CREATE INDEX messages_by_list ON messages ({LIST_ID});
CREATE INDEX messages_corrected ON messages (changed_at) WHERE {IS_DRAGGED_OR_RESCUED};
CREATE INDEX messages_watched ON messages (watched) WHERE watched;
"""

TABLES = f"""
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

CREATE TABLE folders (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, validity INTEGER NOT NULL,
    last_uid INTEGER NOT NULL, fingerprint TEXT NOT NULL, latest REAL NOT NULL,
    horizon REAL NOT NULL, size INTEGER NOT NULL DEFAULT 0, next_uid INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
{MESSAGES}
CREATE TABLE copies (
    folder TEXT NOT NULL, uid INTEGER NOT NULL, identity TEXT NOT NULL,
    fresh INTEGER NOT NULL, moving INTEGER NOT NULL, PRIMARY KEY (folder, uid)
) WITHOUT ROWID;
CREATE INDEX copies_by_identity ON copies (identity);
CREATE INDEX copies_moving ON copies (moving) WHERE moving;
CREATE TABLE unreadable (
    folder TEXT NOT NULL, uid INTEGER NOT NULL, strikes INTEGER NOT NULL,
    retry_at REAL NOT NULL DEFAULT 0, PRIMARY KEY (folder, uid)
) WITHOUT ROWID;
CREATE TABLE contacts (
    kind TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, value)
) WITHOUT ROWID;
"""


def checksum(keys: bytes, rows: bytes) -> int:
    """Returns the checksum of a row of `counts`."""
    return crc32(rows, crc32(keys))
