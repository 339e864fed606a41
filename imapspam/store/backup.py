"""Copying a database out, and putting a copy back."""

import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from imapspam import private
from imapspam.errors import StoreError, UsageError
from imapspam.store.database import Database, locked, open_database, translated_errors
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.records import State


def verify(database: Database) -> None:
    """Reads everything, which raises StoreError for a bad page or checksum."""
    with database.transaction("DEFERRED"):
        lessons = Lessons(database)
        totals = lessons.model.totals
        if sum(1 for _ in lessons.all_documents()) != totals.spam + totals.ham:
            raise database.damaged()


def backup(source: Path, target: Path) -> None:
    """Safe while a pass runs: SQLite copies a consistent state."""
    if not source.exists():
        raise StoreError(f"nothing has been learned yet, so there is no {source}; run a pass first")
    if target.exists():
        raise UsageError(f"{target} already exists; name a new file")
    with translated_errors(target), private.replacing(target) as temporary:
        _copy(source, temporary)


def restore(source: Path, target: Path) -> Path | None:
    """Returns where the replaced state was put."""
    if not source.is_file() or not source.stat().st_size:
        raise UsageError(f"{source} is missing or empty; name a file made by `imapspam backup`")
    aside = None
    with locked(target), translated_errors(target), private.replacing(target) as temporary:
        _copy(source, temporary)
        if target.exists():
            _carry_over_rescues(target, temporary)
            aside = target.with_name(f"{target.name}.before-{time.time_ns()}")
            _set_aside(target, aside)
    return aside


def _copy(source: Path, target: Path) -> None:
    with open_database(source, "read") as database, database.transaction("DEFERRED"):
        verify(database)
        with translated_errors(target), closing(sqlite3.connect(target)) as copy:
            database.connection.backup(copy)


def _carry_over_rescues(current: Path, restored: Path) -> None:
    """To an older state, mail that was rescued since would look new, and be moved again."""
    with (
        suppress(StoreError),
        open_database(current, "read") as old,
        open_database(restored) as new,
    ):
        before, after = Ledger(old), Ledger(new)
        spared = before.records([*before.in_state(State.RESCUED), *before.in_state(State.UNDONE)])
        known = after.records(spared)
        unknown = [i for i in spared if i not in known or known[i].state == State.WAITING]
        with new.transaction():
            after.save([spared[identity] for identity in unknown], after.copies(unknown))


def _set_aside(path: Path, aside: Path) -> None:
    """Byte for byte, as it may be damaged. Its journal must not be applied to the new file."""
    shutil.copy(path, aside)
    journal = Path(f"{path}-journal")
    if journal.exists():
        journal.rename(f"{aside}-journal")
