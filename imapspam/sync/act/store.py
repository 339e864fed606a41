"""Stores how far the mailbox has been read."""

import os

from imapspam.store.database import Database
from imapspam.store.ledger import MAILBOX
from imapspam.store.notes import Note
from imapspam.store.readiness import missing_lessons, read_totals
from imapspam.sync import schedule
from imapspam.sync.cases import KEYWORD_PREFIX, Observation
from imapspam.sync.desk import Desk
from imapspam.sync.observe.survey import Scope

_CLAIM_KEYWORD = Note("claim_keyword", str, "")


def take_up_mailbox(desk: Desk) -> None:
    """Notices when the database comes to serve another mailbox, or its first."""
    if MAILBOX.read(desk.database) != desk.account.mailbox:
        with desk.database.transaction():
            desk.ledger.distrust_uids()  # UIDVALIDITY can be the same in two mailboxes
            claim_keyword(desk.database)
            MAILBOX.write(desk.database, desk.account.mailbox)


def claim_keyword(database: Database) -> str:
    """Returns this installation's own keyword, which tells two machines' moves apart."""
    if not _CLAIM_KEYWORD.read(database):
        _CLAIM_KEYWORD.write(database, f"{KEYWORD_PREFIX}{os.urandom(2).hex()}")
    return _CLAIM_KEYWORD.read(database)


def store_look(desk: Desk, seen: Observation, scope: Scope | None) -> None:
    """Stores all that was seen but the messages. A look at chosen messages has no scope."""
    with desk.database.transaction():
        desk.ledger.save_cursors(seen.cursors)
        desk.ledger.add_contacts(seen.contacts)
        if scope:
            schedule.note_round(desk.database, desk.settings, scope, seen, desk.now)
        desk.report.warnings += desk.unreadable.save()
    desk.report.missing = missing_lessons(read_totals(desk.database))
