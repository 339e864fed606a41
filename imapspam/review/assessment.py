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
from imapspam.sync.decide.conclusions import ruling_on
from imapspam.sync.decide.context import Context
from imapspam.sync.decide.records import record_of
from imapspam.sync.decide.senders import Ruling
from imapspam.sync.observe.contacts import known_senders
from imapspam.sync.observe.download import fetch_messages
from imapspam.sync.observe.opinions import Adviser
from imapspam.sync.rounds import Pass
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
    senders = known_senders(ledger, account, settings, [record])
    adviser = Adviser(database, lessons, account, settings)
    opinion = adviser.on([record], {identity: make_document(tokens)})[identity]
    lesson, without_lesson = ledger.lessons([identity]).get(identity), None
    if lesson:
        second = adviser.on_learned([record], lessons.documents([identity]))
        without_lesson = second[identity].score.value
    return Assessment(
        record,
        ruling_on(record, opinion, senders),
        explain(lessons.model, tokens, settings.method, settings.threshold),
        lesson.label if lesson else None,
        without_lesson,
    )


def fetch_message(work: Pass, identity: str) -> bytes | None:
    """Asks the server, since the database holds no text. Gives None if the message has gone."""
    batches = fetch_messages(work.desk, work.look_at({identity}), [identity])
    return next((raw for _, messages in batches for raw in messages), None)
