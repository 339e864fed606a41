"""The only changes that we make to a mailbox."""

from collections import defaultdict
from collections.abc import Collection
from itertools import groupby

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
    moves = [
        (d, action) for d in decisions for action in d.actions if isinstance(action, Move | Return)
    ]
    if not desk.is_rehearsal:
        _remove_originals(desk, seen, decisions)
    routes: dict[tuple[str, str], dict[int, Record]] = defaultdict(dict)
    junk = next(iter(desk.listing.folders(Role.JUNK)), "")
    for decision, action in moves:
        for copy in action.originals:
            target = junk if isinstance(action, Move) else INBOX
            routes[copy.folder, target][copy.uid] = decision.record
    for (source, target), records in sorted(routes.items()):
        if not desk.is_rehearsal:
            records = _transfer(desk, records, seen.cursors[source], seen.cursors[target])
        _report(desk, records, desk.report.returned if target == INBOX else desk.report.moved)
    return bool(routes) and not desk.is_rehearsal


def _report(desk: Desk, moves: dict[int, Record], listed: list[Record]) -> None:
    records = {record.identity: record for record in moves.values()}
    listed += records.values()
    desk.transferred |= records.keys()


def _remove_originals(desk: Desk, seen: Observation, decisions: Collection[Decision]) -> None:
    removals = filter(None, (decision.action(Remove) for decision in decisions))
    originals = sorted(copy for removal in removals for copy in removal.originals)
    for folder, group in groupby(originals, key=lambda copy: copy.folder):
        copies = list(group)
        desk.reopen(seen.cursors[folder], writable=True)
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
