"""Looking back at decisions: the recent ones, and one message in full."""

from typing import NamedTuple

from imapspam.config import Account, Filter
from imapspam.errors import UsageError
from imapspam.imap.folders import Role
from imapspam.scoring.clues import Clue, clues
from imapspam.scoring.document import make_document
from imapspam.scoring.model import Batch
from imapspam.scoring.verdict import Label, Score
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.records import IN_JUNK, Reason, Record, State
from imapspam.sync.contacts import known_senders
from imapspam.sync.decide import Context, record_of
from imapspam.sync.rounds import Pass
from imapspam.sync.rules import rule_for
from imapspam.text.envelope import Envelope, read_envelope
from imapspam.text.tokens import tokenize

MAX_REVIEWED = 3000


class Reviewed(NamedTuple):
    record: Record
    place: str  # where we last saw it: junk, inbox, or elsewhere
    score: float | None
    doubt: str  # empty for a decision that looks right


def recent_decisions(database: Database, settings: Filter, since: float) -> list[Reviewed]:
    """Junk that looks good, then unsure mail in the inbox, then the rest from the newest."""
    ledger, lessons = Ledger(database), Lessons(database)
    records = [
        record
        for record in ledger.changed_since(since)
        if record.state != State.KEPT or record.reason not in (Reason.FIRST_RUN, Reason.OLD)
    ][:MAX_REVIEWED]
    identities = [record.identity for record in records]
    scores = lessons.second_opinions(
        lessons.documents(identities), settings.method, settings.threshold
    )
    places = ledger.places(identities)
    reviewed = []
    for record in records:
        home = Role.JUNK if record.state in IN_JUNK else Role.INBOX
        place = home.value if (record.identity, home) in places else "elsewhere"
        score = scores.get(record.identity)
        doubt = _doubt(record, place, score)
        if doubt or record.reason != Reason.FIRST_RUN:
            shown = score.value if score and (doubt or record.score is None) else record.score
            reviewed.append(Reviewed(record, place, shown, doubt))
    return sorted(reviewed, key=_urgency)


def _doubt(record: Record, place: str, score: Score | None) -> str:
    if record.reason in (Reason.DRAGGED, Reason.RESCUED, Reason.UNDONE, Reason.SWEPT):
        return ""  # the user has spoken
    if record.reason in (Reason.ALLOWED, Reason.BLOCKED):
        return ""
    if place == Role.JUNK:
        looks_good = record.reason == Reason.TRUSTED or (score and score.verdict == "ham")
        return "looks good" if looks_good else ""
    if place == Role.INBOX and score and "spam" in (score.verdict, record.verdict):
        return "looks like spam"
    unsure = "unsure" in (record.verdict, score and score.verdict)
    return "unsure" if place == Role.INBOX and unsure else ""


def _urgency(item: Reviewed) -> tuple[int, float]:
    if not item.doubt:
        return 2, 0
    return (0, item.score or 0) if item.place == Role.JUNK else (1, -(item.score or 0))


def find_record(database: Database, short_id: str) -> Record | None:
    found = Ledger(database).starting_with(short_id.lower())
    if len(found) > 1:
        raise UsageError(f"several messages have ids starting {short_id}; give more of it")
    return found[0] if found else None


def fetch_message(work: Pass, identity: str) -> bytes | None:
    """From the server, since the database holds no text. None if it is no longer where it was."""
    reader = work.reader()
    reader.recheck(work.ledger.copies([identity]))
    for sighting in reader.sightings.values():
        if sighting.is_live:
            reader.reopen(sighting.copy.folder)
            for rows, _ in reader.mailbox.bodies({sighting.copy.uid: 0}):
                for row in rows.values():
                    return row.content
    return None


class Assessment(NamedTuple):
    envelope: Envelope
    score: Score
    rule: Reason | None
    learned_as: Label | None
    clues: list[Clue]


def assess(database: Database, account: Account | None, settings: Filter, raw: bytes) -> Assessment:
    """What the filter would make of this message if it arrived now."""
    envelope, tokens, lessons = read_envelope(raw), tokenize(raw), Lessons(database)
    senders = known_senders(Ledger(database), account, settings, [envelope])
    record = record_of(envelope, 0, State.WAITING, Reason.SCORE, Context(0, senders))
    batch = Batch(lessons.model, [make_document(tokens)])
    taught = lessons.taught([envelope.identity]).get(envelope.identity)
    return Assessment(
        envelope,
        batch.score(0, settings.method, settings.threshold),
        rule_for(record, senders),
        taught[0].label if taught else None,
        clues(batch, tokens, settings.method),
    )
