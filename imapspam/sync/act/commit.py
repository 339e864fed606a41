"""Stores a round's decisions, with their lessons and all that led to them, in one step."""

from imapspam.sync import schedule
from imapspam.sync.act.store import store_look
from imapspam.sync.cases import Case, Observation
from imapspam.sync.decisions import Decision, Withdraw
from imapspam.sync.desk import Desk, WorkAhead
from imapspam.sync.observe.survey import Scope


def commit(
    desk: Desk, seen: Observation, decisions: dict[str, Decision], scope: Scope | None = None
) -> dict[str, Decision]:
    """Returns the decisions with their tasks concluded."""
    tasks = {i: d for i, d in decisions.items() if d.record.task and not desk.defers_tasks}
    if not tasks and not any(decision.action(Withdraw) for decision in decisions.values()):
        with desk.database.transaction():
            _store(desk, seen, decisions)
            store_look(desk, seen, scope)
        return decisions
    if desk.is_light:
        raise WorkAhead
    # numpy and the parsers load only when there is mail to read.
    from imapspam.sync.act.learn import Teacher
    from imapspam.sync.observe.download import download

    documents = download(desk, seen, tasks)
    with desk.database.transaction():
        _store(desk, seen, decisions)
        teacher = Teacher(desk)
        teacher.learn(decisions)
        concluded = teacher.finish_tasks(tasks, seen.cases, documents)
        teacher.save()
        if desk.report.first_run:
            schedule.note_screening(desk.database)
        store_look(desk, seen, scope)
    return decisions | concluded


def _store(desk: Desk, seen: Observation, decisions: dict[str, Decision]) -> None:
    news = [d for identity, d in decisions.items() if _is_news(d, seen.cases[identity])]
    desk.ledger.save([d.record for d in news], [copy for d in news for copy in d.copies])
    desk.ledger.add_contacts(seen.contacts)  # the verdicts need them


def _is_news(decision: Decision, case: Case) -> bool:
    """Tells whether the ledger says anything else than the decision does."""
    return (
        decision.record != case.record
        or decision.copies != tuple(sighting.copy for sighting in case.sightings)
        or any(sighting.envelope for sighting in case.sightings)
    )
