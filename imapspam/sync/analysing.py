"""Asks the model what it makes of messages."""

from collections.abc import Container, Mapping, Sequence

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
from imapspam.sync.decide.senders import Senders, drags_set_aside, is_slip, is_stranger, meant_drags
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
        senders: Senders,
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
        to_score = list(filter(needs_score, records))
        # A lesson from `train` is the user's word on a message, but other lessons are in question.
        in_question = {r.identity for r in to_score if r.task not in (Task.JUDGE, Task.SETTLE_HAM)}
        analyses = unscored | self.analyse(to_score, documents, senders, in_question)
        drags = [record for record in records if record.task == Task.DRAGGED_SPAM]
        if is_slip(drags, senders):
            analyses |= {r.identity: analyses[r.identity]._replace(is_slip=True) for r in drags}
        return analyses

    def analyse(
        self,
        records: Sequence[Record],
        documents: Mapping[str, Document],
        senders: Senders,
        without_own_lesson: Container[str],
    ) -> dict[str, Analysis]:
        if not records:
            return {}
        chosen, set_aside = {}, {}
        for record in records:
            identity = record.identity
            chosen[identity] = documents[identity]
            read = record._replace(is_notice=chosen[identity].is_notice)
            set_aside[identity] = {d.identity for d in drags_set_aside(read, senders)} - {identity}
            if identity in without_own_lesson:
                set_aside[identity].add(identity)
        method, threshold = self._settings.method, self._settings.threshold
        scores = self._lessons.scores_without(chosen, set_aside, method, threshold)
        is_ready = not missing_lessons(self._lessons.model.totals)
        drags = {r.identity: r for r in meant_drags(corrections(self._ledger))[:DRAGS_COMPARED]}
        samples = Samples(self._lessons.documents(drags))
        analyses = {}
        for identity, document in chosen.items():
            # Invitations and bare files are near copies of each other, whoever sends them.
            nearest, likeness = ("", 0.0) if document.is_wrapper else samples.nearest(document)
            analyses[identity] = Analysis(
                scores[identity], is_ready, document.is_notice, drags.get(nearest), likeness
            )
        return analyses

    def _suspects(self, presumed: Mapping[str, Document]) -> set[str]:
        if not presumed:
            return set()
        # A drag of a known sender's mail may be an accident, or mean no more than "delete".
        drags = corrections(self._ledger)
        senders = known_senders(self._ledger, None, self._settings, drags)
        doubtful = {drag.identity for drag in drags if not is_stranger(drag.envelope, senders)}
        sure = set(self._ledger.latest_spam(LESSONS_OF_EACH_KIND)) - doubtful
        identities = list(presumed)
        found = suspects(list(self._lessons.documents(sure).values()), list(presumed.values()))
        return {identities[index] for index in found}
