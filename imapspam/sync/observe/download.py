"""Fetches messages and turns them into stored documents."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import nullcontext

from imapspam.imap.folders import Role
from imapspam.loading import Loaded, load, spreading
from imapspam.scoring.document import Document
from imapspam.store.lessons import Lessons
from imapspam.store.records import Copy
from imapspam.sync.cases import Observation, Sighting
from imapspam.sync.desk import Desk
from imapspam.sync.observe.reader import tolerating_refusal

BYTES_IN_HAND = 8 << 20  # of mail that is fetched and not yet stored


def download(desk: Desk, seen: Observation, identities: Collection[str]) -> dict[str, Document]:
    """Returns the documents that can be had. An interrupted pass does not fetch them again."""
    lessons = Lessons(desk.database)
    documents = lessons.documents(identities)
    wanted = [identity for identity in identities if identity not in documents]
    in_hand: list[tuple[list[Copy], Iterator[Loaded | None]]] = []
    fetched, weight = len(documents), 0

    def store() -> None:
        read = {}
        while in_hand:
            for copy, loaded in zip(*in_hand.pop(0), strict=True):
                desk.unreadable.note(copy.folder, [copy.uid], failed=[] if loaded else [copy.uid])
                if loaded:
                    read[copy.identity] = loaded.document
        with desk.database.transaction():
            lessons.keep_documents(read)
        documents.update(read)

    with spreading(len(wanted)) as spread:
        try:
            for copies, messages in fetch_messages(desk, seen, wanted):
                in_hand.append((copies, spread(load, messages)))  # read while we fetch on
                fetched, weight = fetched + len(messages), weight + sum(map(len, messages))
                desk.progress(fetched, len(identities))
                if weight > BYTES_IN_HAND:
                    store()
                    weight = 0
        finally:
            if in_hand:
                store()
    return documents


def fetch_messages(
    desk: Desk, seen: Observation, identities: Collection[str]
) -> Iterator[tuple[list[Copy], list[bytes]]]:
    """Yields batches of copies with their content, taking one copy of each message."""
    by_folder: dict[str, dict[int, Sighting]] = defaultdict(dict)
    for identity in identities:
        for sighting in seen.cases[identity].sightings:
            folder, uid = sighting.copy.folder, sighting.copy.uid
            if sighting.is_live and not desk.unreadable.is_resting(folder, uid):
                by_folder[folder][uid] = sighting
                break
    for folder, sightings in sorted(by_folder.items()):
        # Trouble with the inbox or Junk must fail the pass, so that the user hears of it.
        is_vital = seen.cursors[folder].role in (Role.INBOX, Role.JUNK)
        with nullcontext() if is_vital else tolerating_refusal():
            desk.reopen(seen.cursors[folder])
            for fetched in desk.mailbox.bodies({uid: s.size for uid, s in sightings.items()}):
                # Some servers send nothing in place of a message that has just gone.
                whole = {
                    uid: row.content or b""
                    for uid, row in fetched.rows.items()
                    if row.content or not sightings[uid].size
                }
                failed = (*fetched.refused, *fetched.postponed, *fetched.rows.keys() - whole.keys())
                desk.unreadable.note(folder, tried=(), failed=failed)
                yield [sightings[uid].copy for uid in whole], list(whole.values())
