"""Recent decisions, with those that look wrong first."""

from typing import NamedTuple

from imapspam.config import Filter
from imapspam.imap.folders import Role
from imapspam.language import Phrase
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.records import IN_JUNK, Mover, Reason, Record, State
from imapspam.sync.decide.conclusions import ruling_on
from imapspam.sync.decide.context import Opinion
from imapspam.sync.decide.senders import Senders
from imapspam.sync.observe.contacts import known_senders
from imapspam.sync.observe.opinions import Adviser

MAX_REVIEWED = 3000

LOOKS_GOOD = Phrase("looks good")
LOOKS_LIKE_SPAM = Phrase("looks like spam")
UNSURE = Phrase("unsure")


class Reviewed(NamedTuple):
    record: Record
    place: str  # where we last saw it: junk, inbox, or elsewhere
    score: float | None  # as it was judged or, if it is in doubt or never was, as it is now
    doubt: str  # empty for a decision that looks right


def recent_decisions(
    database: Database, settings: Filter, since: float, search: str = ""
) -> list[Reviewed]:
    """Lists Junk that looks good, then unsure mail in the inbox, then the rest from the newest."""
    ledger, lessons = Ledger(database), Lessons(database)
    records = [
        record
        for record in ledger.changed_since(since)
        if search.casefold()
        in f"{record.envelope.sender_name} <{record.sender}>\n{record.subject}".casefold()
        and (search or record.state != State.KEPT or record.reason != Reason.FIRST_RUN)
        and record.reason != Reason.FILED
    ][:MAX_REVIEWED]
    identities = [record.identity for record in records]
    documents, places = lessons.documents(identities), ledger.places(identities)
    senders = known_senders(ledger, None, settings, records)
    opinions = Adviser(database, lessons, None, settings).on_learned(
        [record for record in records if record.identity in documents], documents
    )
    reviewed = []
    for record in records:
        home = Role.JUNK if record.state in IN_JUNK else Role.INBOX
        place = home.value if (record.identity, home) in places else "elsewhere"
        opinion = opinions.get(record.identity)
        doubt = _doubt(record, place, opinion, senders)
        if doubt or search or record.reason != Reason.FIRST_RUN:
            shows_now = doubt or record.score is None
            score = opinion.score.value if opinion and shows_now else record.score
            reviewed.append(Reviewed(record, place, score, doubt))
    return sorted(reviewed, key=_urgency)


def _doubt(record: Record, place: str, opinion: Opinion | None, senders: Senders) -> str:
    user_has_spoken = record.state in (State.RESCUED, State.UNDONE) or (
        record.state in IN_JUNK and record.mover in (Mover.USER, Mover.SWEEP)
    )
    if user_has_spoken or place == "elsewhere":
        return ""
    ruling = ruling_on(record, opinion or Opinion(is_notice=record.is_notice), senders)
    verdict = opinion.score.verdict if opinion else None
    if place == Role.JUNK:
        # `block` is the user's own order, while what a drag ends is only our reading of it.
        is_trusted = ruling.is_by_rule and not ruling.is_spam
        scores_as_good = verdict == "ham" and ruling.reason != Reason.BLOCKED
        return LOOKS_GOOD if is_trusted or scores_as_good else ""
    if ruling.is_by_rule:
        return ""
    return LOOKS_LIKE_SPAM if verdict == "spam" else UNSURE if verdict == "unsure" else ""


def _urgency(item: Reviewed) -> tuple[int, float]:
    if not item.doubt:
        return 2, 0
    return (0, item.score or 0) if item.place == Role.JUNK else (1, -(item.score or 0))
