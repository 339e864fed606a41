"""Tables and documents as the database holds them."""

from sqlite3 import Connection
from zlib import crc32

import msgspec
import numpy as np

from imapspam.scoring.document import Document
from imapspam.scoring.table import Run, Table
from imapspam.store.schema import checksum

unpack_document = msgspec.msgpack.Decoder(Document).decode


def pack_document(document: Document) -> tuple[int, bytes]:
    """Returns a checksum and a body."""
    body = msgspec.msgpack.encode(document)
    return crc32(body), body


def read_table(connection: Connection, name: str, columns: int) -> Table:
    query = "SELECT keys, rows FROM counts WHERE name = ? ORDER BY position"
    runs = [
        Run(np.frombuffer(keys, "<u4"), np.frombuffer(rows, "<i4").reshape(-1, columns))
        for keys, rows in connection.execute(query, (name,))
    ]
    return Table(columns, runs)


def write_table(connection: Connection, name: str, table: Table) -> None:
    """Writes the runs that have changed since the table was read or written."""
    query = "DELETE FROM counts WHERE name = ? AND position >= ?"
    connection.execute(query, (name, table.unchanged))
    for position in range(table.unchanged, len(table.runs)):
        run = table.runs[position]
        keys, rows = run.keys.astype("<u4").tobytes(), run.rows.astype("<i4").tobytes()
        row = (name, position, checksum(keys, rows), keys, rows)
        connection.execute("INSERT INTO counts VALUES (?, ?, ?, ?, ?)", row)
    table.unchanged = len(table.runs)
