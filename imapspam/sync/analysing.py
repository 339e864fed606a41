"""Asks the model what it makes of messages."""

from collections.abc import Mapping, Sequence

from imapspam.config import Filter
from imapspam.scoring.document import Document
from imapspam.scoring.fitting import suspects
from imapspam.scoring.likeness import Samples
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.readiness import missing_lessons
from imapspam.store.records import Record, Task
from imapspam.sync.cases import Analysis, Case
from imapspam.sync.decide.conclusions import needs_score
from imapspam.sync.decide.first_run import LESSONS_OF_EACH_KIND, with_spoiled_folders
from imapspam.sync.decide.senders import is_stranger, meant_drags
from imapspam.sync.recalling import corrections, known_senders

DRAGS_COMPARED = 100  # the latest


class Analyser:
    def __init__(self, ledger: Ledger, lessons: Lessons, settings: Filter) -> None:
        self._ledger, self._lessons, self._settings = ledger, lessons, settings

    def for_tasks(
        self,
        records: Sequence[Record],
        cases: Mapping[str, Case],
        documents: Mapping[str, Document],
    ) -> dict[str, Analysis]:
        """Returns as much of an analysis of each message as its task needs."""
        presumed = {r.identity: documents[r.identity] for r in records if r.task == Task.SCREEN}
        suspected = with_spoiled_folders(self._suspects(presumed), [cases[i] for i in presumed])
        unscored = {
            identity: Analysis(
                is_notice=documents[identity].is_notice, is_suspect=identity in suspected
            )
            for identity in (record.identity for record in records)
        }
        return unscored | self.analyse(list(filter(needs_score, records)), documents)

    def analyse(
        self, records: Sequence[Record], documents: Mapping[str, Document]
    ) -> dict[str, Analysis]:
        """Scores each message with its own lesson, if it has one, set aside."""
        if not records:
            return {}
        chosen = {record.identity: documents[record.identity] for record in records}
        method, threshold = self._settings.method, self._settings.threshold
        scores = self._lessons.second_opinions(chosen, method, threshold)
        is_ready = not missing_lessons(self._lessons.model.totals)
        drags = {r.identity: r for r in meant_drags(corrections(self._ledger))[:DRAGS_COMPARED]}
        samples = Samples(self._lessons.documents(drags))
        analyses = {}
        for identity, document in chosen.items():
            nearest, likeness = samples.nearest(document)
            analyses[identity] = Analysis(
                scores[identity], is_ready, document.is_notice, drags.get(nearest), likeness
            )
        return analyses

    def _suspects(self, presumed: Mapping[str, Document]) -> set[str]:
        if not presumed:
            return set()
        # A drag of a known sender's mail may be a slip, or mean no more than "delete".
        drags = corrections(self._ledger)
        senders = known_senders(self._ledger, None, self._settings, drags)
        doubtful = {drag.identity for drag in drags if not is_stranger(drag.envelope, senders)}
        sure = set(self._ledger.latest_spam(LESSONS_OF_EACH_KIND)) - doubtful
        identities = list(presumed)
        found = suspects(list(self._lessons.documents(sure).values()), list(presumed.values()))
        return {identities[index] for index in found}
