"""Moves that the user asks for: `undo` and `sweep`."""

from collections.abc import Collection

from imapspam.errors import ImapspamError
from imapspam.imap.folders import INBOX, Role
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons
from imapspam.store.readiness import missing_lessons, read_totals
from imapspam.store.records import IN_JUNK, Origin, Reason, Record, State
from imapspam.sync.cases import Case
from imapspam.sync.content import gather_documents
from imapspam.sync.decide import copies_of, start_move
from imapspam.sync.rounds import Pass
from imapspam.sync.rules import rule_for


def undoable(ledger: Ledger) -> list[Record]:
    records = ledger.last_moved()
    places = ledger.places(record.identity for record in records)
    return [
        record
        for record in records
        if record.state == State.MOVING
        or (record.state in IN_JUNK and (record.identity, Role.JUNK) in places)
    ]


def undo(work: Pass, identities: Collection[str]) -> list[Record]:
    work.run(only_moves=True)  # the user may have rescued or deleted some already
    for case in _current(work, identities).values():
        originals = [sighting.copy for sighting in case.at(Role.JUNK) if sighting.is_live]
        if case.record and case.record.state in IN_JUNK and originals:
            record = case.record._replace(
                state=State.RETURNING, reason=Reason.UNDONE, changed_at=work.now, task=None
            )
            copies = [copy._replace(moving=copy in originals) for copy in copies_of(case)]
            with work.database.transaction():
                work.ledger.save([record], copies)
    return _carry_out(work, State.RETURNING)


def likely_spam(work: Pass) -> list[Record]:
    """Inbox mail that scores as spam once its own lesson is set aside, the surest first."""
    if missing := missing_lessons(read_totals(work.database)):
        raise ImapspamError(missing)
    work.run(only_moves=True)
    cases = _current(work, [copy.identity for copy in work.ledger.copies_in(INBOX)])
    senders, lessons = work.senders(cases), Lessons(work.database)
    taught = lessons.taught(cases)
    vouched_for = {i for i, (lesson, _) in taught.items() if lesson[1:] == ("ham", Origin.USER)}
    records = {
        identity: case.record
        for identity, case in cases.items()
        if case.record
        and _may_be_swept(case)
        and identity not in vouched_for
        and rule_for(case.record, senders) in (None, Reason.BLOCKED)
    }
    documents = gather_documents(
        work.reader(), work.database, {i: cases[i] for i in records}, work.progress
    )
    scores = lessons.second_opinions(documents, work.settings.method, work.settings.threshold)
    found = [
        records[identity]._replace(score=score.value, verdict=score.verdict)
        for identity, score in scores.items()
        if score.verdict == "spam" or rule_for(records[identity], senders)
    ]
    return sorted(found, key=lambda record: -(record.score or 0))


def sweep(work: Pass, chosen: Collection[Record]) -> list[Record]:
    work.run(only_moves=True)
    cases = _current(work, [record.identity for record in chosen])
    with work.database.transaction():
        for record in chosen:
            case = cases[record.identity]
            if _may_be_swept(case):
                originals = [sighting.copy for sighting in case.at(Role.INBOX) if sighting.is_live]
                swept = record._replace(reason=Reason.SWEPT, task=None)
                intent = start_move(swept, copies_of(case), originals, work.now)
                work.ledger.save([intent.record], intent.copies)
    return _carry_out(work, State.MOVING)


def _may_be_swept(case: Case) -> bool:
    in_inbox = [sighting for sighting in case.at(Role.INBOX) if sighting.is_live]
    return bool(
        case.record
        and case.record.state in (State.WAITING, State.KEPT)
        and case.record.reason != Reason.MAYBE_RESCUED
        and in_inbox
        and not any(sighting.flags & {"\\answered", "\\flagged"} for sighting in in_inbox)
    )


def _current(work: Pass, identities: Collection[str]) -> dict[str, Case]:
    reader = work.reader()
    reader.recheck(work.ledger.copies(identities))
    return reader.cases(set(identities))


def _carry_out(work: Pass, state: State) -> list[Record]:
    work.report.moved.clear()
    work.run(only_moves=True)
    return [record for record in work.report.moved if record.state == state]
