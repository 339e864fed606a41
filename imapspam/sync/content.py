"""Fetches messages and turns them into stored documents."""

from collections import defaultdict
from collections.abc import Mapping

from imapspam.scoring.document import Document, make_document
from imapspam.store.database import Database
from imapspam.store.lessons import Lessons
from imapspam.sync.cases import Case
from imapspam.sync.reader import MAX_STRIKES, Reader
from imapspam.sync.report import Progress
from imapspam.text.tokens import tokenize


def gather_documents(
    reader: Reader, database: Database, cases: Mapping[str, Case], progress: Progress
) -> dict[str, Document]:
    """Each batch is stored as it comes, so an interrupted pass does not fetch it again."""
    lessons = Lessons(database)
    documents = lessons.documents(cases)
    wanted: dict[str, dict[int, tuple[str, int]]] = defaultdict(dict)
    for identity in cases.keys() - documents.keys():
        for sighting in sorted(
            cases[identity].sightings, key=lambda sighting: not sighting.is_live
        ):
            folder, uid = sighting.copy[:2]
            if sighting.is_live and reader.strikes.get((folder, uid), 0) < MAX_STRIKES:
                wanted[folder][uid] = identity, sighting.size
                break
    for folder, messages in sorted(wanted.items()):
        reader.reopen(folder)
        for rows, refused in reader.mailbox.bodies(
            {uid: size for uid, (_, size) in messages.items()}
        ):
            fetched = {}
            for uid, row in rows.items():
                if (document := _document(row.content or b"")) and (
                    row.content or not messages[uid][1]
                ):
                    fetched[messages[uid][0]] = document
                else:
                    refused.append(uid)
            reader.refused += [(folder, uid) for uid in refused]
            reader.answered += [(folder, uid) for uid in rows if (folder, uid) in reader.strikes]
            with database.transaction():
                lessons.keep_documents(fetched)
            documents |= fetched
            progress(len(documents), len(cases))
    return documents


def _document(raw: bytes) -> Document | None:
    try:
        return make_document(tokenize(raw))
    except Exception:  # anyone can send us anything, and no message may stop the others
        return None
