"""Reads folders against the ledger: which copies are new, still there, or gone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from typing import TYPE_CHECKING

from imapspam.imap.folders import Role
from imapspam.imap.mailbox import FolderView
from imapspam.imap.wire import Row
from imapspam.store.database import Database
from imapspam.store.ledger import Contact, Ledger
from imapspam.store.records import DAY, Copy, Cursor
from imapspam.sync.cases import Case, FolderFacts, Observation, OwnFolder, Presence, Sighting
from imapspam.sync.folders import Folders, tolerating_refusal
from imapspam.sync.unreadable import Unreadable

if TYPE_CHECKING:
    from imapspam.sync.headers import KnownEnvelopes

# Mail that is dated this long before our last pass was not delivered to the folder where it turns
# up. The inbox allows more, since servers fetch mail from other accounts and keep its date.
DELIVERY_DELAY, FETCHING_DELAY = 15 * 60, 2 * DAY
MAX_DATE_AHEAD = 7 * DAY  # a later date is more likely made up than our clock is slow


class Scanner:
    """Gathers one observation."""

    def __init__(
        self,
        folders: Folders,
        database: Database,
        unreadable: Unreadable,
        now: float,
        last_pass: float,
        envelopes: "KnownEnvelopes",
    ) -> None:
        self.folders, self.ledger, self.unreadable = folders, Ledger(database), unreadable
        self._database, self._now, self._envelopes = database, now, envelopes
        self._stored = self.ledger.cursors()
        # Our clock may be fast and a message's date may be false, so both must call mail old.
        latest = max((cursor.latest for cursor in self._stored.values()), default=0)
        self._last_pass = min(last_pass, latest)
        self.cursors = dict(self._stored)
        self.sightings: dict[tuple[str, int], Sighting] = {}
        self.contacts: set[tuple[Contact, str]] = set()
        self.junk_views: dict[str, FolderView] = {}  # from a look that read no mail
        self._arrived: Counter[str] = Counter()  # in each folder that was read
        self._superseded: list[Sighting] = []  # copies that a rebuilt folder no longer has
        self._rebuilt: set[str] = set()

    def is_continuous(self, folder: str, view: FolderView) -> bool:
        """Tells whether the UIDs that we noted in this folder still mean the same messages."""
        cursor = self.cursors.get(folder)
        return (
            cursor is not None
            and (cursor.validity, cursor.role) == (view.validity, self.folders.roles[folder])
            and not 0 < view.next_uid <= cursor.last_uid
        )

    def is_unchanged(self, folder: str, view: FolderView, fingerprint: str) -> bool:
        return (
            self.is_continuous(folder, view)
            and self.cursors[folder].fingerprint == fingerprint
            and not self._retries(folder)
        )

    def read(self, folder: str, view: FolderView, most: int, fingerprint: str = "") -> None:
        """Notes the open folder's arrivals, or its newest messages if it is new to us."""
        role, before = self.folders.roles[folder], self.cursors.get(folder)
        continuous = self.is_continuous(folder, view)
        cursor = self.cursors[folder] if continuous else Cursor(folder, role, view.validity)
        if not continuous:
            self.unreadable.forget_folder(folder)
        uids = self.folders.mailbox.uids_above(view, cursor.last_uid, most)
        self._arrived[folder] += len(uids)
        found = self._fetch(folder, uids)
        # In the inbox, never step over a UID that the server has promised but does not yet show.
        promised = 0 if role == Role.INBOX else view.next_uid - 1
        latest = max([cursor.latest, *(sighting.date for sighting in found)])
        is_partly_read = not continuous and view.size > len(uids)
        self.cursors[folder] = cursor._replace(
            last_uid=max(cursor.last_uid, promised, *uids[-1:]),
            fingerprint=fingerprint,
            latest=latest,
            horizon=latest if is_partly_read else cursor.horizon,
            size=view.size,
            next_uid=view.next_uid,
        )
        if before and not continuous:
            found = self._matched_again(before, found)
        self._note(found)

    def skip_to_end(self, folder: str, view: FolderView, fingerprint: str) -> None:
        """Takes all that a folder holds as read."""
        last_uid = max(view.next_uid - 1, 0)
        if view.size and not view.next_uid:
            view = self.folders.open(folder)
            last_uid = max(self.folders.mailbox.uids_above(view, 0, 1), default=0)
        role = self.folders.roles[folder]
        self.cursors[folder] = Cursor(
            folder, role, view.validity, last_uid, fingerprint, size=view.size
        )

    def recheck(self, copies: Iterable[Copy]) -> None:
        """Finds out whether known copies are still there, and with which flags."""
        by_folder = defaultdict(list)
        for copy in filter(self._needs_checking, copies):
            by_folder[copy.folder].append(copy)
        for folder, unchecked in by_folder.items():
            with tolerating_refusal():  # its copies then stay unchecked
                self.folders.reopen(self.cursors[folder], for_flags_of=[c.uid for c in unchecked])
                self._note_flags(folder, unchecked)

    def changed(self) -> set[str]:
        """Returns the messages of which a copy has come, gone or been given a new UID."""
        return {
            sighting.copy.identity
            for sighting in (*self.sightings.values(), *self._superseded)
            if sighting.presence != Presence.THERE
            or not sighting.is_live
            or sighting.copy.folder in self._rebuilt
        }

    def has_shrunk(self, folder: str) -> bool:
        before = self._stored.get(folder)
        if not before or folder not in self._arrived or folder in self._rebuilt:
            return False
        return self.cursors[folder].size < before.size + self._arrived[folder]

    def arrivals_in(self, *roles: Role) -> set[str]:
        return {s.copy.identity for s in self.sightings.values() if s.arrived and s.role in roles}

    def has_lost_from(self, role: Role) -> bool:
        sightings = (*self.sightings.values(), *self._superseded)
        return any(sighting.role == role and not sighting.may_be_live for sighting in sightings)

    def observation(self, identities: Set[str]) -> Observation:
        self.folders.mailbox.forget_answers()
        ledger, roles = self.ledger, self.folders.roles
        unchecked = [
            Sighting(copy, roles[copy.folder], Presence.UNCHECKED)
            for copy in filter(self._needs_checking, ledger.copies(identities))
        ]
        by_message = defaultdict(list)
        for sighting in (*self.sightings.values(), *self._superseded, *unchecked):
            by_message[sighting.copy.identity].append(sighting)
        records, lessons = ledger.records(identities), ledger.lessons(identities)
        cases = {
            identity: Case(
                records.get(identity), tuple(by_message[identity]), lessons.get(identity)
            )
            for identity in sorted(identities)
        }
        cursors = {name: cursor for name, cursor in self.cursors.items() if name in roles}
        return Observation(cases, cursors, self._facts(), self.contacts)

    def _facts(self) -> FolderFacts:
        junks, cursors = self.folders.having(Role.JUNK), self.cursors
        trashes = self.folders.having(Role.TRASH)
        familiar = [self._stored[j] for j in junks if j in self._stored and j not in self._rebuilt]
        own = {folder for (folder, _), seen in self.sightings.items() if seen.role == Role.OTHER}
        return FolderFacts(
            unsure=self.folders.unsure,
            has_trash=bool(trashes),
            trash_is_used=any(
                cursors[t].size or cursors[t].last_uid for t in trashes if t in cursors
            ),
            junk_size=sum(cursor.size for cursor in familiar),
            junk_is_new=len(familiar) < len(junks),
            junk_has_unreadable=any(map(self.unreadable.is_any_in, junks)),
            own_folders={folder: OwnFolder(*self.ledger.contents(folder)) for folder in own},
        )

    def _note(self, sightings: Iterable[Sighting]) -> None:
        self.sightings |= {(seen.copy.folder, seen.copy.uid): seen for seen in sightings}

    def _fetch(self, folder: str, uids: list[int]) -> list[Sighting]:
        """Reads the headers of these messages, and of those that failed to come before."""
        role, retries = self.folders.roles[folder], self._retries(folder)
        if not (wanted := {*uids, *retries}):
            return []
        from imapspam.sync.headers import HeaderReader  # a quiet pass loads no parser

        reader = HeaderReader(self.folders.mailbox, self._database, self.unreadable, folder)
        if role == Role.SENT:
            self.contacts |= reader.contacts(wanted)
            return []
        old_before = self._last_pass - (DELIVERY_DELAY if role == Role.JUNK else FETCHING_DELAY)
        found, latest = [], 0.0
        with_bounces = role in (Role.INBOX, Role.JUNK)
        for row, envelope in reader.envelopes(wanted, with_bounces, self._envelopes):
            date = self._date(row)
            found.append(
                Sighting(
                    Copy(folder, row.uid, envelope.identity),
                    role,
                    Presence.NEW,
                    row.flags or frozenset(),
                    envelope,
                    date,
                    row.size,
                    is_old=date < old_before and row.uid not in retries,
                    is_out_of_order=date < latest - DELIVERY_DELAY,
                )
            )
            latest = max(latest, min(date, self._now))
        return found

    def _date(self, row: Row) -> float:
        now = self._now
        return row.date if row.date and row.date < now + MAX_DATE_AHEAD else now

    def _retries(self, folder: str) -> set[int]:
        """Returns the UIDs whose headers failed to come before, and are due again."""
        due = self.unreadable.due_in(folder)
        return due and due - {copy.uid for copy in self.ledger.copies_in(folder)}

    def _needs_checking(self, copy: Copy) -> bool:
        return (
            copy.folder in self.folders.roles
            and copy.folder in self.cursors
            and copy.folder not in self._rebuilt
            and (copy.folder, copy.uid) not in self.sightings
        )

    def _note_flags(self, folder: str, copies: list[Copy]) -> None:
        fetched = self.folders.mailbox.flags([copy.uid for copy in copies])
        unanswered = {*fetched.refused, *fetched.postponed}
        role = self.folders.roles[folder]
        for copy in copies:
            if row := fetched.rows.get(copy.uid):
                self._note([Sighting(copy, role, Presence.THERE, row.flags or frozenset())])
            elif copy.uid not in unanswered:
                self._note([Sighting(copy, role, Presence.GONE)])

    def _matched_again(self, before: Cursor, found: list[Sighting]) -> list[Sighting]:
        """Gives the copies that we knew in a rebuilt folder their new UIDs."""
        self._rebuilt.add(before.name)
        known = defaultdict(list)
        for copy in self.ledger.copies_in(before.name):
            known[copy.identity].append(copy)
        last_known = max((s.copy.uid for s in found if s.copy.identity in known), default=0)
        # Twins cannot be told apart now, so one is ours to remove only if all of them were.
        moving = {identity for identity, copies in known.items() if all(c.moving for c in copies)}
        matched = []
        for sighting in sorted(found, key=lambda sighting: sighting.may_be_live, reverse=True):
            identity, uid = sighting.copy.identity, sighting.copy.uid
            if known.get(identity):
                copy = known[identity].pop()._replace(uid=uid, moving=identity in moving)
                sighting = sighting._replace(copy=copy, presence=Presence.THERE)
            elif before.horizon and (sighting.date <= before.horizon or uid < last_known):
                sighting = sighting._replace(is_old=True)
            matched.append(sighting)
        role = self.folders.roles[before.name]
        for copies in known.values():
            self._superseded += (Sighting(copy, role, Presence.GONE) for copy in copies)
        return matched
