"""Asks the model what it makes of messages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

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
from imapspam.store.records import Record, Task
from imapspam.sync.cases import Case
from imapspam.sync.decide.context import Opinion
from imapspam.sync.decide.senders import Senders, corrections_about
from imapspam.sync.observe.contacts import known_senders

NEAR_COPY = 0.6  # the share of their wording that two messages have in common
CLOSE_COPY = 0.8  # enough, with no score to go by, to withdraw a presumed lesson
DRAGS_COMPARED, KEPT_COMPARED, SPAM_FOR_SCREENING = 100, 50, 2000  # the latest of each
# Mail is like its sender's kept mail if it is this many times nearer to that than to the drags.
KEPT_ADVANTAGE = 2
SAMPLE_SETS = 64  # kept in memory, since one sender's messages are all compared with the same
MOST_SUSPECTS = 0.1  # a folder of the user's with a greater share holds spam, and may be Trash

_SCORED_TASKS = (Task.JUDGE, Task.RECONSIDER, Task.SETTLE_HAM, Task.SETTLE_SPAM)


class Adviser:
    def __init__(
        self, database: Database, lessons: Lessons, account: Account | None, settings: Filter
    ) -> None:
        self._ledger, self._lessons = Ledger(database), lessons
        self._account, self._settings = account, settings
        self._samples = lru_cache(SAMPLE_SETS)(lambda names: Samples(lessons.documents(names)))

    @staticmethod
    def needs_score(record: Record) -> bool:
        return record.task in _SCORED_TASKS

    def on_tasks(
        self,
        records: Sequence[Record],
        cases: Mapping[str, Case],
        documents: Mapping[str, Document],
        senders: Senders,
    ) -> dict[str, Opinion]:
        """Returns as much of an opinion on each message as its task needs."""
        opinions = dict.fromkeys((record.identity for record in records), Opinion())
        if presumed := [record.identity for record in records if record.task == Task.SCREEN]:
            found = self._suspects({identity: documents[identity] for identity in presumed})
            found |= _in_spoiled_folders(
                {identity: cases[identity] for identity in presumed}, found
            )
            dragged, unread = self._strangers_drags(), (r.identity for r in records if r.watched)
            found |= {
                identity
                for identity in unread
                if self._original_of(documents[identity], dragged, CLOSE_COPY)
            }
            opinions |= dict.fromkeys(found, Opinion(is_suspect=True))
        scored = [record for record in records if self.needs_score(record)]
        learned = [record for record in scored if record.task == Task.RECONSIDER]
        new = [record for record in scored if record.task != Task.RECONSIDER]
        return (
            opinions
            | self.on(new, documents, senders)
            | self.on_learned(learned, documents, senders)
        )

    def on(
        self, records: Sequence[Record], documents: Mapping[str, Document], senders: Senders
    ) -> dict[str, Opinion]:
        if not records:
            return {}
        chosen = [documents[record.identity] for record in records]
        scores = self._lessons.model.scores(chosen, self._settings.method, self._settings.threshold)
        return self._opinions(records, documents, scores, senders)

    def on_learned(
        self, records: Sequence[Record], documents: Mapping[str, Document], senders: Senders
    ) -> dict[str, Opinion]:
        """Scores each message with its own lesson set aside."""
        if not records:
            return {}
        chosen = {record.identity: documents[record.identity] for record in records}
        found = self._lessons.second_opinions(
            chosen, self._settings.method, self._settings.threshold
        )
        return self._opinions(records, documents, [found[key] for key in chosen], senders)

    def _opinions(
        self,
        records: Sequence[Record],
        documents: Mapping[str, Document],
        scores: Sequence[Score],
        senders: Senders,
    ) -> dict[str, Opinion]:
        is_ready = not missing_lessons(self._lessons.model.totals)
        dragged = self._strangers_drags()
        opinions = {}
        for record, score in zip(records, scores, strict=True):
            document = documents[record.identity]
            opinions[record.identity] = Opinion(
                score,
                is_ready,
                copy_of=self._original_of(document, dragged, NEAR_COPY)
                if score.verdict != "ham"
                else "",
                is_like_kept=self._is_like_kept(record, document, senders),
            )
        return opinions

    def _strangers_drags(self) -> Samples:
        return self._samples(tuple(self._drags(of_strangers=True)[:DRAGS_COMPARED]))

    def _drags(self, of_strangers: bool) -> list[str]:
        drags = self._ledger.drags()
        senders = known_senders(self._ledger, self._account, self._settings, drags)
        return [drag.identity for drag in drags if senders.is_stranger(drag.sender) == of_strangers]

    def _is_like_kept(self, record: Record, document: Document, senders: Senders) -> bool:
        drags, _ = corrections_about(record, senders)
        if not drags or record.sender not in senders.kept:
            return False
        kept = sorted(senders.kept[record.sender], key=lambda message: -message.seen_at)
        others = [message.identity for message in kept if message.identity != record.identity]
        _, to_kept = self._samples(tuple(others[:KEPT_COMPARED])).nearest(document)
        _, to_dragged = self._samples(tuple(drag.identity for drag in drags)).nearest(document)
        return to_kept > KEPT_ADVANTAGE * to_dragged

    def _suspects(self, presumed: Mapping[str, Document]) -> set[str]:
        # A drag of a known sender's mail may be a slip, or mean no more than "delete".
        doubtful = self._drags(of_strangers=False)
        sure = set(self._ledger.latest_spam(SPAM_FOR_SCREENING)) - set(doubtful)
        identities = list(presumed)
        found = suspects(list(self._lessons.documents(sure).values()), list(presumed.values()))
        return {identities[index] for index in found}

    def _original_of(self, document: Document, dragged: Samples, least: float) -> str:
        """Returns the identity of the dragged message that this one nearly repeats, if any."""
        if self._lessons.model.sender_of(document).established:
            return ""  # phishing copies a firm's mail, which must not follow it
        identity, likeness = dragged.nearest(document)
        return identity if likeness >= least else ""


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
