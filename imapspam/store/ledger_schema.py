"""The ledger's part of the database format."""

_ADDED_COLUMNS = {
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
_ADDED_INDEXES = (
    "CREATE INDEX messages_by_sender ON messages (sender)",
    "CREATE INDEX messages_dragged ON messages (missed_at) WHERE mover = 'user'",
    "CREATE INDEX messages_watched ON messages (watched) WHERE watched",
)

TABLES = f"""
CREATE TABLE folders (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, validity INTEGER NOT NULL,
    last_uid INTEGER NOT NULL, fingerprint TEXT NOT NULL, latest REAL NOT NULL,
    horizon REAL NOT NULL, {", ".join(_ADDED_COLUMNS["folders"])}
) WITHOUT ROWID;
CREATE TABLE messages (
    identity TEXT PRIMARY KEY, state TEXT NOT NULL, reason TEXT NOT NULL,
    sender TEXT NOT NULL, subject TEXT NOT NULL, forged INTEGER NOT NULL, is_reply INTEGER NOT NULL,
    received_at REAL NOT NULL, seen_at REAL NOT NULL, changed_at REAL NOT NULL,
    task TEXT, score REAL, verdict TEXT, moved_at REAL, missed_at REAL,
    {", ".join(_ADDED_COLUMNS["messages"])}
) WITHOUT ROWID;
CREATE INDEX messages_by_state ON messages (state, seen_at);
CREATE INDEX messages_with_tasks ON messages (task) WHERE task IS NOT NULL;
{"; ".join(_ADDED_INDEXES)};
CREATE TABLE copies (
    folder TEXT NOT NULL, uid INTEGER NOT NULL, identity TEXT NOT NULL,
    fresh INTEGER NOT NULL, moving INTEGER NOT NULL, PRIMARY KEY (folder, uid)
) WITHOUT ROWID;
CREATE INDEX copies_by_identity ON copies (identity);
CREATE INDEX copies_moving ON copies (moving) WHERE moving;
CREATE TABLE unreadable (
    folder TEXT NOT NULL, uid INTEGER NOT NULL, strikes INTEGER NOT NULL,
    {", ".join(_ADDED_COLUMNS["unreadable"])}, PRIMARY KEY (folder, uid)
) WITHOUT ROWID;
CREATE TABLE contacts (
    kind TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, value)
) WITHOUT ROWID;
"""

# In format 1 a message's reason also did the work of its protection and its mover. Its drags do
# not come to settle senders, since it did not record whether they were of offers or of receipts.
FROM_FORMAT_1 = (
    *(
        f"ALTER TABLE {table} ADD COLUMN {column}"
        for table, columns in _ADDED_COLUMNS.items()
        for column in columns
    ),
    *_ADDED_INDEXES,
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
