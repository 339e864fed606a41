"""The only changes that we make to a mailbox."""

from collections.abc import Collection

from imapspam.imap.folders import INBOX, Role
from imapspam.store.records import Cursor, Mover, Record
from imapspam.sync.act.store import claim_keyword
from imapspam.sync.cases import KEYWORD_PREFIX, TOUCHED_FLAGS, Observation
from imapspam.sync.decisions import Decision, Move, Remove, Return
from imapspam.sync.desk import Desk

MOVED_KEYWORD = f"{KEYWORD_PREFIX}moved"
ABANDONED_CLAIM = 3600  # seconds after which another machine is taken to have given up its move


def carry_out(desk: Desk, seen: Observation, decisions: Collection[Decision]) -> bool:
    """Returns whether there was anything to move."""
    outbound, inbound = (_by_uid(decisions, kind) for kind in (Move, Return))
    if desk.is_rehearsal:
        _report(desk, outbound, desk.report.moved)
        _report(desk, inbound, desk.report.returned)
        return False
    inbox, junk = seen.cursors[INBOX], seen.cursors[desk.listing.folders(Role.JUNK)[0]]
    for folder in (inbox, junk):
        _remove_originals(desk, folder, decisions)
    if outbound:
        _report(desk, _transfer(desk, outbound, inbox, junk), desk.report.moved)
    if inbound:
        _report(desk, _transfer(desk, inbound, junk, inbox), desk.report.returned)
    return bool(outbound or inbound)


def _report(desk: Desk, moves: dict[int, Record], listed: list[Record]) -> None:
    records = {record.identity: record for record in moves.values()}
    listed += records.values()
    desk.transferred |= records.keys()


def _by_uid(decisions: Collection[Decision], kind: type[Move] | type[Return]) -> dict[int, Record]:
    return {
        copy.uid: decision.record
        for decision in decisions
        for action in decision.actions
        if isinstance(action, kind)
        for copy in action.originals
    }


def _remove_originals(desk: Desk, folder: Cursor, decisions: Collection[Decision]) -> None:
    removals = filter(None, (decision.action(Remove) for decision in decisions))
    copies = [c for removal in removals for c in removal.originals if c.folder == folder.name]
    if copies:
        desk.reopen(folder, writable=True)
        desk.mailbox.remove([copy.uid for copy in copies])
        desk.ledger.forget_copies(copies)


def _transfer(
    desk: Desk, moves: dict[int, Record], source: Cursor, target: Cursor
) -> dict[int, Record]:
    """Returns the messages that were moved or copied."""
    desk.reopen(source, writable=True)
    mailbox, flags = desk.mailbox, _flags(desk, moves)
    # The user may have got to a message while we were scoring it.
    uids = [uid for uid in flags if not _is_too_late(flags[uid], moves[uid], source)]
    # MOVE takes the original with it, but two machines can each COPY it.
    if not mailbox.moves_atomically and mailbox.keeps_keywords and source.name == INBOX:
        uids = _claimed(desk, {uid: moves[uid] for uid in uids}, flags)
    elif not mailbox.moves_atomically and _has_grown(desk, target):
        uids = []
    elif uids and mailbox.keeps_keywords:
        mailbox.add_keyword(uids, MOVED_KEYWORD)
    mailbox.transfer(uids, target.name)
    return {uid: moves[uid] for uid in uids}


def _flags(desk: Desk, uids: Collection[int]) -> dict[int, frozenset[str]]:
    rows = desk.mailbox.flags(list(uids)).rows
    return {uid: row.flags or frozenset() for uid, row in rows.items()}


def _is_too_late(flags: frozenset[str], record: Record, source: Cursor) -> bool:
    needs_unread = source.name == INBOX and record.mover != Mover.SWEEP
    return "\\deleted" in flags or (needs_unread and bool(flags & TOUCHED_FLAGS))


def _has_grown(desk: Desk, target: Cursor) -> bool:
    """Tells whether mail has come since we looked. It may be another machine's copy."""
    view = desk.mailbox.peek_all([target.name]).get(target.name)
    return view is not None and view.size > target.size


def _claimed(desk: Desk, moves: dict[int, Record], flags: dict[int, frozenset[str]]) -> list[int]:
    """Sets our keyword on messages, and returns those that no other machine is moving."""
    ours = claim_keyword(desk.database)

    def is_free(uid: int, marks: frozenset[str], is_before_claim: bool) -> bool:
        claims = {flag for flag in marks if flag.startswith(KEYWORD_PREFIX)}
        waited = desk.now - moves[uid].changed_at
        if not claims or moves[uid].mover == Mover.SWEEP or waited > ABANDONED_CLAIM:
            return True
        # If two machines claimed it at once, both stood back, and one goes at its next pass.
        if waited:
            return min(claims) == ours
        # Our keyword is there too early if the other machine was set up from our backup.
        return claims == {ours} and not is_before_claim

    wanted = [uid for uid in moves if is_free(uid, flags[uid], is_before_claim=True)]
    if not wanted:
        return []
    desk.mailbox.add_keyword(wanted, ours)
    after = _flags(desk, wanted)
    return [uid for uid in after if is_free(uid, after[uid], is_before_claim=False)]
