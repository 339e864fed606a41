"""Carries out `undo` and `sweep`."""

from collections.abc import Collection

from msgspec.structs import replace

from imapspam.errors import ImapspamError
from imapspam.imap.folders import Role
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.readiness import missing_lessons, read_totals
from imapspam.store.records import IN_JUNK, Record, State
from imapspam.sync.analysing import Analyser
from imapspam.sync.decide import requests
from imapspam.sync.passes import Pass
from imapspam.sync.recalling import known_senders

MOST_SWEPT = 5000  # of each folder; older mail would have to be downloaded again for every sweep
# The `threshold` above which mail is clearly spam, for the default method and the classic ones.
CLEAR_MARGIN, CLEAR_PROBABILITY = 0.8, 0.999


def undoable(ledger: Ledger, records: Collection[Record]) -> list[Record]:
    """Returns those of these messages that were last seen in Junk, or on their way there."""
    places = ledger.places(record.identity for record in records)
    return [
        record
        for record in records
        if record.state == State.MOVING
        or (record.state in IN_JUNK and Role.JUNK in places[record.identity])
    ]


def undo(work: Pass, records: Collection[Record]) -> list[Record]:
    work.catch_up()  # the user may have rescued or deleted some already
    seen = work.look_at({record.identity for record in records})
    decisions = (requests.undoing(case, work.now) for case in seen.cases.values())
    work.request(seen, list(filter(None, decisions)))
    return [record for record in work.report.returned if record.identity in seen.cases]


def likely_spam(work: Pass) -> list[Record]:
    """Lists the inbox mail that is spam once its own lesson is set aside, the surest first."""
    settings = work.settings
    if missing := missing_lessons(read_totals(work.database)):
        raise ImapspamError(missing)
    work.catch_up()
    inboxes = (name for name, cursor in work.ledger.cursors().items() if cursor.role == Role.INBOX)
    newest = (
        copy for name in inboxes for copy in sorted(work.ledger.copies_in(name))[-MOST_SWEPT:]
    )
    seen = work.look_at({copy.identity for copy in newest})
    cases = {identity: case for identity, case in seen.cases.items() if requests.may_be_swept(case)}
    documents = work.read(seen, cases)
    records = [case.record for i, case in cases.items() if case.record and i in documents]
    senders = known_senders(work.ledger, work.account, settings, records)
    lessons = Lessons(work.database)
    analyses = Analyser(work.ledger, lessons, settings).analyse(
        records, documents, senders, documents
    )
    clear = CLEAR_MARGIN if settings.method == "weighted" else CLEAR_PROBABILITY
    strict = Analyser(
        work.ledger, lessons, replace(settings, threshold=max(clear, settings.threshold or 0))
    )
    spam = [record for record in records if analyses[record.identity].score.verdict == "spam"]
    clearly_spam = {
        identity
        for identity, analysis in strict.analyse(spam, documents, senders, documents).items()
        if analysis.score.verdict == "spam"
    }
    offers = (requests.offer(cases[i], analyses[i], i in clearly_spam, senders) for i in analyses)
    return sorted(filter(None, offers), key=lambda record: -(record.score or 0))


def sweep(work: Pass, chosen: Collection[Record]) -> list[Record]:
    work.catch_up()
    seen = work.look_at({record.identity for record in chosen})
    decisions = (requests.sweeping(seen.cases[r.identity], r, work.now) for r in chosen)
    work.request(seen, list(filter(None, decisions)))
    return [record for record in work.report.moved if record.identity in seen.cases]
