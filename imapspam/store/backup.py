"""Copying a database out, and putting a copy back."""

import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from imapspam import private
from imapspam.config import Account, Config
from imapspam.errors import StoreError, UsageError
from imapspam.language import Phrase
from imapspam.store.database import Database, locked, open_database, translated_errors
from imapspam.store.ledger import MAILBOX, Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.records import State, Task


def mailbox_of(path: Path) -> str:
    """Returns the `Account.mailbox` that a database served last, or "" if it has served none."""
    with open_database(path, "read") as database:
        return MAILBOX.read(database)


def verify(database: Database) -> None:
    """Reads everything, which raises StoreError for a bad page or checksum."""
    with database.transaction("DEFERRED"):
        lessons = Lessons(database)
        totals = lessons.model.totals
        if sum(1 for _ in lessons.all_documents()) != totals.spam + totals.ham:
            raise database.damaged()


def backup(source: Path, target: Path) -> None:
    """This is safe while a pass runs, because SQLite copies a consistent state."""
    if not source.exists():
        raise StoreError(
            Phrase(
                "nothing has been learned yet, so there is no {path}; run a pass first", path=source
            )
        )
    if target.exists():
        raise UsageError(Phrase("{path} already exists; name a new file", path=target))
    with translated_errors(target), private.replacing(target) as temporary:
        _copy(source, temporary)


def require_backup(file: Path) -> None:
    if not file.is_file() or not file.stat().st_size:
        raise UsageError(
            Phrase("{path} is missing or empty; name a file made by `imapspam backup`", path=file)
        )


def restore(source: Path, target: Path) -> Path | None:
    """Returns where the replaced state was put."""
    require_backup(source)
    aside = None
    with locked(target), translated_errors(target), private.replacing(target) as temporary:
        _copy(source, temporary)
        if target.exists():
            _carry_over_rescues(target, temporary)
            aside = target.with_name(f"{target.name}.before-{time.time_ns()}")
            _set_aside(target, aside)
    return aside


def move(source: Path, target: Path) -> Path | None:
    """Restores `source` and then removes it. Returns where the replaced state was put."""
    with locked(source):
        aside = restore(source, target)
        source.unlink()
    return aside


def heir_of(default: Path, config: Config) -> Account | None:
    """Returns the account that a database made before there were accounts is surely meant for."""
    if mailbox := mailbox_of(default):
        return next((account for account in config.accounts if account.mailbox == mailbox), None)
    return config.accounts[0] if len(config.accounts) == 1 else None


def adopt_default(config: Config) -> None:
    """Hands what was restored or trained without an account to its heir, if that has no state."""
    default = config.database(None)
    heir = heir_of(default, config)
    if heir and not config.database(heir).exists():
        move(default, config.database(heir))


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
        protected = {record.identity: record for record in before.protected()}
        known = after.records(protected)
        missing = [
            record._replace(task=Task.RESCUED_HAM if record.state == State.RESCUED else None)
            for identity, record in protected.items()
            if identity not in known or known[identity].changed_at < record.changed_at
        ]
        with new.transaction():
            after.update(missing)


def _set_aside(path: Path, aside: Path) -> None:
    """Copies the bytes, as they may be damaged, and keeps the old journal from the new file."""
    shutil.copy(path, aside)
    journal = Path(f"{path}-journal")
    if journal.exists():
        journal.rename(f"{aside}-journal")
