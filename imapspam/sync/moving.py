"""The only changes that we make to a mailbox."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby

from imapspam.imap.folders import INBOX, Role
from imapspam.store.database import Database, Note
from imapspam.store.ledger import Ledger
from imapspam.store.records import Cursor, Mover, Record, State
from imapspam.sync.cases import KEYWORD_PREFIX, Decision, Move, Remove, Return
from imapspam.sync.decide.moves import is_too_late, may_copy
from imapspam.sync.folders import Folders

MOVED_KEYWORD = f"{KEYWORD_PREFIX}moved"

_CLAIM_KEYWORD = Note("claim_keyword", str, "")

Moves = dict[int, Record]  # by the UID of the original


def claim_keyword(database: Database) -> str:
    """Returns this installation's own keyword, which tells two machines' moves apart."""
    if not _CLAIM_KEYWORD.read(database):
        _CLAIM_KEYWORD.write(database, f"{KEYWORD_PREFIX}{os.urandom(2).hex()}")
    return _CLAIM_KEYWORD.read(database)


def carry_out(
    folders: Folders,
    database: Database,
    cursors: Mapping[str, Cursor],
    decisions: Collection[Decision],
    now: float,
) -> Iterator[Record]:
    """Removes the originals whose copies were seen, then moves mail. Yields what has moved."""
    removals = filter(None, (decision.action(Remove) for decision in decisions))
    originals = sorted(copy for removal in removals for copy in removal.originals)
    for folder, group in groupby(originals, key=lambda copy: copy.folder):
        copies = list(group)
        folders.reopen(cursors[folder], writable=True)
        folders.mailbox.remove([copy.uid for copy in copies])
        Ledger(database).forget_copies(copies)
    for (source, target), moves in sorted(_routes(folders, decisions).items()):
        folders.reopen(cursors[source], writable=True, for_flags_of=moves)
        ours = claim_keyword(database)
        uids, keyword = _ready_to_go(folders, moves, cursors[target], ours, now)
        folders.mailbox.transfer(uids, target, keyword)
        yield from {moves[uid].identity: moves[uid] for uid in uids}.values()


def _routes(folders: Folders, decisions: Collection[Decision]) -> dict[tuple[str, str], Moves]:
    """Groups the moves by their source and target."""
    routes: dict[tuple[str, str], Moves] = defaultdict(dict)
    for record, _, actions in decisions:
        for action in actions:
            if isinstance(action, Move | Return):
                for copy in action.originals:
                    routes[copy.folder, target_of(folders, record)][copy.uid] = record
    return routes


def target_of(folders: Folders, record: Record) -> str:
    """Returns the folder that a message is on its way to."""
    if record.state == State.MOVING:
        return folders.unsure if record.mover == Mover.UNSURE else folders.junk
    return record.home if folders.roles.get(record.home) == Role.INBOX else INBOX


def _ready_to_go(
    folders: Folders, moves: Moves, target: Cursor, ours: str, now: float
) -> tuple[list[int], str]:
    """Returns the messages that may still be moved, and the keyword that they yet need."""
    mailbox, flags = folders.mailbox, _flags(folders, moves)
    uids = [uid for uid in flags if not is_too_late(moves[uid], flags[uid])]
    # MOVE takes the original with it, but two machines can each COPY it.
    is_outbound = all(record.state == State.MOVING for record in moves.values())
    if not mailbox.moves_atomically and mailbox.keeps_keywords and is_outbound:
        wanted = [uid for uid in uids if may_copy(moves[uid], flags[uid], ours, False, now)]
        mailbox.add_keyword(wanted, ours)
        flags = _flags(folders, wanted)
        return [uid for uid in flags if may_copy(moves[uid], flags[uid], ours, True, now)], ""
    if not mailbox.moves_atomically and _has_grown(folders, target):
        return [], ""
    return uids, MOVED_KEYWORD


def _flags(folders: Folders, uids: Collection[int]) -> dict[int, frozenset[str]]:
    rows = folders.mailbox.flags(list(uids)).rows
    return {uid: row.flags or frozenset() for uid, row in rows.items()}


def _has_grown(folders: Folders, target: Cursor) -> bool:
    """Tells whether mail has come since we looked. It may be another machine's copy."""
    view = folders.mailbox.peek_all([target.name]).get(target.name)
    return view is not None and view.size > target.size
