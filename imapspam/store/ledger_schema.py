"""The ledger's part of the database format."""

TABLES = """
CREATE TABLE folders (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, validity INTEGER NOT NULL,
    last_uid INTEGER NOT NULL, fingerprint TEXT NOT NULL, latest REAL NOT NULL,
    horizon REAL NOT NULL
) WITHOUT ROWID;
CREATE TABLE messages (
    identity TEXT PRIMARY KEY, state TEXT NOT NULL, reason TEXT NOT NULL,
    sender TEXT NOT NULL, subject TEXT NOT NULL, forged INTEGER NOT NULL, is_reply INTEGER NOT NULL,
    received_at REAL NOT NULL, seen_at REAL NOT NULL, changed_at REAL NOT NULL,
    task TEXT, score REAL, verdict TEXT, moved_at REAL, missed_at REAL
) WITHOUT ROWID;
CREATE INDEX messages_by_state ON messages (state, seen_at);
CREATE INDEX messages_with_tasks ON messages (task) WHERE task IS NOT NULL;
CREATE TABLE copies (
    folder TEXT NOT NULL, uid INTEGER NOT NULL, identity TEXT NOT NULL,
    fresh INTEGER NOT NULL, moving INTEGER NOT NULL, PRIMARY KEY (folder, uid)
) WITHOUT ROWID;
CREATE INDEX copies_by_identity ON copies (identity);
CREATE INDEX copies_moving ON copies (moving) WHERE moving;
CREATE TABLE unreadable (
    folder TEXT NOT NULL, uid INTEGER NOT NULL, strikes INTEGER NOT NULL, PRIMARY KEY (folder, uid)
) WITHOUT ROWID;
CREATE TABLE contacts (
    kind TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, value)
) WITHOUT ROWID;
"""

# Statements that bring the tables of format 1 up to date.
FROM_FORMAT_1: tuple[str, ...] = ()
