"""Teaches a stored model from files."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from imapspam.files.documents import loading
from imapspam.files.sources import Source
from imapspam.scoring.verdict import Label, Totals
from imapspam.store.database import locked, open_database
from imapspam.store.lessons import Lessons, interleaved
from imapspam.store.records import Lesson, Origin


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
    work = interleaved(*([(source, label) for source in kinds[label]] for label in kinds))
    result, labels = Training(), defaultdict[str, set[Label]](set)
    with (
        loading([source for source, _ in work]) as batches,
        locked(path),
        open_database(path) as database,
    ):
        stored = Lessons(database)
        for batch in batches:
            lessons, documents = [], {}
            for (document, identity), (source, label) in zip(
                batch, work[result.read :], strict=False
            ):
                if document.packed_keys:
                    lessons.append(Lesson(identity, label, Origin.USER))
                    documents[identity] = document
                    labels[identity].add(label)
                else:
                    result.empty.append(source.name)
            with database.transaction():
                stored.keep_documents(documents)
                result.learned += len(stored.teach(lessons))
                stored.save()
            result.read += len(batch)
            progress(result.read, len(work))
        result.totals = stored.model.totals
    result.contradictory = sum(len(given) > 1 for given in labels.values())
    return result
