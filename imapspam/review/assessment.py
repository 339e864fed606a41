"""What the filter makes of one message now, and why."""

from typing import NamedTuple

from imapspam.config import Account, Filter
from imapspam.scoring.clues import Explanation, explain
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
    lesson = ledger.lessons([identity]).get(identity)
    document = lessons.documents([identity])[identity] if lesson else make_document(tokens)
    senders = known_senders(ledger, account, settings, [record])
    analysis = Analyser(ledger, lessons, settings).analyse([record], {identity: document})[identity]
    explanation = explain(lessons.model, tokens, settings.method, settings.threshold)
    return Assessment(
        record,
        ruling_on(record, analysis._replace(score=explanation.score), senders),
        explanation,
        lesson.label if lesson else None,
        analysis.score.value if lesson else None,
    )


def fetch_message(work: Pass, identity: str) -> bytes | None:
    """Asks the server, since the database holds no text. Gives None if the message has gone."""
    batches = work.downloader(work.look_at({identity})).messages([identity])
    return next((raw for _, messages in batches for raw in messages), None)
