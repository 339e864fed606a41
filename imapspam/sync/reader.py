"""Reads folders against the ledger: which copies are new, still there, or gone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap.folders import Role, display_name
from imapspam.imap.mailbox import FolderView, Mailbox
from imapspam.imap.wire import Row
from imapspam.store.ledger import Contact, Ledger
from imapspam.store.records import Copy, Cursor
from imapspam.sync.cases import Case, Presence, Sighting
from imapspam.sync.listing import Listing
from imapspam.text.envelope import read_envelope, read_sent

MAX_STRIKES = 3  # a message that fails to come this many times is left alone
RESCAN_LIMIT = 10_000  # newest messages read in a rebuilt inbox or Junk


class Reader:
    def __init__(self, mailbox: Mailbox, ledger: Ledger, listing: Listing, now: float) -> None:
        self.mailbox, self.ledger, self.listing, self.now = mailbox, ledger, listing, now
        self.stored = ledger.cursors()
        self.cursors: dict[str, Cursor] = {}  # those that have moved
        self.sightings: dict[tuple[str, int], Sighting] = {}
        self.superseded: list[Sighting] = []  # copies that a rebuilt folder no longer has
        self.rebuilt: set[str] = set()
        self.contacts: set[tuple[Contact, str]] = set()
        self.strikes = ledger.strikes()
        self.refused: list[tuple[str, int]] = []
        self.answered: list[tuple[str, int]] = []  # had strikes, and now came or are gone
        self._opened: tuple[str, bool] | None = None

    @property
    def roles(self) -> dict[str, Role]:
        return self.listing.roles

    def folders(self, *roles: Role) -> list[str]:
        return [name for role in roles for name in self.roles if self.roles[name] == role]

    def cursor(self, folder: str) -> Cursor | None:
        return self.cursors.get(folder) or self.stored.get(folder)

    def open(self, folder: str) -> FolderView:
        self._opened = None
        view = self.mailbox.open(folder)
        self._opened = folder, False
        return view

    def reopen(self, folder: str, writable: bool = False) -> None:
        """Open a folder in order to use UIDs that were noted earlier."""
        if self._opened in ((folder, writable), (folder, True)):
            return
        self._opened = None
        cursor = self.cursor(folder)
        if not cursor or self.mailbox.open(folder, writable).validity != cursor.validity:
            raise ServerError(f"{display_name(folder)} has just been rebuilt; run another pass")
        self._opened = folder, writable

    def is_continuous(self, folder: str, view: FolderView) -> bool:
        cursor = self.cursor(folder)
        return bool(
            cursor
            and (cursor.validity, cursor.role) == (view.validity, self.roles[folder])
            and not 0 < view.next_uid <= cursor.last_uid
        )

    def is_unchanged(self, folder: str, view: FolderView, fingerprint: str) -> bool:
        cursor = self.cursor(folder)
        same = cursor and cursor.fingerprint == fingerprint and self.is_continuous(folder, view)
        return bool(same and not self.retries(folder))

    def retries(self, folder: str) -> list[int]:
        """UIDs whose headers failed to come before."""
        uids = {
            uid for (name, uid), n in self.strikes.items() if name == folder and n < MAX_STRIKES
        }
        return sorted(uids - {copy.uid for copy in self.ledger.copies_in(folder)}) if uids else []

    def read(
        self, folder: str, view: FolderView, most: int, fingerprint: str = ""
    ) -> list[Sighting]:
        """The open folder's arrivals, or its newest messages if its UIDs mean nothing to us."""
        role = self.roles[folder]
        continuous = self.is_continuous(folder, view)
        before = self.cursor(folder)
        cursor = before if before and continuous else Cursor(folder, role, view.validity)
        if not continuous:
            self.answered += [key for key in self.strikes if key[0] == folder]
            self.strikes = {key: n for key, n in self.strikes.items() if key[0] != folder}
        uids = self.mailbox.uids_above(view, cursor.last_uid, most)
        arrivals, latest = [], cursor.latest
        for row in self._headers(folder, [*self.retries(folder), *uids]):
            if role == Role.SENT:
                self._note_contacts(row)
                continue
            envelope = read_envelope(row.content or b"")
            date = min(row.date or self.now, self.now)
            arrivals.append(
                Sighting(
                    Copy(folder, row.uid, envelope.identity),
                    *(role, Presence.NEW, row.flags or frozenset(), envelope, date, row.size),
                    out_of_order=date < latest,
                )
            )
            latest = max(latest, date)
        # In the inbox, never step over a UID that the server has promised but does not yet show.
        promised = 0 if role == Role.INBOX else view.next_uid - 1
        partial = not continuous and view.size > len(uids)
        self.cursors[folder] = cursor._replace(
            last_uid=max(cursor.last_uid, promised, *uids[-1:]),
            fingerprint=fingerprint,
            latest=latest,
            horizon=latest if partial else cursor.horizon,
        )
        if before and not continuous:
            self._match_again(before, arrivals)
        self.sightings |= {(folder, sighting.copy.uid): sighting for sighting in arrivals}
        return [sighting for sighting in arrivals if sighting.presence == Presence.NEW]

    def skip_to_end(self, folder: str, view: FolderView, fingerprint: str) -> None:
        """Take all that a folder holds as read."""
        last_uid = view.next_uid - 1
        if not view.next_uid:
            view = self.open(folder)
            last_uid = max(self.mailbox.uids_above(view, 0, 1), default=0)
        self.cursors[folder] = Cursor(
            folder, self.roles[folder], view.validity, last_uid, fingerprint
        )

    def recheck(self, copies: Iterable[Copy]) -> None:
        by_folder = defaultdict(list)
        for copy in copies:
            if self._needs_checking(copy):
                by_folder[copy.folder].append(copy)
        for folder, unchecked in by_folder.items():
            with tolerating_refusal():  # its copies then stay unchecked
                self.reopen(folder)
                self._note_flags(folder, unchecked)

    def cases(self, identities: set[str]) -> dict[str, Case]:
        records = self.ledger.records(identities)
        cases = {identity: Case(records.get(identity), []) for identity in sorted(identities)}
        unchecked = [
            Sighting(copy, self.roles[copy.folder], Presence.UNCHECKED)
            for copy in self.ledger.copies(identities)
            if self._needs_checking(copy)
        ]
        for sighting in (*self.sightings.values(), *self.superseded, *unchecked):
            if case := cases.get(sighting.copy.identity):
                case.sightings.append(sighting)
        return cases

    def _needs_checking(self, copy: Copy) -> bool:
        return (
            copy.folder in self.roles
            and copy.folder not in self.rebuilt
            and (copy.folder, copy.uid) not in self.sightings
        )

    def _note_flags(self, folder: str, copies: list[Copy]) -> None:
        rows, refused = self.mailbox.flags(copy.uid for copy in copies)
        for copy in copies:
            if copy.uid not in refused:
                row = rows.get(copy.uid)
                presence = Presence.THERE if row else Presence.GONE
                flags = (row and row.flags) or frozenset()
                self.sightings[folder, copy.uid] = Sighting(
                    copy, self.roles[folder], presence, flags
                )

    def _headers(self, folder: str, uids: list[int]) -> Iterator[Row]:
        wanted = [uid for uid in uids if self.strikes.get((folder, uid), 0) < MAX_STRIKES]
        for rows, refused in self.mailbox.headers(wanted):
            self.refused += [(folder, uid) for uid in refused]
            yield from (rows[uid] for uid in sorted(rows))
        self.answered += [(folder, uid) for uid in wanted if (folder, uid) in self.strikes]

    def _note_contacts(self, row: Row) -> None:
        sent = read_sent(row.content or b"")
        self.contacts.add(("own", sent.sender))
        self.contacts.update(("recipient", address) for address in sent.recipients)
        self.contacts.update(("message-id", message_id) for message_id in sent.message_ids)

    def _match_again(self, before: Cursor, found: list[Sighting]) -> None:
        """Give the copies that we knew in a rebuilt folder their new UIDs."""
        self.rebuilt.add(before.name)
        known = defaultdict(list)
        for copy in self.ledger.copies_in(before.name):
            known[copy.identity].append(copy)
        last_known = max((s.copy.uid for s in found if s.copy.identity in known), default=0)
        # Twins cannot be told apart now, so one is ours to remove only if all of them were.
        moving = {identity for identity, copies in known.items() if all(c.moving for c in copies)}
        for sighting in sorted(found, key=lambda sighting: sighting.may_be_live, reverse=True):
            identity = sighting.copy.identity
            if known.get(identity):
                old = known[identity].pop()
                sighting.copy = old._replace(uid=sighting.copy.uid, moving=identity in moving)
                sighting.presence = Presence.THERE
            elif before.horizon:
                sighting.is_old = sighting.date <= before.horizon or sighting.copy.uid < last_known
        self.superseded += [
            Sighting(copy, self.roles[before.name], Presence.GONE)
            for copies in known.values()
            for copy in copies
        ]


@contextmanager
def tolerating_refusal() -> Iterator[None]:
    """A folder that the server lists but will not open must not stop the filtering."""
    try:
        yield
    except ConnectionLostError:
        raise
    except ServerError:
        pass
