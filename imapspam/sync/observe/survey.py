"""Chooses what to look at, so that a pass costs what has changed, not what the mailbox holds."""

import sys
from collections.abc import Set
from typing import NamedTuple

from imapspam.imap.folders import INBOX, Role
from imapspam.store.records import DAY, IN_JUNK, State
from imapspam.sync.cases import Observation, Sighting, Signs
from imapspam.sync.desk import Desk
from imapspam.sync.observe.folders import (
    ELSEWHERE,
    junk_has_changed,
    open_junk,
    read_changed,
    shelves,
)
from imapspam.sync.observe.reader import Reader
from imapspam.sync.observe.visitors import issued, out_of_order, share_a_counter, visitors

NEW_MAIL_SLACK = 2 * DAY
RESCAN_LIMIT = 10_000  # newest messages read in a rebuilt inbox or Junk
# After a correction, this much of the inbox's past is judged again, and this much of Junk's.
INBOX_HINDSIGHT, JUNK_HINDSIGHT = 3 * DAY, 14 * DAY


class Scope(NamedTuple):
    last_pass: float
    settle_before: float = 0  # 0 unless this round settles mail, which needs every folder
    searching: bool = False  # something left Junk lately, and may yet turn up
    allow_changed: bool = False
    met_elsewhere: int = 0  # new messages found in other folders since the inbox's last arrival


class _Junk(NamedTuple):
    """What a look at Junk showed."""

    signs: Signs
    issued: range = range(0)
    gained_mail: bool = False  # other than by our own moves


def observe(desk: Desk, scope: Scope) -> Observation:
    """Looks at Junk and the inbox and, only if that could matter, at the other folders."""
    ledger, listing, reader = desk.ledger, desk.listing, Reader(desk, _old_before(desk, scope))
    wanted = ledger.unfinished() | ledger.due(scope.settle_before)
    wanted -= desk.unreadable.resting_messages()
    is_busy = wanted or scope.settle_before or scope.searching or scope.allow_changed
    junk = _survey(reader, scope) if is_busy or junk_has_changed(reader) else None

    view = desk.open(INBOX)
    before = reader.stored[INBOX] if reader.is_continuous(INBOX, view) else None
    arrivals = reader.read(INBOX, view, sys.maxsize if before else RESCAN_LIMIT)
    if scope.settle_before or reader.has_shrunk(INBOX):
        wanted |= ledger.watched()
    if not (junk or wanted or reader.changed()):
        return reader.observation(set(), Signs())
    watched_junk = listing.folders(Role.JUNK)
    listing.refresh()
    wanted |= _in_question(reader, scope, junk)
    # Now, because opening a large inbox a second time can cost the server more than all the rest.
    reader.recheck(c for c in ledger.copies(wanted | reader.changed()) if c.folder == INBOX)

    uids = issued(before, reader.cursors[INBOX]) if before else range(0)
    inbox_visitors = visitors(uids, reader.listed[INBOX])
    if not view.next_uid:  # the gap shows only now, so its visitors may have turned up before
        inbox_visitors = max(inbox_visitors - scope.met_elsewhere, 0)
    # Without UIDNEXT, a gap in the inbox is the only sign of another machine's move.
    is_unexplained = inbox_visitors and not view.next_uid
    junk_is_another = listing.folders(Role.JUNK) != watched_junk
    if not junk and (junk_is_another or is_unexplained or _needs_survey(reader, arrivals)):
        junk = _survey(reader, scope)
        wanted |= _in_question(reader, scope, junk)
    # Sent tells contacts and replies. All Mail's copy of what we may now move must not look like
    # a rescue later.
    if arrivals or (junk and junk.gained_mail):
        read_changed(reader, (Role.SENT, Role.ALL) if arrivals else (Role.SENT,))

    signs = junk.signs._replace(inbox_visitors=inbox_visitors) if junk else Signs()
    if junk and share_a_counter(uids, junk.issued):
        signs = signs._replace(inbox_visitors=0, junk_visitors=0)
    if before:
        reader.note(out_of_order(arrivals, before))
    return _look_at(reader, wanted | reader.changed(), signs)


def observe_messages(desk: Desk, identities: Set[str]) -> Observation:
    """Looks only at the known copies of some messages."""
    desk.listing.refresh()
    return _look_at(Reader(desk), identities, Signs())


def recall_messages(desk: Desk, identities: Set[str]) -> Observation:
    """Returns what the ledger says of some messages, without asking the server."""
    return Reader(desk).observation(identities, Signs())


def _look_at(reader: Reader, identities: Set[str], signs: Signs) -> Observation:
    reader.recheck(reader.desk.ledger.copies(identities))
    folders = (folder for folder, _ in reader.sightings)
    shrunk = list(filter(reader.has_shrunk, reader.listing.folders(Role.ARCHIVE, Role.OTHER)))
    signs = signs._replace(
        shelves=shelves(reader, folders), shrunk=shrunk[0] if len(shrunk) == 1 else ""
    )
    return reader.observation(identities, signs)


def _old_before(desk: Desk, scope: Scope) -> float:
    """Our clock may be fast and a message's date may be false, so both must call mail old."""
    latest = max((cursor.latest for cursor in desk.ledger.cursors().values()), default=0)
    return min(scope.last_pass, latest) - NEW_MAIL_SLACK


def _needs_survey(reader: Reader, arrivals: list[Sighting]) -> bool:
    """Tells whether the inbox gained former junk, or lost mail that we are watching."""
    known = reader.desk.ledger.records(sighting.copy.identity for sighting in arrivals).values()
    return bool(reader.lost_from(Role.INBOX)) or any(record.state in IN_JUNK for record in known)


def _survey(reader: Reader, scope: Scope) -> _Junk:
    """Reads every folder that junk can go to, and Junk."""
    reader.listing.refresh()
    is_thorough = bool(scope.settle_before or scope.searching)
    # Junk comes last: mail that leaves it meanwhile is then found by the next pass.
    read_changed(reader, ELSEWHERE, trust_size=not is_thorough)
    if not reader.listing.folders(Role.JUNK):
        return _Junk(Signs(junk_is_new=True))
    junk = _read_junk(reader, reader.listing.folders(Role.JUNK)[0], scope)
    has_lost_mail = bool(reader.lost_from(Role.JUNK))
    if has_lost_mail and junk.signs.junk_hides_visitors and not is_thorough:
        read_changed(reader, ELSEWHERE)
    # All Mail also shows what is filed under a label such as "Spam 2026".
    if (has_lost_mail or scope.searching) and reader.listing.folders(Role.ALL):
        read_changed(reader, (Role.IGNORED,))
    return junk


def _read_junk(reader: Reader, junk: str, scope: Scope) -> _Junk:
    ledger = reader.desk.ledger
    view, fingerprint = open_junk(reader, junk)
    before = reader.stored[junk] if reader.is_continuous(junk, view) else None
    is_unchanged = fingerprint and reader.is_unchanged(junk, view, fingerprint)
    arrivals = reader.read(junk, view, RESCAN_LIMIT, fingerprint)
    if not is_unchanged or scope.settle_before:
        reader.recheck(ledger.copies_in(junk))
    uids = issued(before, reader.cursors[junk]) if before else range(0)
    signs = Signs(
        junk_visitors=visitors(uids, reader.listed[junk]),
        junk_hides_visitors=not view.next_uid,
        junk_has_unreadable=reader.desk.unreadable.is_any_in(junk),
        junk_size=before.size if before else 0,
        junk_is_new=not before,
    )
    ours = ledger.in_state(State.MOVING)
    gained = any(sighting.arrived and sighting.copy.identity not in ours for sighting in arrivals)
    return _Junk(signs, uids, gained)


def _in_question(reader: Reader, scope: Scope, junk: _Junk | None) -> set[str]:
    """Returns the messages whose fate the changes in Junk may affect."""
    if not junk:
        return set()
    ledger, now = reader.desk.ledger, reader.desk.now
    wanted = ledger.half_dragged(INBOX)
    if junk.gained_mail:
        wanted |= ledger.in_state(State.WAITING, seen_after=now - INBOX_HINDSIGHT)
    turned_up = {
        sighting.copy.identity
        for sighting in reader.sightings.values()
        if sighting.arrived and sighting.role != Role.JUNK
    }
    may_have_rescue = reader.lost_from(Role.JUNK) or any(
        record.state in IN_JUNK for record in ledger.records(turned_up).values()
    )
    if may_have_rescue or scope.allow_changed:
        wanted |= ledger.in_state(*IN_JUNK, seen_after=now - JUNK_HINDSIGHT)
    return wanted
