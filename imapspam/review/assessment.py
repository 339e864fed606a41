"""What the filter makes of one message now, and why."""

import math
from typing import NamedTuple

from imapspam.config import Account, Filter
from imapspam.language import Phrase
from imapspam.scoring.clues import Explanation, Part, explain
from imapspam.scoring.document import make_document
from imapspam.scoring.verdict import Label
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.records import Reason, Record, State
from imapspam.sync.analysing import Analyser
from imapspam.sync.cases import Context
from imapspam.sync.decide.conclusions import ruling_on
from imapspam.sync.decide.events import record_of
from imapspam.sync.decide.senders import Ruling
from imapspam.sync.passes import Pass
from imapspam.sync.recalling import known_senders
from imapspam.text.envelope import quoted_message_ids, read_envelope
from imapspam.text.tokens import tokenize

_SET_ASIDE = Phrase("what you dragged from this address does not count against its other mail")


class Assessment(NamedTuple):
    record: Record
    ruling: Ruling
    explanation: Explanation
    learned_as: Label | None
    score_without_lesson: float | None  # only if it has a lesson


def assess(database: Database, account: Account | None, settings: Filter, raw: bytes) -> Assessment:
    """Judges a message as if it arrived now."""
    ledger, lessons, tokens = Ledger(database), Lessons(database), tokenize(raw)
    envelope = read_envelope(raw).believing(lessons.model.own_servers)
    quoted = quoted_message_ids(raw) if envelope.is_bounce else ()
    is_reply = bool(ledger.known_contacts("message-id", (*envelope.replies_to, *quoted)))
    record = record_of(envelope, 0, State.WAITING, Reason.SCORE, Context(0))
    record, identity = record._replace(is_reply=is_reply), record.identity
    senders = known_senders(ledger, account, settings, [record])
    analyser = Analyser(ledger, lessons, settings)
    analysis = analyser.analyse([record], {identity: make_document(tokens)}, senders, ())[identity]
    explanation = explain(lessons.model, tokens, settings.method, settings.threshold)
    if not math.isclose(analysis.score.value, explanation.score.value, abs_tol=1e-4):
        part = Part(_SET_ASIDE, analysis.score.value - explanation.score.value)
        explanation = explanation._replace(score=analysis.score, parts=[*explanation.parts, part])
    ruling = ruling_on(record, analysis, senders)
    if not (lesson := ledger.lessons([identity]).get(identity)):
        return Assessment(record, ruling, explanation, None, None)
    second = analyser.analyse([record], lessons.documents([identity]), senders, [identity])
    return Assessment(record, ruling, explanation, lesson.label, second[identity].score.value)


def fetch_message(work: Pass, identity: str) -> bytes | None:
    """Asks the server, since the database holds no text. Gives None if the message has gone."""
    batches = work.downloader(work.look_at({identity})).messages([identity])
    return next((raw for _, messages in batches for raw in messages), None)
