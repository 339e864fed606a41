"""Opening, checking and locking a database, and the single values that it keeps by name."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import msgspec

from imapspam import private
from imapspam.errors import BusyError, StoreError
from imapspam.language import Phrase
from imapspam.store import schema

BUSY_SECONDS = 60
# Larger files are checked only when their counts are needed, to keep idle passes cheap.
ALWAYS_CHECKED_BYTES = 8 << 20

# `scratch` works on a copy in memory. Neither it nor `read` creates or changes a file.
Mode = Literal["write", "read", "scratch"]
_Value = TypeVar("_Value")


class Database:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection = connection
        self.path = path
        self._checked = False

    def rows(self, query: str, *parameters: object) -> list[Any]:
        return self.connection.execute(query, parameters).fetchall()

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def among(self, query: str, values: Iterable[str]) -> list[Any]:
        """Rows of a query that ends in `IN`."""
        return self.rows(f"{query} (SELECT value FROM json_each(?))", json.dumps(list(values)))

    def put(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self.connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", rows)

    @contextmanager
    def transaction(self, kind: Literal["IMMEDIATE", "DEFERRED"] = "IMMEDIATE") -> Iterator[None]:
        """`DEFERRED` gives several reads one consistent view."""
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute(f"BEGIN {kind}")
        with self.connection:
            yield

    def check(self) -> None:
        """SQLite's own check does not look inside values, so the counts carry checksums."""
        if self._checked:
            return
        runs = self.connection.execute("SELECT checksum, keys, rows FROM counts")
        with closing(runs):
            intact = all(schema.checksum(keys, rows) == expected for expected, keys, rows in runs)
        if not intact or self.column("PRAGMA quick_check(1)") != ["ok"]:
            raise self.damaged()
        self._checked = True

    def damaged(self) -> StoreError:
        return _damaged(self.path)


class Note(msgspec.Struct, Generic[_Value], frozen=True):
    """One stored value and its type. Each note is declared by the module that owns it."""

    key: str
    kind: object  # the type that the stored JSON is decoded to
    default: _Value

    def read(self, database: Database) -> _Value:
        for stored in database.column("SELECT value FROM notes WHERE key = ?", self.key):
            try:
                value: _Value = msgspec.json.decode(stored, type=self.kind)
            except msgspec.DecodeError:
                raise database.damaged() from None
            return value
        return self.default

    def write(self, database: Database, value: _Value) -> None:
        database.put("notes", [(self.key, msgspec.json.encode(value, enc_hook=str).decode())])


@contextmanager
def open_database(path: Path, mode: Mode = "write") -> Iterator[Database]:
    with translated_errors(path), closing(_connect(path, mode)) as connection:
        database = Database(connection, path)
        _prepare(database)
        yield database


@contextmanager
def locked(path: Path, wait: float = BUSY_SECONDS) -> Iterator[None]:
    """Keeps passes and other writers apart. The lock is the system's, so it ends with us."""
    from filelock import FileLock, Timeout

    lock = FileLock(path.with_suffix(".lock"), mode=0o600)
    with translated_errors(path):
        private.make_folder(path.parent)
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise BusyError(
                Phrase("another imapspam is working on this account; try again soon")
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def translated_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise _unusable(path, str(error)) from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise _damaged(path) from error
    except OSError as error:
        if not str(error.filename).startswith(str(path.parent.parent)):
            raise
        raise _unusable(path, error.strerror or "") from error


def _connect(path: Path, mode: Mode) -> sqlite3.Connection:
    if mode == "write":
        private.make_folder(path.parent)
        if not path.exists():
            path.touch(mode=0o600)
    elif not path.exists() or not path.stat().st_size:
        return sqlite3.connect(":memory:", isolation_level=None)
    connect = partial(sqlite3.connect, path, timeout=BUSY_SECONDS, isolation_level=None)
    if mode == "write":
        return connect()
    with closing(connect()) as original:
        [version] = original.execute("PRAGMA user_version").fetchone()
        # An earlier format has to be migrated, which only a writer may do to the file itself.
        if mode == "scratch" or version < schema.VERSION:
            copy = sqlite3.connect(":memory:", isolation_level=None)
            original.backup(copy)
            return copy
    return connect()


def _prepare(database: Database) -> None:
    if not database.column("SELECT name FROM sqlite_master LIMIT 1"):
        if database.column("PRAGMA page_count") != [0]:
            raise database.damaged()
        database.connection.executescript(
            f"PRAGMA page_size = 16384; BEGIN IMMEDIATE; {schema.TABLES}"
            f"PRAGMA application_id = {schema.APPLICATION_ID};"
            f"PRAGMA user_version = {schema.VERSION}; COMMIT;"
        )
        return
    application, version, pages, page_size = (
        database.column(f"PRAGMA {name}")[0]
        for name in ("application_id", "user_version", "page_count", "page_size")
    )
    if version > schema.VERSION:
        raise StoreError(
            Phrase(
                "{path} was written by a newer imapspam (format {version}); upgrade imapspam",
                path=database.path,
                version=version,
            )
        )
    if application != schema.APPLICATION_ID or version < 1:
        raise database.damaged()
    if version < schema.VERSION:
        _migrate(database)
    elif pages * page_size <= ALWAYS_CHECKED_BYTES:
        database.check()


def _migrate(database: Database) -> None:
    from imapspam.store.migration import migrate

    with database.transaction():
        # Another process may have migrated the file while we waited for the transaction.
        if database.column("PRAGMA user_version") != [schema.VERSION]:
            database.check()
            migrate(database.connection)


def _damaged(path: Path) -> StoreError:
    return StoreError(
        Phrase(
            "{path} is damaged or is not an imapspam database, and was left untouched; "
            "use `imapspam restore` with a good backup, or move it away to start afresh",
            path=path,
        )
    )


def _unusable(path: Path, cause: str) -> StoreError:
    return StoreError(
        Phrase(
            "cannot use {path}: {cause}; check that its disk has room and its folder is writable",
            path=path,
            cause=cause,
        )
    )
