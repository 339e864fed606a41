"""Fetches messages and turns them into stored documents."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterator
from contextlib import closing

from imapspam.imap.folders import INBOX
from imapspam.loading import Loaded, load, spreading, warm_up
from imapspam.scoring.document import Document
from imapspam.store.database import Database
from imapspam.store.lessons import Lessons
from imapspam.store.records import Copy
from imapspam.sync.cases import Observation, Sighting
from imapspam.sync.folders import Folders, tolerating_refusal
from imapspam.sync.report import Progress
from imapspam.sync.unreadable import Unreadable

BYTES_IN_HAND = 8 << 20  # of mail that is fetched and not yet stored

Batch = tuple[list[Copy], list[bytes]]


class Downloader:
    """Gets the content of messages whose copies an observation has found."""

    def __init__(self, folders: Folders, unreadable: Unreadable, seen: Observation) -> None:
        self._folders, self._unreadable, self._seen = folders, unreadable, seen

    def documents(
        self, database: Database, identities: Collection[str], progress: Progress
    ) -> dict[str, Document]:
        """Returns those that can be had. An interrupted pass does not fetch them again."""
        lessons = Lessons(database)
        documents = lessons.documents(identities)
        wanted = [identity for identity in identities if identity not in documents]
        in_hand: list[tuple[list[Copy], Iterator[Loaded | None]]] = []
        fetched, weight = len(documents), 0

        def store() -> None:
            read = {}
            while in_hand:
                for copy, loaded in zip(*in_hand.pop(0), strict=True):
                    self._unreadable.note(copy.folder, [copy.uid], [] if loaded else [copy.uid])
                    if loaded:
                        read[copy.identity] = loaded.document
            with database.transaction():
                lessons.keep_documents(read)
            documents.update(read)

        self._folders.mailbox.while_waiting(warm_up)
        with spreading(len(wanted)) as spread, closing(self.messages(wanted)) as batches:
            try:
                for copies, messages in batches:
                    in_hand.append((copies, spread(load, messages)))  # read while we fetch on
                    fetched, weight = fetched + len(messages), weight + sum(map(len, messages))
                    progress(fetched, len(identities))
                    # A lone message may be suspected of killing passes, so it is read at once.
                    if weight > BYTES_IN_HAND or len(messages) == 1:
                        store()
                        weight = 0
            finally:
                if in_hand:
                    store()
        return documents

    def messages(self, identities: Collection[str]) -> Generator[Batch, None, None]:
        """Yields batches of copies with their content, taking one copy of each message."""
        by_folder: dict[str, dict[int, Sighting]] = defaultdict(dict)
        for identity in identities:
            for sighting in self._seen.cases[identity].sightings:
                folder, uid = sighting.copy.folder, sighting.copy.uid
                if sighting.is_live and not self._unreadable.is_resting(folder, uid):
                    by_folder[folder][uid] = sighting
                    break
        for folder, sightings in sorted(by_folder.items()):
            # Trouble with the inbox or Junk must fail the pass, so that the user hears of it.
            with tolerating_refusal(unless=folder in (INBOX, self._folders.junk)):
                self._folders.reopen(self._seen.cursors[folder])
                for group in self._unreadable.in_groups(folder, sightings):
                    with self._unreadable.reading(folder, group):
                        yield from self._from_open_folder(folder, {u: sightings[u] for u in group})

    def _from_open_folder(self, folder: str, sightings: dict[int, Sighting]) -> Iterator[Batch]:
        sizes = {uid: sighting.size for uid, sighting in sightings.items()}
        for fetched in self._folders.mailbox.bodies(sizes):
            # Some servers send nothing in place of a message that has just gone.
            whole = {
                uid: row.content or b""
                for uid, row in fetched.rows.items()
                if row.content or not sizes[uid]
            }
            failed = (*fetched.refused, *fetched.postponed, *fetched.rows.keys() - whole.keys())
            self._unreadable.note(folder, tried=(), failed=failed)
            yield [sightings[uid].copy for uid in whole], list(whole.values())
