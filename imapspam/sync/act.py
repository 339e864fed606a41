"""The only changes that we make to a mailbox."""

from collections.abc import Collection

from imapspam.imap.folders import INBOX, Role
from imapspam.store.records import Reason, Record
from imapspam.sync.cases import TOUCHED_FLAGS, Decision
from imapspam.sync.reader import Reader


def act(reader: Reader, decisions: Collection[Decision]) -> list[Record]:
    """Returns the messages that were moved or copied."""
    junk = reader.folders(Role.JUNK)[0]
    done: list[Record] = []
    for source, target in ((INBOX, junk), (junk, INBOX)):
        removals = [copy for d in decisions for copy in d.remove if copy.folder == source]
        moves = {c.uid: d.record for d in decisions for c in d.transfer if c.folder == source}
        if not removals and not moves:
            continue
        reader.reopen(source, writable=True)
        if removals:
            reader.mailbox.remove([copy.uid for copy in removals])
            reader.ledger.forget_copies(removals)
        # The user may have got to a message while we were scoring it.
        rows = reader.mailbox.flags(moves).rows
        wanted = {
            uid: record
            for uid, record in moves.items()
            if uid in rows and not _stops_move(rows[uid].flags or frozenset(), record)
        }
        reader.mailbox.transfer(wanted, target)
        done += {record.identity: record for record in wanted.values()}.values()
    return done


def _stops_move(flags: frozenset[str], record: Record) -> bool:
    asked_for = record.reason in (Reason.SWEPT, Reason.UNDONE)
    return "\\deleted" in flags or (not asked_for and bool(flags & TOUCHED_FLAGS))
