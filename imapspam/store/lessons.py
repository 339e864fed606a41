"""The stored model: its counts, and the lessons that they are the sum of."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar
from zlib import crc32

import msgspec
import numpy as np

from imapspam.batches import in_batches
from imapspam.scoring.document import Document
from imapspam.scoring.model import TOKEN_COLUMNS, WORD_COLUMNS, Batch, Model
from imapspam.scoring.table import Run, Table
from imapspam.scoring.verdict import Label, Method, Score
from imapspam.store.database import Database, checksum
from imapspam.store.readiness import read_totals
from imapspam.store.records import Lesson, Origin

MAX_LESSONS = 10_000  # of each kind

_decode = msgspec.msgpack.Decoder(Document).decode
_Item = TypeVar("_Item")


class Lessons:
    """Changes must be made inside a transaction, which ends with `save`."""

    def __init__(self, database: Database) -> None:
        self._db = database

    @cached_property
    def model(self) -> Model:
        with self._db.transaction("DEFERRED"):
            self._db.check()
            tokens, words = self._table("tokens", TOKEN_COLUMNS), self._table("words", WORD_COLUMNS)
            return Model(tokens, words, read_totals(self._db))

    def documents(self, identities: Iterable[str]) -> dict[str, Document]:
        documents = {}
        query = "SELECT * FROM documents WHERE identity IN"
        for identity, expected, body in self._db.among(query, identities):
            if crc32(body) != expected:
                raise self._db.damaged()
            documents[identity] = _decode(body)
        return documents

    def keep_documents(self, documents: Mapping[str, Document]) -> None:
        """A stored document is never replaced: it is what its lesson would subtract."""
        self._db.check()
        bodies = ((identity, msgspec.msgpack.encode(item)) for identity, item in documents.items())
        self._db.connection.executemany(
            "INSERT OR IGNORE INTO documents VALUES (?, ?, ?)",
            ((identity, crc32(body), body) for identity, body in bodies),
        )

    def all(self) -> list[Lesson]:
        rows = self._db.rows("SELECT identity, label, source FROM lessons ORDER BY number")
        return [Lesson(identity, label, Origin(source)) for identity, label, source in rows]

    def all_documents(self) -> Iterator[Document]:
        for lessons in in_batches(self.all()):
            yield from self.documents(lesson.identity for lesson in lessons).values()

    def taught(self, identities: Iterable[str]) -> dict[str, tuple[Lesson, float]]:
        """The lesson and its step, for those messages that have one."""
        query = "SELECT identity, label, source, step FROM lessons WHERE identity IN"
        return {
            identity: (Lesson(identity, label, Origin(source)), step)
            for identity, label, source, step in self._db.among(query, identities)
        }

    def second_opinions(
        self, documents: Mapping[str, Document], method: Method, threshold: float | None
    ) -> dict[str, Score]:
        """Each message's score with its own lesson set aside."""
        taught = self.taught(documents)
        scores = {}
        for identities in in_batches(list(documents)):
            batch = Batch(self.model, [documents[identity] for identity in identities])
            for index, identity in enumerate(identities):
                own = (
                    (taught[identity][0].label, taught[identity][1]) if identity in taught else None
                )
                scores[identity] = batch.score_without(index, own, method, threshold)
        return scores

    def teach(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Learn messages whose documents are stored. Returns the lessons that changed a count."""
        return [lesson for some in in_batches(lessons) for lesson in self._teach(some)]

    def save(self) -> None:
        for label in ("spam", "ham"):
            self._forget_excess(label)
        for name, table in (("tokens", self.model.tokens), ("words", self.model.words)):
            query = "DELETE FROM counts WHERE name = ? AND position >= ?"
            self._db.rows(query, name, table.unchanged)
            for position in range(table.unchanged, len(table.runs)):
                run = table.runs[position]
                keys, rows = run.keys.astype("<u4").tobytes(), run.rows.astype("<i4").tobytes()
                self._db.put("counts", [(name, position, checksum(keys, rows), keys, rows)])
            table.unchanged = len(table.runs)
        self._db.set_note("totals", self.model.totals)

    def _teach(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        taught = self.taught(lesson.identity for lesson in lessons)
        documents = self.documents(lesson.identity for lesson in lessons)
        batch = Batch(self.model, [documents[lesson.identity] for lesson in lessons])
        learned, rows = [], []
        for index, lesson in enumerate(lessons):
            earlier, step = taught.get(lesson.identity, (None, 0.0))
            overruled = (
                earlier and earlier.source == Origin.USER and lesson.source == Origin.SETTLED
            )
            if earlier == lesson or overruled:
                continue
            if not earlier or earlier.label != lesson.label:
                if earlier:
                    batch.count(index, earlier.label, step, -1)
                step = batch.learn(index, lesson.label)
                learned.append(lesson)
            taught[lesson.identity] = lesson, step
            rows.append((None, lesson.identity, lesson.label, lesson.source.value, step))
        self._db.put("lessons", rows)
        if learned:
            batch.commit()
        return learned

    def _forget_excess(self, label: Label) -> None:
        excess = getattr(self.model.totals, label) - MAX_LESSONS
        if excess <= 0:
            return
        query = (
            "SELECT identity, step FROM lessons WHERE label = ? ORDER BY source = ?, number LIMIT ?"
        )
        for oldest in in_batches(self._db.rows(query, label, Origin.USER, excess)):
            documents = self.documents(identity for identity, _ in oldest)
            batch = Batch(self.model, [documents[identity] for identity, _ in oldest])
            for index, (_, step) in enumerate(oldest):
                batch.count(index, label, step, -1)
            batch.commit()
            self._db.among("DELETE FROM lessons WHERE identity IN", documents)
            self._db.among("DELETE FROM documents WHERE identity IN", documents)

    def _table(self, name: str, columns: int) -> Table:
        runs = []
        query = "SELECT keys, rows FROM counts WHERE name = ? ORDER BY position"
        for keys, rows in self._db.rows(query, name):
            runs.append(
                Run(np.frombuffer(keys, "<u4"), np.frombuffer(rows, "<i4").reshape(-1, columns))
            )
        return Table(columns, runs)


def interleaved(*kinds: Sequence[_Item]) -> list[_Item]:
    """Mixed evenly, each kind in its own order: a long run of one label skews the weights."""
    placed = [((n + 0.5) / len(kind), item) for kind in kinds for n, item in enumerate(kind)]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]
