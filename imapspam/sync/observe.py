"""Chooses what to look at, so that a pass costs what has changed, not what the mailbox holds."""

import sys
from dataclasses import dataclass, field

from imapspam.imap.folders import INBOX, Role
from imapspam.imap.mailbox import FolderView
from imapspam.store.records import DAY, IN_JUNK, State
from imapspam.sync.cases import Case, Presence, Sighting
from imapspam.sync.reader import RESCAN_LIMIT, SENT_LIMIT, Reader, tolerating_refusal

NEW_MAIL_SLACK = 2 * DAY
RECONSIDER_PERIOD = 3 * DAY
OTHER_FOLDER_LIMIT = 5_000  # newest arrivals read in one look at a folder
ELSEWHERE = (Role.ARCHIVE, Role.OTHER, Role.ALL, Role.TRASH)


@dataclass(frozen=True)
class Scope:
    last_pass: float
    settle_before: float = 0  # 0 unless this pass settles mail, which needs every folder
    searching: bool = False  # something left Junk lately, and may yet turn up
    after_moving: bool = False


@dataclass
class Observation:
    cases: dict[str, Case] = field(default_factory=dict)
    junk_had_visitor: bool = False
    junk_lost_mail: bool = False
    reconsider: set[str] = field(default_factory=set)


def observe(reader: Reader, scope: Scope) -> Observation:
    ledger, seen = reader.ledger, Observation()
    active = ledger.unfinished() | ledger.due(scope.settle_before)
    arrivals = _read_inbox(reader, scope)
    known = ledger.records(sighting.copy.identity for sighting in arrivals).values()

    junk = next(iter(reader.folders(Role.JUNK)), None)
    if (
        (junk and _junk_changed(reader, junk))
        or any(record.state in (*IN_JUNK, State.MOVING) for record in known)
        or active
        or scope.settle_before
        or scope.searching
    ):
        # Junk comes last: mail that leaves it meanwhile is then found by the next pass.
        read_elsewhere(reader, ELSEWHERE, trust_size=scope.after_moving)
        if junk:
            arrivals += _read_junk(reader, junk, scope, seen)
        active |= ledger.half_dragged(INBOX)
    elif arrivals:
        # All Mail's copy of what we may now move must not look like a rescue later.
        read_elsewhere(reader, (Role.ALL,))
    if arrivals:
        read_elsewhere(reader, (Role.SENT,))

    changed = [
        s for s in reader.sightings.values() if s.presence != Presence.THERE or not s.is_live
    ]
    changed += [s for s in reader.sightings.values() if s.copy.folder in reader.rebuilt]
    active |= {sighting.copy.identity for sighting in (*changed, *reader.superseded)}
    active |= seen.reconsider
    reader.recheck(ledger.copies(active))
    seen.cases = reader.cases(active)
    return seen


def fingerprint(view: FolderView) -> str:
    return f"{view.size} {view.next_uid}"


def read_elsewhere(reader: Reader, roles: tuple[Role, ...], trust_size: bool = False) -> None:
    """Without UIDNEXT only opening a folder shows for sure that it is unchanged."""
    for folder in reader.folders(*roles):
        with tolerating_refusal():
            view = reader.mailbox.peek(folder)
            if (
                reader.is_continuous(folder, view)
                and reader.stored[folder].fingerprint == fingerprint(view)
                and (view.next_uid or trust_size or not view.size)
                and not reader.retries(folder)
            ):
                continue
            most = SENT_LIMIT if reader.roles[folder] == Role.SENT else OTHER_FOLDER_LIMIT
            reader.read(folder, reader.open(folder), most, fingerprint(view))


def open_junk(reader: Reader, junk: str) -> tuple[FolderView, str]:
    """The fingerprint is empty if the server gives us no way to tell that Junk is unchanged."""
    view = reader.open(junk)
    if not view.size:
        return view, fingerprint(view)
    # The ends, since mail slides into a limited view; the flags, since clients expunge late.
    ends = reader.mailbox.uids_at(sorted({1, view.size}))
    deleted = reader.mailbox.flagged_deleted()
    if deleted is None or len(deleted) >= view.size:
        return view, ""
    return view, f"{fingerprint(view)} {ends} {len(deleted)} {sum(deleted)}"


def _read_inbox(reader: Reader, scope: Scope) -> list[Sighting]:
    # STATUS spares the server opening a large inbox. It may be stale once a folder is open.
    if not (scope.settle_before or reader.mailbox.has_opened or reader.retries(INBOX)):
        with tolerating_refusal():
            view = reader.mailbox.peek(INBOX)
            if (
                reader.is_continuous(INBOX, view)
                and view.next_uid == reader.stored[INBOX].last_uid + 1
            ):
                return []
    view = reader.open(INBOX)
    arrivals = reader.read(
        INBOX, view, sys.maxsize if reader.is_continuous(INBOX, view) else RESCAN_LIMIT
    )
    _mark_old(arrivals, scope)
    return arrivals


def _junk_changed(reader: Reader, junk: str) -> bool:
    view, now = open_junk(reader, junk)
    unchanged = reader.is_continuous(junk, view) and now and reader.stored[junk].fingerprint == now
    return not unchanged or bool(reader.retries(junk))


def _read_junk(reader: Reader, junk: str, scope: Scope, seen: Observation) -> list[Sighting]:
    view, now = open_junk(reader, junk)
    before = reader.stored[junk] if reader.is_continuous(junk, view) else None
    arrivals = reader.read(junk, view, RESCAN_LIMIT, now)
    if before:
        seen.junk_had_visitor = reader.cursors[junk].last_uid - before.last_uid > len(arrivals)
    else:
        _mark_old(arrivals, scope)
    if not before or not now or before.fingerprint != now or scope.settle_before:
        reader.recheck(reader.ledger.copies_in(junk))
    seen.junk_lost_mail = any(
        sighting.role == Role.JUNK and not sighting.may_be_live
        for sighting in (*reader.sightings.values(), *reader.superseded)
    )
    ours = set(reader.ledger.in_state(State.MOVING))
    if any(s.arrived and not s.is_old and s.copy.identity not in ours for s in arrivals):
        seen.reconsider = set(reader.ledger.in_state(State.WAITING, reader.now - RECONSIDER_PERIOD))
    return arrivals


def _mark_old(arrivals: list[Sighting], scope: Scope) -> None:
    for sighting in arrivals:
        sighting.is_old |= sighting.date < scope.last_pass - NEW_MAIL_SLACK
