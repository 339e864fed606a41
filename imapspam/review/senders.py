"""Who is ended or trusted because of a drag or a rescue, and clearing such an entry."""

from typing import NamedTuple

from imapspam.config import Account, Filter
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.records import IN_JUNK, Mover, Record, Scope, Task
from imapspam.sync.decide.senders import corrections_behind, rule_after
from imapspam.sync.recalling import corrections, known_senders


class Entry(NamedTuple):
    cause: Record  # the latest drag or rescue behind it
    is_ended: bool  # or else trusted
    scope: Scope
    corrections: list[Record]  # all that bear on it


def sender_entries(database: Database, account: Account | None, settings: Filter) -> list[Entry]:
    """Lists those whose next message a drag or a rescue would decide, the latest first."""
    ledger = Ledger(database)
    records = corrections(ledger)
    senders = known_senders(ledger, account, settings, records)
    return [
        Entry(record, rule.is_spam, rule.scope, corrections_behind(rule, record.envelope, senders))
        for record in records
        if (rule := rule_after(record, senders)) and rule.cause == record.identity
    ]


def clear(database: Database, entry: Entry) -> None:
    """Withdraws the lessons behind an entry. The mail that they came from stays where it is.

    The next pass judges anew what they have junked, as it would after a rescue.
    """
    ledger, lessons = Ledger(database), Lessons(database)
    with database.transaction():
        lessons.withdraw(record.identity for record in entry.corrections)
        lessons.save()
        ledger.update(
            record._replace(task=Task.RECONSIDER)
            for record in ledger.caused_by(record.identity for record in entry.corrections)
            if record.state in IN_JUNK and record.mover == Mover.FILTER and not record.task
        )
