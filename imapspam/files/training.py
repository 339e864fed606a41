"""Teaches a stored model from files."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from imapspam.files.sources import Source, read_message
from imapspam.loading import loading
from imapspam.scoring.verdict import Label, Totals
from imapspam.store.database import locked, open_database
from imapspam.store.former_identities import BEGAN_AS_FORMAT_1, adopt, former_identities
from imapspam.store.lessons import Lessons
from imapspam.store.records import Lesson, Origin
from imapspam.text.headers import split_message


@dataclass
class Training:
    read: int = 0
    learned: int = 0
    contradictory: int = 0  # given under both labels
    empty: list[str] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)


def train_on(
    path: Path, spam: Sequence[Source], ham: Sequence[Source], progress: Callable[[int, int], None]
) -> Training:
    kinds: dict[Label, Sequence[Source]] = {"spam": spam, "ham": ham}
    work = [(source, label) for label, sources in kinds.items() for source in sources]
    result, labels = Training(), defaultdict[str, set[Label]](set)
    with (
        loading([source for source, _ in work], read_message) as batches,
        locked(path),
        open_database(path) as database,
    ):
        stored, has_former = Lessons(database), BEGAN_AS_FORMAT_1.read(database)
        for batch in batches:
            lessons, documents = [], {}
            for (document, identity), (source, label) in zip(
                batch, work[result.read :], strict=False
            ):
                if has_former:
                    adopt(
                        database, identity, former_identities(*split_message(read_message(source)))
                    )
                if document.packed_keys:
                    lessons.append(Lesson(identity, label, Origin.USER))
                    documents[identity] = document
                    labels[identity].add(label)
                else:
                    result.empty.append(source.name)
            with database.transaction():
                stored.keep_documents(documents)
                result.learned += len(stored.teach(lessons))
                stored.save(refit=False)
            result.read += len(batch)
            progress(result.read, len(work))
        with database.transaction():
            stored.save()
        result.totals = stored.model.totals
    result.contradictory = sum(len(given) > 1 for given in labels.values())
    return result
