"""Recent decisions, with those that look wrong first."""

from typing import NamedTuple

from imapspam.config import Filter
from imapspam.imap.folders import Role
from imapspam.language import Phrase
from imapspam.store.database import Database
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.records import IN_JUNK, Mover, Reason, Record, State
from imapspam.sync.analysing import Analyser
from imapspam.sync.cases import Analysis
from imapspam.sync.decide.conclusions import is_clearly_good, ruling_on
from imapspam.sync.decide.senders import Senders, rule_for
from imapspam.sync.recalling import known_senders

MAX_REVIEWED = 3000

LOOKS_GOOD = Phrase("looks good")
LOOKS_LIKE_SPAM = Phrase("looks like spam")
UNSURE = Phrase("unsure")


class Reviewed(NamedTuple):
    record: Record
    place: str  # where we last saw it: junk, unsure, inbox, or elsewhere
    score: float | None  # as it was judged or, if it is in doubt or never was, as it is now
    doubt: str  # empty for a decision that looks right
    is_likely_wanted: bool  # though it lies in Junk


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
    analyses = Analyser(ledger, lessons, settings).analyse(
        [record for record in records if record.identity in documents],
        documents,
        senders,
        documents,
    )
    reviewed = []
    for record in records:
        home = Role.JUNK if record.state in IN_JUNK else Role.INBOX
        place = home.value if home in places[record.identity] else "elsewhere"
        if place == Role.JUNK and record.mover == Mover.UNSURE:
            place = "unsure"
        analysis = analyses.get(record.identity)
        doubt = _doubt(record, place, analysis, senders)
        if doubt or search or record.reason != Reason.FIRST_RUN:
            shows_now = doubt or record.score is None
            score = analysis.score.value if analysis and shows_now else record.score
            is_wanted = doubt == LOOKS_GOOD and _is_likely_wanted(record, analysis, senders)
            reviewed.append(Reviewed(record, place, score, doubt, is_wanted))
    return sorted(reviewed, key=_urgency)


def _doubt(record: Record, place: str, analysis: Analysis | None, senders: Senders) -> str:
    user_has_spoken = record.state in (State.RESCUED, State.UNDONE) or (
        record.state in IN_JUNK and record.mover in (Mover.USER, Mover.SWEEP)
    )
    if user_has_spoken or place == "elsewhere":
        return ""
    ruling = ruling_on(record, analysis or Analysis(is_notice=record.is_notice), senders)
    verdict = analysis.score.verdict if analysis else None
    if place == Role.JUNK:
        # `block` is the user's own order, while what a drag ends is only our reading of it.
        is_trusted = ruling.is_by_rule and not ruling.is_spam
        scores_as_good = verdict == "ham" and ruling.reason != Reason.BLOCKED
        return LOOKS_GOOD if is_trusted or scores_as_good else ""
    if place == "unsure":
        return UNSURE
    if ruling.is_by_rule:
        return ""
    return LOOKS_LIKE_SPAM if verdict == "spam" else UNSURE if verdict == "unsure" else ""


def _is_likely_wanted(record: Record, analysis: Analysis | None, senders: Senders) -> bool:
    """Leaves out what the user may have dragged or has read, and what only leans toward good."""
    if record.mover == Mover.CLIENT or record.reason == Reason.FIRST_RUN or record.was_read:
        return False
    return bool(rule_for(record, senders) or (analysis and is_clearly_good(record, analysis)))


def _urgency(item: Reviewed) -> tuple[int, float]:
    if not item.doubt:
        return 2, 0
    return (0, item.score or 0) if item.place == Role.JUNK else (1, -(item.score or 0))
