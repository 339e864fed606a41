"""Mail that failed to come or to be read: when to try it again, and telling the user once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from imapspam.imap.folders import display_name
from imapspam.language import Phrase
from imapspam.store.database import Database
from imapspam.store.records import DAY

QUICK_TRIES = 4  # one at each pass
FIRST_WAIT, LONGEST_WAIT = 300, DAY  # the wait doubles, since an outage can last for hours
FATAL_STRIKES = 8  # what killing a pass counts for, so that the next passes leave the message out
FORGOTTEN_AFTER = 7 * DAY  # of being due without anything asking for it
NAMED_SINGLY = 3

Place = tuple[str, int]  # a folder and a UID


class Unreadable:
    """A message is tried at most once in a pass. Nothing is stored until `save`."""

    def __init__(self, database: Database, now: float) -> None:
        self._db, self._now = database, now
        rows = database.rows("SELECT folder, uid, strikes, retry_at FROM unreadable")
        self._stored: dict[Place, tuple[int, float]] = {
            (folder, uid): (strikes, time) for folder, uid, strikes, time in rows
        }
        self._failures = dict(self._stored)
        self.suspects_all = False  # passes keep dying, and any message may be the cause
        self._has_told = False

    def is_resting(self, folder: str, uid: int) -> bool:
        _, retry_at = self._failures.get((folder, uid), (0, -1))
        # A longer wait can only mean that the clock was set back.
        return 0 <= retry_at - self._now <= LONGEST_WAIT

    def resting_messages(self) -> set[str]:
        query = "SELECT folder, uid, identity FROM unreadable CROSS JOIN copies USING (folder, uid)"
        rows = self._db.rows(query)
        return {identity for folder, uid, identity in rows if self.is_resting(folder, uid)}

    def is_any_in(self, folder: str) -> bool:
        return any(name == folder for name, _ in self._failures)

    def due_in(self, folder: str) -> set[int]:
        uids = (uid for name, uid in self._failures if name == folder)
        return {uid for uid in uids if not self.is_resting(folder, uid)}

    def note(self, folder: str, tried: Iterable[int], failed: Iterable[int]) -> None:
        """Records a try. Those that did not fail have come, or have left the folder."""
        failures = {uid: self._failures.get((folder, uid), (0, 0))[0] + 1 for uid in failed}
        for uid in tried:
            self._failures.pop((folder, uid), None)
        for uid, strikes in failures.items():
            self._failures[folder, uid] = strikes, self._now + _wait(strikes)

    def in_groups(self, folder: str, uids: Collection[int]) -> list[list[int]]:
        """Leaves out what is resting, and gives each message that may kill a pass its own group."""
        due = sorted(uid for uid in uids if not self.is_resting(folder, uid))
        safe = [uid for uid in due if not self._is_suspect(folder, uid)]
        return [safe] * bool(safe) + [[uid] for uid in due if self._is_suspect(folder, uid)]

    @contextmanager
    def reading(self, folder: str, group: list[int]) -> Iterator[None]:
        """Stores a suspect as failed until it has been read, since a dead pass stores nothing."""
        place = folder, group[0]
        if not self._is_suspect(*place):
            yield
            return
        strikes = max(self._stored.get(place, (0, 0))[0] + 1, FATAL_STRIKES)
        self._db.put("unreadable", [(*place, strikes, self._now + _wait(strikes))])
        try:
            yield
        finally:
            self._write(self._stored)

    def forget_folder(self, folder: str) -> None:
        self.note(folder, tried=[uid for name, uid in self._failures if name == folder], failed=())

    def save(self) -> list[str]:
        """Stores the failures, and returns a warning about those that are new."""
        self._failures = {
            place: (strikes, retry_at)
            for place, (strikes, retry_at) in self._failures.items()
            if retry_at > self._now - FORGOTTEN_AFTER
        }
        # A pass that died could not tell of its message, so the one that gets through does.
        is_news = self.suspects_all and not self._has_told
        told = {place for place in self._stored if not (is_news and self._is_fatal(place))}
        new, self._has_told = sorted(self._failures.keys() - told), True
        if self._failures != self._stored:
            self._write(self._failures)
        return _warnings(new)

    def _is_suspect(self, folder: str, uid: int) -> bool:
        return self.suspects_all or self._is_fatal((folder, uid))

    def _is_fatal(self, place: Place) -> bool:
        return self._stored.get(place, (0, 0))[0] >= FATAL_STRIKES

    def _write(self, failures: dict[Place, tuple[int, float]]) -> None:
        with self._db.transaction():
            self._db.rows("DELETE FROM unreadable")
            self._db.put("unreadable", [(*place, *rest) for place, rest in failures.items()])
        self._stored = dict(failures)


def _wait(strikes: int) -> float:
    doublings = min(strikes - QUICK_TRIES, 10)
    return min(FIRST_WAIT << doublings, LONGEST_WAIT) if doublings >= 0 else 0


def _warnings(places: list[Place]) -> list[str]:
    by_folder = defaultdict(list)
    for folder, uid in places:
        by_folder[display_name(folder)].append(uid)
    warnings: list[str] = []
    for folder, uids in by_folder.items():
        if len(uids) > NAMED_SINGLY:
            warnings.append(
                Phrase(
                    "{count} messages in {folder} cannot be read, and will be tried again",
                    count=len(uids),
                    folder=folder,
                )
            )
            continue
        warnings += (
            Phrase(
                "message {uid} in {folder} cannot be read, and will be tried again",
                uid=uid,
                folder=folder,
            )
            for uid in uids
        )
    return warnings
