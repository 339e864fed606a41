"""Asks the model what it makes of messages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

from imapspam.config import Account, Filter
from imapspam.imap.folders import Role
from imapspam.scoring.document import Document
from imapspam.scoring.fitting import suspects
from imapspam.scoring.likeness import Samples
from imapspam.scoring.verdict import Score
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.readiness import missing_lessons
from imapspam.store.records import Mover, Record, State, Task
from imapspam.sync.cases import Case
from imapspam.sync.decide.context import Opinion
from imapspam.sync.decide.senders import is_stranger
from imapspam.sync.observe.contacts import known_senders

NEAR_COPY = 0.8  # the share of their wording that two messages have in common
DRAGS_COMPARED, SPAM_FOR_SCREENING = 100, 2000  # the latest of each
MOST_SUSPECTS = 0.1  # a folder of the user's with a greater share holds spam, and may be Trash

_SCORED_TASKS = (Task.JUDGE, Task.RECONSIDER, Task.SETTLE_HAM, Task.SETTLE_SPAM)


class Adviser:
    def __init__(
        self, database: Database, lessons: Lessons, account: Account | None, settings: Filter
    ) -> None:
        self._ledger, self._lessons = Ledger(database), lessons
        self._account, self._settings = account, settings

    @staticmethod
    def needs_score(record: Record) -> bool:
        is_doubtful_drag = record.task == Task.DRAGGED_SPAM and record.mover == Mover.CLIENT
        return is_doubtful_drag or record.task in _SCORED_TASKS

    def on_tasks(
        self,
        records: Sequence[Record],
        cases: Mapping[str, Case],
        documents: Mapping[str, Document],
    ) -> dict[str, Opinion]:
        """Returns as much of an opinion on each message as its task needs."""
        opinions = {r.identity: Opinion(is_notice=documents[r.identity].is_notice) for r in records}
        if presumed := [record.identity for record in records if record.task == Task.SCREEN]:
            found = self._suspects({identity: documents[identity] for identity in presumed})
            found |= _in_spoiled_folders(
                {identity: cases[identity] for identity in presumed}, found
            )
            opinions |= {i: opinions[i]._replace(is_suspect=True) for i in found}
        scored = [record for record in records if self.needs_score(record)]
        learned = [record for record in scored if record.task == Task.RECONSIDER]
        new = [record for record in scored if record.task != Task.RECONSIDER]
        return opinions | self.on(new, documents) | self.on_learned(learned, documents)

    def on(
        self, records: Sequence[Record], documents: Mapping[str, Document]
    ) -> dict[str, Opinion]:
        if not records:
            return {}
        chosen = [documents[record.identity] for record in records]
        scores = self._lessons.model.scores(chosen, self._settings.method, self._settings.threshold)
        return self._opinions(records, documents, scores)

    def on_learned(
        self, records: Sequence[Record], documents: Mapping[str, Document]
    ) -> dict[str, Opinion]:
        """Scores each message with its own lesson set aside."""
        if not records:
            return {}
        chosen = {record.identity: documents[record.identity] for record in records}
        found = self._lessons.second_opinions(
            chosen, self._settings.method, self._settings.threshold
        )
        return self._opinions(records, documents, [found[key] for key in chosen])

    def _opinions(
        self,
        records: Sequence[Record],
        documents: Mapping[str, Document],
        scores: Sequence[Score],
    ) -> dict[str, Opinion]:
        is_ready = not missing_lessons(self._lessons.model.totals)
        drags = (
            r
            for r in self._ledger.corrections()
            if r.mover == Mover.USER and r.state != State.RESCUED
        )
        dragged = {drag.identity: drag for drag in islice(drags, DRAGS_COMPARED)}
        samples = Samples(self._lessons.documents(dragged))
        opinions = {}
        for record, score in zip(records, scores, strict=True):
            document = documents[record.identity]
            nearest, likeness = samples.nearest(document)
            original = dragged[nearest] if likeness >= NEAR_COPY else None
            opinions[record.identity] = Opinion(score, is_ready, document.is_notice, original)
        return opinions

    def _suspects(self, presumed: Mapping[str, Document]) -> set[str]:
        # A drag of a known sender's mail may be a slip, or mean no more than "delete".
        drags = self._ledger.corrections()
        senders = known_senders(self._ledger, self._account, self._settings, drags)
        doubtful = {drag.identity for drag in drags if not is_stranger(drag.envelope, senders)}
        sure = set(self._ledger.latest_spam(SPAM_FOR_SCREENING)) - doubtful
        identities = list(presumed)
        found = suspects(list(self._lessons.documents(sure).values()), list(presumed.values()))
        return {identities[index] for index in found}


def _in_spoiled_folders(cases: Mapping[str, Case], found: set[str]) -> set[str]:
    """Returns all the mail in those of the user's own folders that hold many suspects."""
    filed = [
        sighting.copy
        for case in cases.values()
        for sighting in case.at(Role.OTHER)
        if sighting.may_be_live
    ]
    sizes = Counter(copy.folder for copy in filed)
    spam = Counter(copy.folder for copy in filed if copy.identity in found)
    return {c.identity for c in filed if spam[c.folder] > MOST_SUSPECTS * sizes[c.folder]}
