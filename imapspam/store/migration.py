"""Brings a database of an earlier format up to date."""

from collections.abc import Iterator
from sqlite3 import Connection, DatabaseError
from zlib import crc32

import msgspec
import numpy as np

from imapspam.scoring.document import GROUP_SHIFT, Document, Group
from imapspam.scoring.model import Model
from imapspam.scoring.table import Run, Table
from imapspam.store.ledger_migration import ledger_from_format_1, ledger_from_format_2
from imapspam.store.packing import pack_document, read_table, write_table
from imapspam.text.addresses import domain_of
from imapspam.text.domains import registered_domain
from imapspam.text.envelope import kind_of_domain, names_another_writer
from imapspam.text.provenance import ANY_SERVER, Audience, Provenance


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
    ledger_from_format_1(connection)


def from_format_2(connection: Connection, began_as: int) -> None:
    documents = dict(_rewrite_documents(connection, began_as))
    connection.execute("DELETE FROM notes WHERE key = 'history'")
    _fit(connection, documents)
    ledger_from_format_2(connection)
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
