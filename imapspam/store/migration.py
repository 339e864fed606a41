"""Brings a database of an earlier format up to date."""

from collections.abc import Iterator
from sqlite3 import Connection, DatabaseError
from typing import Any
from zlib import crc32

import msgspec
import numpy as np

from imapspam.scoring.document import GROUP_SHIFT, Document, Group
from imapspam.scoring.model import Model
from imapspam.scoring.table import Run, Table
from imapspam.store.packing import pack_document, read_table, write_table
from imapspam.store.records import Record
from imapspam.store.schema import MESSAGES
from imapspam.text.addresses import domain_of
from imapspam.text.domains import registered_domain
from imapspam.text.envelope import kind_of_domain, names_another_writer
from imapspam.text.provenance import ANY_SERVER, Audience, Envelope, Provenance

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


def migrate(connection: Connection) -> None:
    """Works inside the transaction that the caller holds."""
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if version == 1:
        from_format_1(connection)
    from_format_2(connection, began_as=version)


def from_format_1(connection: Connection) -> None:
    """Rewrites the tables as format 2. The documents are rewritten once, in the next step."""
    connection.execute("ALTER TABLE lessons ADD COLUMN contested INTEGER NOT NULL DEFAULT 0")
    _drop_weights(connection)
    _ledger_from_format_1(connection)


def from_format_2(connection: Connection, began_as: int) -> None:
    documents = dict(_rewrite_documents(connection, began_as))
    connection.execute("DELETE FROM notes WHERE key = 'history'")
    _fit(connection, documents)
    _ledger_from_format_2(connection)
    _list_outdated(connection)
    connection.execute("PRAGMA user_version = 3")


def _drop_weights(connection: Connection) -> None:
    """Format 1 had a third column of weights, which depended on the order of learning."""
    keys, rows = read_table(connection, "tokens", 3).whole()
    counts = Table(2)
    counts.add(Run(keys, rows[:, :2]))
    write_table(connection, "tokens", counts)


def _rewrite_documents(connection: Connection, began_as: int) -> Iterator[tuple[str, Document]]:
    """Gives each document what it and the ledger know of its sender."""
    had_format_1 = bool(
        connection.execute("SELECT 1 FROM notes WHERE key = 'began_as_format_1'").fetchone()
    )
    query = (
        "SELECT identity, sender, sender_name, audience"
        " FROM documents LEFT JOIN messages USING (identity)"
    )
    for identity, sender, name, audience in connection.execute(query).fetchall():
        query = "SELECT checksum, body FROM documents WHERE identity = ?"
        expected, body = connection.execute(query, (identity,)).fetchone()
        if crc32(body) != expected:
            raise DatabaseError("a document does not match its checksum")
        keys, _, words, occurrences, *more = msgspec.msgpack.decode(body)
        sizes = np.bincount(np.frombuffer(keys, "<u4") >> GROUP_SHIFT, minlength=len(Group))
        address, is_bulk, _, facts = more[0] if began_as == 2 else (sender or "", False, "", [])
        provenance = _provenance(
            address, name or "", audience or ("bulk" if is_bulk else "person"), facts
        )
        # Format 2 did not mark the documents that it took over, but only its own have facts.
        reading = 1 if had_format_1 and not facts else 2
        document = Document(keys, tuple(sizes.tolist()), words, occurrences, provenance, reading)
        query = "UPDATE documents SET checksum = ?, body = ? WHERE identity = ?"
        connection.execute(query, (*pack_document(document), identity))
        yield identity, document.without_words()


def _provenance(address: str, name: str, audience: Audience, facts: list[str]) -> Provenance:
    """Earlier formats kept neither Reply-To nor the name of the server that checked the mail."""
    domain = registered_domain(domain_of(address))
    return Provenance(
        address,
        audience,
        kind_of_domain(domain),
        relayed=audience == "discussion" or names_another_writer(name, "", domain),
        server=ANY_SERVER if facts else "",
        authenticated="authenticated" in facts,
        forged="forged" in facts,
    )


def _fit(connection: Connection, documents: dict[str, Document]) -> None:
    labels = dict(connection.execute("SELECT identity, label FROM lessons"))
    if not labels.keys() <= documents.keys():
        raise DatabaseError("a lesson has no document")
    model = Model()
    slipped = {
        i for (i,) in connection.execute("SELECT identity FROM lessons WHERE source = 'slip'")
    }
    standings = model.refit(
        [(documents[identity], label) for identity, label in labels.items()],
        {index for index, identity in enumerate(labels) if identity in slipped},
    )
    connection.executemany(
        "UPDATE lessons SET step = ?, contested = ? WHERE identity = ?",
        ((s.step, s.is_contested, identity) for identity, s in zip(labels, standings, strict=True)),
    )
    write_table(connection, "fitted", model.fitted)
    notes = {"own_servers": model.own_servers, "calibration": model.calibration, "fit": model.state}
    for key, value in notes.items():
        text = msgspec.json.encode(value).decode()
        connection.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, text))


def _list_outdated(connection: Connection) -> None:
    """What the user has corrected comes first, and then the newest mail."""
    query = (
        "SELECT identity FROM (SELECT identity FROM documents"
        " UNION SELECT identity FROM messages WHERE protection = 'all')"
        " LEFT JOIN messages USING (identity)"
        " ORDER BY protection = 'all' OR mover = 'user' DESC, received_at DESC, identity"
    )
    outdated = msgspec.json.encode([identity for (identity,) in connection.execute(query)])
    connection.execute("INSERT INTO notes VALUES ('outdated', ?)", (outdated.decode(),))


def _ledger_from_format_1(connection: Connection) -> None:
    for statement in _FROM_FORMAT_1:
        connection.execute(statement)


def _ledger_from_format_2(connection: Connection) -> None:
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
    facts = [fact for fact in ("authenticated", "forged") if old[fact]]
    envelope = Envelope(
        old["identity"],
        old["sender"],
        old["subject"],
        provenance=_provenance(old["sender"], old["sender_name"], audience, facts),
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
