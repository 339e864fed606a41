"""Brings a database of an earlier format up to date."""

from sqlite3 import Connection, DatabaseError
from zlib import crc32

import msgspec
import numpy as np

from imapspam.scoring.document import GROUP_SHIFT, Document, Group
from imapspam.scoring.model import Model
from imapspam.scoring.senders import Provenance
from imapspam.scoring.splitting import Splitting, splitting_of
from imapspam.scoring.table import Run, Table
from imapspam.store import ledger_schema
from imapspam.store.packing import pack_document, read_table, write_table


def from_format_1(connection: Connection) -> None:
    """Rewrites format 1 as format 2, inside the transaction that the caller holds."""
    connection.execute("ALTER TABLE lessons ADD COLUMN contested INTEGER NOT NULL DEFAULT 0")
    _drop_weights(connection)
    _fit(connection, _rewrite_documents(connection))
    for statement in ledger_schema.FROM_FORMAT_1:
        connection.execute(statement)
    connection.execute("PRAGMA user_version = 2")


def _drop_weights(connection: Connection) -> None:
    """Format 1 had a third column of weights, which depended on the order of learning."""
    keys, rows = read_table(connection, "tokens", 3).whole()
    counts = Table(2)
    counts.add(Run(keys, rows[:, :2]))
    write_table(connection, "tokens", counts)


def _rewrite_documents(connection: Connection) -> dict[str, Document]:
    """Gives each document the sizes of its groups, and its sender if the ledger knows it."""
    documents = {}
    query = "SELECT identity, sender FROM documents LEFT JOIN messages USING (identity)"
    for identity, sender in connection.execute(query).fetchall():
        query = "SELECT checksum, body FROM documents WHERE identity = ?"
        expected, body = connection.execute(query, (identity,)).fetchone()
        if crc32(body) != expected:
            raise DatabaseError("a document does not match its checksum")
        keys, _strengths, words, occurrences = msgspec.msgpack.decode(body)
        sizes = np.bincount(np.frombuffer(keys, "<u4") >> GROUP_SHIFT, minlength=len(Group))
        provenance = Provenance(sender or "")
        splitting = splitting_of(words, Splitting.OLD)
        document = Document(keys, tuple(sizes.tolist()), words, occurrences, provenance, splitting)
        query = "UPDATE documents SET checksum = ?, body = ? WHERE identity = ?"
        connection.execute(query, (*pack_document(document), identity))
        documents[identity] = document.without_words()
    return documents


def _fit(connection: Connection, documents: dict[str, Document]) -> None:
    labels = dict(connection.execute("SELECT identity, label FROM lessons"))
    if not labels.keys() <= documents.keys():
        raise DatabaseError("a lesson has no document")
    model = Model()
    for identity, label in labels.items():
        model.history.count(documents[identity].provenance, label, 1)
    standings = model.refit([(documents[identity], label) for identity, label in labels.items()])
    connection.executemany(
        "UPDATE lessons SET step = ?, contested = ? WHERE identity = ?",
        ((s.step, s.is_contested, identity) for identity, s in zip(labels, standings, strict=True)),
    )
    write_table(connection, "fitted", model.fitted)
    notes = {"history": model.history, "calibration": model.calibration, "fit": model.state}
    for key, value in notes.items():
        text = msgspec.json.encode(value).decode()
        connection.execute("INSERT INTO notes VALUES (?, ?)", (key, text))
