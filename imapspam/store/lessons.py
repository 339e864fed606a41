"""The stored model: its counts, and the lessons that they are the sum of."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from zlib import crc32

from imapspam.batches import in_batches
from imapspam.scoring.document import Document, Group, keys_of
from imapspam.scoring.fitting import Standing
from imapspam.scoring.model import COLUMNS, Batch, FitState, Model
from imapspam.scoring.verdict import Label, Method, Score
from imapspam.store.database import Database, Note
from imapspam.store.packing import pack_document, read_table, unpack_document, write_table
from imapspam.store.readiness import CALIBRATION, OWN_SERVERS, TOTALS
from imapspam.store.records import Lesson, Origin

MAX_LESSONS = 10_000  # of each kind
ALWAYS_REFITTED = 3000  # up to this many lessons, a refit is quick enough to follow every change
CORRECTIONS_PER_REFIT = 10  # with more lessons than that
MANY_AT_ONCE = 200  # lessons that are only counted, since a refit will follow

_FIT: Note[FitState | None] = Note("fit", FitState, None)


class Lessons:
    """Changes must be made inside a transaction, which ends with `save`."""

    def __init__(self, database: Database) -> None:
        self._db = database

    @cached_property
    def model(self) -> Model:
        database = self._db
        with database.transaction("DEFERRED"):
            database.check()
            tables = {name: read_table(database.connection, name, n) for name, n in COLUMNS.items()}
            return Model(
                **tables,
                totals=TOTALS.read(database),
                own_servers=OWN_SERVERS.read(database),
                calibration=CALIBRATION.read(database),
                state=_FIT.read(database) or FitState(),
            )

    def documents(self, identities: Iterable[str]) -> dict[str, Document]:
        documents = {}
        query = "SELECT identity, checksum, body FROM documents WHERE identity IN"
        for identity, expected, body in self._db.among(query, identities):
            if crc32(body) != expected:
                raise self._db.damaged()
            documents[identity] = unpack_document(body)
        return documents

    def keep_documents(self, documents: Mapping[str, Document]) -> None:
        """A stored document stays as it is, since it is what its lesson would subtract."""
        self._db.check()
        self._db.connection.executemany(
            "INSERT OR IGNORE INTO documents VALUES (?, ?, ?)",
            ((identity, *pack_document(document)) for identity, document in documents.items()),
        )

    def replace_documents(self, documents: Mapping[str, Document]) -> None:
        """Stores new readings of messages. A learned one keeps its label, source and age."""
        taught = self._taught(documents)
        self._subtract(taught)
        self._db.among("DELETE FROM documents WHERE identity IN", documents)
        self.keep_documents(documents)
        for identities in in_batches(list(taught)):
            batch = self._batch(identities)
            for index, identity in enumerate(identities):
                lesson, standing = taught[identity]
                batch.learn(index, lesson.label, standing)
            batch.commit()
        self.model.state.corrections += len(taught)

    def all(self) -> list[Lesson]:
        rows = self._db.rows("SELECT identity, label, source FROM lessons ORDER BY number")
        return [Lesson(identity, label, Origin(source)) for identity, label, source in rows]

    def all_documents(self) -> Iterator[Document]:
        for lessons in in_batches(self.all()):
            yield from self.documents(lesson.identity for lesson in lessons).values()

    def scores_without(
        self,
        documents: Mapping[str, Document],
        set_aside: Mapping[str, Collection[str]],
        method: Method,
        threshold: float | None,
    ) -> dict[str, Score]:
        """Scores each message as if the lessons that are set aside for it had not been learned."""
        scores: dict[str, Score] = {}
        for identities in in_batches(list(documents)):
            taught = self._taught({name for i in identities for name in set_aside.get(i, ())})
            # The message in hand may have been read otherwise than its stored lesson was.
            places = {name: len(identities) + number for number, name in enumerate(taught)}
            stored = self._batch(list(taught)).documents
            batch = Batch(self.model, [*(documents[i] for i in identities), *stored])
            scores |= dict(zip(identities, batch.scores(method, threshold), strict=False))
            for index, identity in enumerate(identities):
                names = (name for name in set_aside.get(identity, ()) if name in taught)
                if lessons := [(places[n], taught[n][0].label, taught[n][1]) for n in names]:
                    scores[identity] = batch.score_without(index, lessons, method, threshold)
        return scores

    def teach(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Learns messages whose documents are stored. Returns the lessons that changed a count."""
        count_only = len(lessons) >= MANY_AT_ONCE
        return [lesson for some in in_batches(lessons) for lesson in self._teach(some, count_only)]

    def withdraw(self, identities: Iterable[str]) -> list[Lesson]:
        """Unlearns messages and keeps their documents. Returns the lessons that they had."""
        withdrawn = self._unlearn(identities)
        self.model.state.corrections += len(withdrawn)
        return withdrawn

    def save(self, refit: bool = True) -> None:
        """Stores the model, after a refit if one is due. Without `refit`, a later save does it."""
        model, database = self.model, self._db
        for label in ("spam", "ham"):
            self._forget_excess(label)
        if refit and self._needs_refit():
            self._refit()
        for name in COLUMNS:
            write_table(database.connection, name, getattr(model, name))
        TOTALS.write(database, model.totals)
        CALIBRATION.write(database, model.calibration)
        OWN_SERVERS.write(database, model.own_servers)
        _FIT.write(database, model.state)

    def _taught(self, identities: Iterable[str]) -> dict[str, tuple[Lesson, Standing]]:
        query = "SELECT identity, label, source, step, contested FROM lessons WHERE identity IN"
        taught = {}
        for identity, label, source, step, contested in self._db.among(query, identities):
            lesson = Lesson(identity, label, Origin(source))
            taught[identity] = lesson, Standing(step, bool(contested))
        return taught

    def _batch(self, identities: Sequence[str]) -> Batch:
        documents = self.documents(identities)
        if len(documents) < len(set(identities)):
            raise self._db.damaged()
        return Batch(self.model, [documents[identity] for identity in identities])

    def _teach(self, lessons: Sequence[Lesson], count_only: bool) -> list[Lesson]:
        identities = [lesson.identity for lesson in lessons]
        taught, batch = self._taught(identities), self._batch(identities)
        learned, rows = [], []
        for index, lesson in enumerate(lessons):
            earlier, standing = taught.get(lesson.identity, (None, Standing()))
            if earlier and (earlier == lesson or _overrules(earlier, lesson)):
                continue
            if not earlier or earlier.label != lesson.label:
                if earlier:
                    batch.unlearn(index, earlier.label, standing)
                standing = Standing()
                if lesson.source == Origin.SLIP:
                    standing = Standing(is_contested=True)
                elif not count_only:
                    standing = batch.provisional_standing(index, lesson.label)
                batch.learn(index, lesson.label, standing)
                if earlier or count_only or lesson.source == Origin.USER:
                    self.model.state.corrections += 1
                learned.append(lesson)
            taught[lesson.identity] = lesson, standing
            rows.append((None, *lesson, standing.step, standing.is_contested))
        self._db.put("lessons", rows)
        if rows:
            batch.commit()
        return learned

    def _unlearn(self, identities: Iterable[str]) -> list[Lesson]:
        taught = self._taught(identities)
        self._subtract(taught)
        self._db.among("DELETE FROM lessons WHERE identity IN", taught)
        return [lesson for lesson, _ in taught.values()]

    def _subtract(self, taught: Mapping[str, tuple[Lesson, Standing]]) -> None:
        for some in in_batches(list(taught)):
            batch = self._batch(some)
            for index, identity in enumerate(some):
                lesson, standing = taught[identity]
                batch.unlearn(index, lesson.label, standing)
            batch.commit()

    def _forget_excess(self, label: Label) -> None:
        """Forgets the oldest lessons, and those that the user gave last of all."""
        excess = getattr(self.model.totals, label) - MAX_LESSONS
        if excess > 0:
            query = (
                "SELECT identity FROM lessons WHERE label = ? ORDER BY source = ?, number LIMIT ?"
            )
            oldest = self._db.column(query, label, Origin.USER, excess)
            self._unlearn(oldest)
            self._db.among("DELETE FROM documents WHERE identity IN", oldest)

    def _needs_refit(self) -> bool:
        state, totals = self.model.state, self.model.totals
        if totals.spam + totals.ham <= ALWAYS_REFITTED:
            return any(state.changes.values())
        return state.is_stale() or state.corrections >= CORRECTIONS_PER_REFIT

    def _refit(self) -> None:
        rows = self._db.rows("SELECT identity, label, source, step, contested FROM lessons")
        documents = self._without_words([identity for identity, *_ in rows])
        lessons = list(zip(documents, (label for _, label, *_ in rows), strict=True))
        slips = {index for index, (_, _, source, *_) in enumerate(rows) if source == Origin.SLIP}
        standings = self.model.refit(lessons, slips)
        self._db.connection.executemany(
            "UPDATE lessons SET step = ?, contested = ? WHERE identity = ?",
            (
                (standing.step, standing.is_contested, identity)
                for (identity, *_, step, contested), standing in zip(rows, standings, strict=True)
                if standing != Standing(step, contested)
            ),
        )

    def _without_words(self, identities: Sequence[str]) -> list[Document]:
        batches = map(self._batch, in_batches(identities))
        return [document.without_words() for batch in batches for document in batch.documents]


def _overrules(earlier: Lesson, later: Lesson) -> bool:
    """What the user did stands against what merely settled."""
    return earlier.source in (Origin.USER, Origin.SLIP) and later.source == Origin.SETTLED


def export_lines(lessons: Lessons) -> Iterator[str]:
    """Yields the totals and the counts. Weights are left out, as they follow from the lessons."""
    model = lessons.model
    yield f"lessons\t{model.totals.spam}\t{model.totals.ham}"
    tokens = model.tokens.whole()
    for key, (spam, ham) in zip(tokens.keys.tolist(), tokens.rows.tolist(), strict=True):
        yield f"token\t{key:08x}\t{spam}\t{ham}"
    words = sorted({word for item in lessons.all_documents() for word in item.words.split()})
    rows = model.words.lookup(keys_of(words, Group.WORDS)).tolist()
    for word, row in zip(words, rows, strict=True):
        yield "\t".join(["word", word, *map(str, row)])
