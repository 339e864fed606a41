"""Fetches messages and turns them into stored documents."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from imapspam.scoring.document import Document, make_documents
from imapspam.store.database import Database
from imapspam.store.lessons import Lessons
from imapspam.sync.cases import Case, Sighting
from imapspam.sync.reader import MAX_STRIKES, Reader
from imapspam.sync.report import Progress
from imapspam.text.headers import split_message
from imapspam.text.tokens import tokenize_all
from imapspam.workers import spreading

BYTES_IN_HAND = 8 << 20  # of mail that is fetched and not yet stored


def gather_documents(
    reader: Reader, database: Database, cases: Mapping[str, Case], progress: Progress
) -> dict[str, Document]:
    """Documents are stored as they come, so an interrupted pass does not fetch them again."""
    lessons = Lessons(database)
    documents = lessons.documents(cases)
    wanted = [cases[identity] for identity in cases.keys() - documents.keys()]
    in_hand: list[tuple[list[Sighting], Iterator[Document | None]]] = []
    fetched, weight = len(documents), 0

    def store() -> None:
        read = {}
        while in_hand:
            for sighting, document in zip(*in_hand.pop(0), strict=True):
                if document:
                    read[sighting.copy.identity] = document
                else:
                    reader.refused.append(sighting.copy[:2])
        with database.transaction():
            lessons.keep_documents(read)
        documents.update(read)

    with spreading(len(wanted)) as spread:
        try:
            for sightings, messages in _fetch(reader, wanted):
                in_hand.append((sightings, spread(_documents, messages)))  # read while we fetch on
                progress(fetched := fetched + len(messages), len(cases))
                if (weight := weight + sum(map(len, messages))) > BYTES_IN_HAND:
                    store()
                    weight = 0
        finally:
            if in_hand:
                store()
    return documents


def _fetch(reader: Reader, cases: list[Case]) -> Iterator[tuple[list[Sighting], list[bytes]]]:
    by_folder: dict[str, dict[int, Sighting]] = defaultdict(dict)
    for case in cases:
        for sighting in case.sightings:
            if sighting.is_live and reader.strikes.get(sighting.copy[:2], 0) < MAX_STRIKES:
                by_folder[sighting.copy.folder][sighting.copy.uid] = sighting
                break
    for folder, sightings in sorted(by_folder.items()):
        reader.reopen(folder)
        for rows, refused in reader.mailbox.bodies({uid: s.size for uid, s in sightings.items()}):
            # Some servers send nothing in place of a message that has just gone.
            whole = {
                uid: row.content or b""
                for uid, row in rows.items()
                if row.content or not sightings[uid].size
            }
            reader.refused += [(folder, uid) for uid in (*refused, *rows.keys() - whole.keys())]
            reader.answered += [(folder, uid) for uid in whole if (folder, uid) in reader.strikes]
            yield [sightings[uid] for uid in whole], list(whole.values())


def _documents(messages: Sequence[bytes]) -> list[Document | None]:
    try:
        return [*make_documents(tokenize_all(map(split_message, messages)))]
    except Exception:  # anyone can send us anything, and no message may stop the others
        return [None] if len(messages) == 1 else [_documents([raw])[0] for raw in messages]
