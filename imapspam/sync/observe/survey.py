"""Chooses what to look at, so that a pass costs what has changed, not what the mailbox holds."""

import sys
from collections.abc import Set
from typing import NamedTuple

from imapspam.imap.folders import INBOX, Role
from imapspam.store.records import IN_JUNK, State
from imapspam.sync.cases import INBOX_HINDSIGHT, JUNK_HINDSIGHT, Observation, Sighting, Signs
from imapspam.sync.desk import Desk
from imapspam.sync.observe.folders import (
    ELSEWHERE,
    busy_folders,
    junk_has_changed,
    open_junk,
    read_changed,
    shelves,
)
from imapspam.sync.observe.reader import Reader

RESCAN_LIMIT = 10_000  # newest messages read in a rebuilt inbox or Junk


class Scope(NamedTuple):
    last_pass: float
    settle_before: float = 0  # 0 unless this round settles mail, which needs every folder
    searching: bool = False  # something left Junk lately, and may yet turn up
    allow_changed: bool = False


class _Junk(NamedTuple):
    """What a look at Junk showed."""

    signs: Signs
    gained_mail: bool = False  # other than by our own moves


def observe(desk: Desk, scope: Scope) -> Observation:
    """Looks at Junk and the inbox and, only if that could matter, at the other folders."""
    ledger, listing, reader = desk.ledger, desk.listing, Reader(desk, scope.last_pass)
    wanted = ledger.unfinished() | ledger.due(scope.settle_before)
    wanted -= desk.unreadable.resting_messages()
    is_busy = wanted or scope.settle_before or scope.searching or scope.allow_changed
    junk = _survey(reader, scope) if is_busy or junk_has_changed(reader) else None

    if not junk:
        read_changed(reader, busy_folders(reader), trust_size=True)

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

    junk_is_another = listing.folders(Role.JUNK) != watched_junk
    if not junk and (junk_is_another or _needs_survey(reader)):
        junk = _survey(reader, scope)
        wanted |= _in_question(reader, scope, junk)
    # Sent tells contacts and replies. All Mail's copy of what we may now move must not look like
    # a rescue later.
    if arrivals or (junk and junk.gained_mail):
        read_changed(reader, listing.folders(Role.SENT, *([Role.ALL] if arrivals else [])))
    return _look_at(reader, wanted | reader.changed(), junk.signs if junk else Signs())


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
    return reader.observation(identities, signs._replace(shelves=shelves(reader, folders)))


def _needs_survey(reader: Reader) -> bool:
    """Tells whether former junk has turned up, or the inbox has lost mail that we are watching."""
    arrivals = (seen.copy.identity for seen in reader.sightings.values() if seen.arrived)
    known = reader.desk.ledger.records(arrivals).values()
    return bool(reader.lost_from(Role.INBOX)) or any(record.state in IN_JUNK for record in known)


def _survey(reader: Reader, scope: Scope) -> _Junk:
    """Reads every folder that junk can go to, and Junk."""
    reader.listing.refresh()
    is_thorough = bool(scope.settle_before or scope.searching)
    # Junk comes last: mail that leaves it meanwhile is then found by the next pass.
    elsewhere = reader.listing.folders(*ELSEWHERE)
    read_changed(reader, elsewhere, trust_size=not is_thorough)
    junk = _read_junk(reader, scope)
    has_lost_mail = bool(reader.lost_from(Role.JUNK))
    has_no_uidnext = not any(cursor.next_uid for cursor in reader.cursors.values())
    if has_lost_mail and has_no_uidnext and not is_thorough:
        read_changed(reader, elsewhere)
    # All Mail also shows what is filed under a label such as "Spam 2026".
    if (has_lost_mail or scope.searching) and reader.listing.folders(Role.ALL):
        read_changed(reader, reader.listing.folders(Role.IGNORED))
    return junk


def _read_junk(reader: Reader, scope: Scope) -> _Junk:
    ledger, folders = reader.desk.ledger, reader.listing.folders(Role.JUNK)
    arrivals: list[Sighting] = []
    continuous = []
    for junk in folders:
        view, fingerprint = open_junk(reader, junk)
        if reader.is_continuous(junk, view):
            continuous.append(reader.stored[junk])
        is_unchanged = fingerprint and reader.is_unchanged(junk, view, fingerprint)
        arrivals += reader.read(junk, view, RESCAN_LIMIT, fingerprint)
        if not is_unchanged or scope.settle_before:
            reader.recheck(ledger.copies_in(junk))
    signs = Signs(
        junk_has_unreadable=any(map(reader.desk.unreadable.is_any_in, folders)),
        junk_size=sum(cursor.size for cursor in continuous),
        junk_is_new=not continuous or len(continuous) < len(folders),
    )
    ours = ledger.in_state(State.MOVING)
    gained = any(sighting.arrived and sighting.copy.identity not in ours for sighting in arrivals)
    return _Junk(signs, gained)


def _in_question(reader: Reader, scope: Scope, junk: _Junk | None) -> set[str]:
    """Returns the messages whose fate the changes in Junk may affect."""
    if not junk:
        return set()
    ledger, now = reader.desk.ledger, reader.desk.now
    wanted = ledger.half_dragged(INBOX)
    if junk.gained_mail:
        wanted |= ledger.in_state(State.WAITING, since=now - INBOX_HINDSIGHT)
    turned_up = {
        sighting.copy.identity
        for sighting in reader.sightings.values()
        if sighting.arrived and sighting.role != Role.JUNK
    }
    may_have_rescue = reader.lost_from(Role.JUNK) or any(
        record.state in IN_JUNK for record in ledger.records(turned_up).values()
    )
    if may_have_rescue or scope.allow_changed:
        wanted |= ledger.in_state(*IN_JUNK, since=now - JUNK_HINDSIGHT)
    return wanted
