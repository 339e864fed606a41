"""Chooses what to look at, so that a pass costs what has changed, not what the mailbox holds."""

import sys
from dataclasses import dataclass, field

from imapspam.imap.folders import INBOX, Role
from imapspam.imap.mailbox import FolderView
from imapspam.store.records import DAY, IN_JUNK, State
from imapspam.sync.cases import Case, Presence, Sighting
from imapspam.sync.reader import RESCAN_LIMIT, Reader, tolerating_refusal

NEW_MAIL_SLACK = 2 * DAY
RECONSIDER_PERIOD = 3 * DAY
# The newest messages read in one look at a folder other than the inbox and Junk.
ARRIVALS_LIMIT, UNFAMILIAR_FOLDER_LIMIT = 5_000, 1_000
SEARCHABLE_SIZE = 50_000  # a longer answer could pass the limit on a line of response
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
    surveys = bool(active or scope.settle_before or scope.searching) or _junk_changed(reader)
    if surveys:
        active |= _survey(reader, scope, seen)

    view = reader.open(INBOX)
    most = sys.maxsize if reader.is_continuous(INBOX, view) else RESCAN_LIMIT
    arrivals = reader.read(INBOX, view, most)
    if not (surveys or reader.sightings or reader.superseded):
        return seen
    watched_junk = reader.folders(Role.JUNK)
    reader.listing.refresh()
    _mark_old(arrivals, scope)
    # Now, because opening a large inbox a second time can cost the server more than all the rest.
    reader.recheck(
        copy for copy in ledger.copies(active | _changed(reader)) if copy.folder == INBOX
    )

    known = ledger.records(sighting.copy.identity for sighting in arrivals).values()
    junk_is_another = reader.folders(Role.JUNK) != watched_junk
    if not surveys and (junk_is_another or any(record.state in IN_JUNK for record in known)):
        active |= _survey(reader, scope, seen)
    if arrivals:  # All Mail's copy of what we may now move must not look like a rescue later
        read_elsewhere(reader, (Role.ALL,))
    if any(s.arrived and s.role in (Role.INBOX, Role.JUNK) for s in reader.sightings.values()):
        read_elsewhere(reader, (Role.SENT,))

    active |= _changed(reader)
    reader.recheck(ledger.copies(active))
    seen.cases = reader.cases(active)
    return seen


def _survey(reader: Reader, scope: Scope, seen: Observation) -> set[str]:
    """Reads every folder that junk can go to. Returns the messages that need a fresh look."""
    reader.listing.refresh()
    # Junk comes last: mail that leaves it meanwhile is then found by the next pass.
    read_elsewhere(reader, ELSEWHERE, trust_size=scope.after_moving)
    for junk in reader.folders(Role.JUNK):
        _read_junk(reader, junk, scope, seen)
    return reader.ledger.half_dragged(INBOX) | seen.reconsider


def _changed(reader: Reader) -> set[str]:
    return {
        sighting.copy.identity
        for sighting in (*reader.sightings.values(), *reader.superseded)
        if sighting.presence != Presence.THERE
        or not sighting.is_live
        or sighting.copy.folder in reader.rebuilt
    }


def fingerprint(view: FolderView) -> str:
    return f"{view.size} {view.next_uid}"


def read_elsewhere(reader: Reader, roles: tuple[Role, ...], trust_size: bool = False) -> None:
    """Without UIDNEXT only opening a folder shows for sure that it is unchanged."""
    for folder in reader.folders(*roles):
        with tolerating_refusal():
            view = reader.mailbox.peek(folder)
            conclusive = view.next_uid or trust_size or not view.size
            if conclusive and reader.is_unchanged(folder, view, fingerprint(view)):
                continue
            everything = reader.roles[folder] == Role.SENT or reader.is_continuous(folder, view)
            most = ARRIVALS_LIMIT if everything else UNFAMILIAR_FOLDER_LIMIT
            reader.read(folder, reader.open(folder), most, fingerprint(view))


def open_junk(reader: Reader, junk: str) -> tuple[FolderView, str]:
    """The fingerprint is empty if the server gives us no way to tell that Junk is unchanged."""
    view = reader.open(junk)
    if not view.size:
        return view, fingerprint(view)
    # The ends, since mail slides into a limited view; the flags, since clients expunge late.
    ends = reader.mailbox.uids_at(sorted({1, view.size}))
    deleted = reader.mailbox.flagged_deleted() if view.size <= SEARCHABLE_SIZE else []
    if deleted is None or len(deleted) >= view.size:
        return view, ""
    return view, f"{fingerprint(view)} {ends} {len(deleted)} {sum(deleted)}"


def _junk_changed(reader: Reader) -> bool:
    for junk in reader.folders(Role.JUNK):
        with tolerating_refusal():  # it may have been renamed or deleted
            view, now = open_junk(reader, junk)
            return not (now and reader.is_unchanged(junk, view, now))
    return True


def _read_junk(reader: Reader, junk: str, scope: Scope, seen: Observation) -> None:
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


def _mark_old(arrivals: list[Sighting], scope: Scope) -> None:
    for sighting in arrivals:
        sighting.is_old |= sighting.date < scope.last_pass - NEW_MAIL_SLACK
