"""Carries out `undo` and `sweep`."""

from collections.abc import Collection

from imapspam.errors import ImapspamError
from imapspam.imap.folders import INBOX, Role
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.readiness import missing_lessons, read_totals
from imapspam.store.records import IN_JUNK, Record, State
from imapspam.sync.decide import requests
from imapspam.sync.observe.contacts import known_senders
from imapspam.sync.observe.download import download
from imapspam.sync.observe.opinions import Adviser
from imapspam.sync.rounds import Pass

MOST_SWEPT = 5000  # older mail would have to be downloaded again for every sweep
# The `threshold` above which mail is clearly spam, for the default method and the classic ones.
CLEAR_MARGIN, CLEAR_PROBABILITY = 0.8, 0.999


def undoable(ledger: Ledger, records: Collection[Record]) -> list[Record]:
    """Returns those of these messages that were last seen in Junk, or on their way there."""
    places = ledger.places(record.identity for record in records)
    return [
        record
        for record in records
        if record.state == State.MOVING
        or (record.state in IN_JUNK and (record.identity, Role.JUNK) in places)
    ]


def undo(work: Pass, records: Collection[Record]) -> list[Record]:
    work.catch_up()  # the user may have rescued or deleted some already
    seen = work.look_at({record.identity for record in records})
    decisions = (requests.undoing(case, work.desk.now) for case in seen.cases.values())
    work.request(seen, list(filter(None, decisions)))
    return [record for record in work.desk.report.returned if record.identity in seen.cases]


def likely_spam(work: Pass) -> list[Record]:
    """Lists the inbox mail that is spam once its own lesson is set aside, the surest first."""
    desk, settings = work.desk, work.desk.settings
    if missing := missing_lessons(read_totals(desk.database)):
        raise ImapspamError(missing)
    work.catch_up()
    newest = sorted(desk.ledger.copies_in(INBOX), key=lambda copy: copy.uid)[-MOST_SWEPT:]
    seen = work.look_at({copy.identity for copy in newest})
    cases = {identity: case for identity, case in seen.cases.items() if requests.may_be_swept(case)}
    documents = download(desk, seen, cases)
    records = [case.record for i, case in cases.items() if case.record and i in documents]
    senders = known_senders(desk.ledger, desk.account, settings, records)
    lessons = Lessons(desk.database)
    opinions = Adviser(desk.database, lessons, desk.account, settings).on_learned(
        records, documents
    )
    clear = CLEAR_MARGIN if settings.method == "weighted" else CLEAR_PROBABILITY
    strict = lessons.second_opinions(
        {i: documents[i] for i, opinion in opinions.items() if opinion.score.verdict == "spam"},
        settings.method,
        max(clear, settings.threshold or 0),
    )
    clearly_spam = {identity for identity, score in strict.items() if score.verdict == "spam"}
    offers = (requests.offer(cases[i], opinions[i], i in clearly_spam, senders) for i in opinions)
    return sorted(filter(None, offers), key=lambda record: -(record.score or 0))


def sweep(work: Pass, chosen: Collection[Record]) -> list[Record]:
    work.catch_up()
    seen = work.look_at({record.identity for record in chosen})
    decisions = (requests.sweeping(seen.cases[r.identity], r, work.desk.now) for r in chosen)
    work.request(seen, list(filter(None, decisions)))
    return [record for record in work.desk.report.moved if record.identity in seen.cases]
