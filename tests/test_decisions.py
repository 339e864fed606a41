"""The decision functions, with no server or database: one row for each in docs/learning.md."""

from typing import NamedTuple

import pytest

from imapspam.imap.folders import Role
from imapspam.scoring.verdict import Score
from imapspam.store.records import (
    DAY,
    Copy,
    Lesson,
    Mover,
    Origin,
    Protection,
    Reason,
    Record,
    State,
    Task,
)
from imapspam.sync.cases import (
    Analysis,
    Case,
    Context,
    FolderFacts,
    Learn,
    OwnFolder,
    Presence,
    Sighting,
)
from imapspam.sync.decide.conclusions import conclude, follow_up, news_of
from imapspam.sync.decide.events import decide_all
from imapspam.sync.decide.senders import Senders
from imapspam.text.provenance import Envelope

NOW = 100 * DAY
SENDER = "shop@far.example"
SPAM, GOOD = Analysis(Score(2, "spam"), is_ready=True), Analysis(Score(-1, "ham"), is_ready=True)
READ = frozenset({"\\seen"})
SETTLING = Context(NOW, settle_before=NOW - 3 * DAY)
FIRST_RUN = Context(NOW, is_first_run=True)


def copy_in(role, presence, flags=frozenset(), **details):
    role = Role(role)
    envelope = Envelope("id", SENDER) if presence == Presence.NEW else None
    return Sighting(
        Copy(role.value, 1, "id"), role, presence, frozenset(flags), envelope, **details
    )


def new(role, flags=(), **details):
    return copy_in(role, Presence.NEW, flags, **details)


def there(role, flags=()):
    return copy_in(role, Presence.THERE, flags)


def gone(role):
    return copy_in(role, Presence.GONE)


def record(state, **details):
    base = Record("id", Envelope("id", SENDER), State(state), Reason.SCORE, *[NOW - 4 * DAY] * 3)
    return base._replace(**details)


def case(known, *sightings, lesson=None):
    return Case(known, sightings, lesson and Lesson("id", *lesson))


JUNKED = record("junked", mover=Mover.FILTER, moved_at=NOW - 4 * DAY)
STRANGERS = record("junk", envelope=Envelope("dragged", "other@far.example"))
PRESUMED = record("kept", presumed=True)
SETTLED_GOOD = ("ham", Origin.SETTLED)
A_RESCUE = case(JUNKED, gone("junk"), new("inbox"))


def with_shelf(has_trash, trash_is_used, *contents):
    own = {"other": OwnFolder(*contents)}
    return Context(NOW, FolderFacts(has_trash, trash_is_used, junk_size=20, own_folders=own))


class Row(NamedTuple):
    case: Case
    outcome: str  # the state, and then the actions
    opinion: Analysis = SPAM
    context: Context = Context(NOW)
    senders: Senders = Senders()
    others: tuple = ()  # cases of the same round
    screened_again: bool = False


EVENTS = {
    "The first run finds mail in Junk": [
        Row(case(None, new("junk")), "junk learn-spam", context=FIRST_RUN),
        Row(case(None, new("junk")), "junk", context=FIRST_RUN, senders=Senders(allow=[SENDER])),
    ],
    "The first run finds other mail": [
        Row(case(None, new("inbox")), "kept learn-ham", context=FIRST_RUN),
        Row(case(None, new("inbox")), "kept", Analysis(is_suspect=True), FIRST_RUN),
    ],
    "Presumed mail looks like spam later": [
        Row(
            case(PRESUMED, there("inbox"), lesson=SETTLED_GOOD),
            "kept withdraw",
            Analysis(is_suspect=True),
            screened_again=True,
        ),
        Row(case(PRESUMED, there("inbox")), "kept learn-ham", Analysis(), screened_again=True),
    ],
    "Presumed mail is deleted unread": [
        Row(case(PRESUMED._replace(watched=True), *copies, lesson=SETTLED_GOOD), outcome)
        for copies, outcome in (
            ([gone("inbox"), new("trash")], "kept withdraw"),
            ([gone("inbox")], "kept withdraw"),
            ([gone("inbox"), new("trash", READ)], "kept"),
            ([gone("inbox"), new("archive")], "kept"),
        )
    ],
    "New unread spam in the inbox": [Row(case(None, new("inbox")), "moving move")],
    "New unread mail that is good or unsure": [
        Row(case(None, new("inbox")), "waiting", GOOD),
        Row(case(None, new("inbox")), "waiting", Analysis(Score(0.2, "unsure"), is_ready=True)),
    ],
    "New spam, with fewer than 40 good lessons or 10 spam": [
        Row(case(None, new("inbox")), "waiting", Analysis(SPAM.score)),
        Row(
            case(None, new("inbox")),
            "moving move",
            Analysis(SPAM.score, nearest_drag=STRANGERS, likeness=0.9),
        ),
    ],
    "New mail that is already read, answered or flagged": [
        Row(case(None, new("inbox", [flag])), "waiting")
        for flag in ("\\seen", "\\answered", "\\flagged")
    ],
    "Old mail turns up in the inbox": [Row(case(None, new("inbox", is_old=True)), "kept")],
    "New mail that may have been rescued unseen": [
        Row(case(None, new("inbox", is_out_of_order=True)), "waiting"),
        Row(
            case(None, new("inbox", is_out_of_order=True)),
            "moving move",
            senders=Senders(block=[SENDER]),
        ),
        Row(case(None, new("inbox", ["imapspam-moved"])), "waiting"),
    ],
    "You drag a message to Junk": [
        Row(case(record("kept"), gone("inbox"), new("junk")), "junk learn-spam"),
        Row(
            case(record("waiting", changed_at=NOW), there("inbox")),
            "moving move",
            others=(case(record("kept"), gone("inbox"), new("junk")),),
        ),
    ],
    "The provider puts a message in Junk": [
        Row(case(None, new("junk")), "junk learn-spam"),
        Row(case(None, new("junk")), "junk", senders=Senders(written_to={SENDER})),
    ],
    "The provider junks unread mail from an allowed sender": [
        Row(known, outcome, senders=Senders(allow=["far.example"]))
        for known, outcome in (
            (case(None, new("junk")), "returning return"),
            (case(None, new("junk", READ)), "junk"),
            (case(record("waiting"), gone("inbox"), new("junk")), "junk learn-spam"),
        )
    ],
    "Another machine moves a message to Junk": [
        Row(case(None, new("junk", ["imapspam-moved"])), "junked"),
        Row(case(record("waiting"), gone("inbox"), new("junk", ["imapspam-3fa9"])), "junked"),
    ],
    "A message goes from Junk to the inbox or Archive": [
        Row(A_RESCUE, "rescued learn-ham"),
        Row(case(JUNKED, gone("junk"), new("archive")), "rescued learn-ham"),
        Row(case(JUNKED, gone("junk"), new("inbox"), new("trash")), "rescued learn-ham"),
        Row(case(JUNKED, there("junk"), new("inbox")), "junked"),
    ],
    "A message goes from Junk to a folder that holds your good mail": [
        Row(case(JUNKED, gone("junk"), new("other")), outcome, context=with_shelf(*shelf))
        for shelf, outcome in (
            ((True, True, 10, 0), "rescued learn-ham"),
            ((True, False, 10, 0), "junk"),
            ((True, True, 10, 3), "junk"),
        )
    ],
    "A message goes from Junk to any other folder, or vanishes": [
        Row(case(JUNKED, gone("junk"), new("other")), "junk", context=with_shelf(True, True, 0)),
        Row(case(record("junk"), gone("junk"), new("trash")), "junk"),
        Row(case(record("junk"), gone("junk")), "junk"),
    ],
    "Junk is renamed, or much of it goes anywhere but the inbox": [
        Row(
            case(JUNKED, gone("junk"), new("archive")),
            "junk",
            context=Context(NOW, FolderFacts(junk_size=100)),
            others=(case(JUNKED, gone("junk"), new("archive")),) * 5,
        ),
        Row(
            case(JUNKED, new("junk")), "junked", context=Context(NOW, FolderFacts(junk_is_new=True))
        ),
        Row(A_RESCUE, "rescued learn-ham", others=(A_RESCUE,) * 300),
    ],
    "A rescue changes the verdict on unread mail that it junked in the last 14 days": [
        Row(case(JUNKED, there("junk")), "returning return", GOOD, others=(A_RESCUE,)),
        Row(case(JUNKED, there("junk")), "junked", SPAM, others=(A_RESCUE,)),
        Row(case(JUNKED, there("junk")), "junked", GOOD),
    ],
    "A message is deleted from the inbox": [
        Row(case(record("kept"), gone("inbox"), new("trash"), lesson=SETTLED_GOOD), "kept"),
        Row(case(record("waiting"), gone("inbox"), new("trash", READ)), "waiting", GOOD, SETTLING),
    ],
    "After `settle_days`, what it moved is still unread in Junk": [
        Row(case(JUNKED, there("junk")), "junk learn-spam", SPAM, SETTLING),
        Row(case(JUNKED, there("junk")), "junk", GOOD, SETTLING),
    ],
    "What it moved is read in Junk and left there": [
        Row(case(JUNKED, there("junk", READ)), "junk", SPAM, SETTLING)
    ],
    "After `settle_days`, inbox mail has been read, and kept or filed": [
        Row(case(record("waiting"), there("inbox", READ)), "kept learn-ham", GOOD, SETTLING),
        Row(case(record("waiting"), there("inbox", READ)), "kept", SPAM, SETTLING),
        Row(case(record("waiting"), there("inbox")), "waiting", GOOD, SETTLING),
    ],
    "A folder is rebuilt, or old mail slides in or out of view": [
        Row(
            case(None, new("junk", is_old=True)),
            "junk",
            context=Context(NOW, FolderFacts(junk_is_new=True)),
        ),
        Row(case(record("kept"), gone("inbox"), lesson=SETTLED_GOOD), "kept"),
    ],
    "Keywords such as `$Junk` change": [
        Row(case(record("kept"), there("inbox", ["$junk"]), lesson=SETTLED_GOOD), "kept"),
        Row(case(record("junk"), there("junk", ["$notjunk"])), "junk"),
    ],
}


@pytest.mark.parametrize(
    "row", [pytest.param(row, id=event) for event, rows in EVENTS.items() for row in rows]
)
def test_event(row):
    def concluded(cases):
        return {
            key: conclude(decision, cases[key], row.opinion, row.senders, row.context)
            if decision.record.task
            else decision
            for key, decision in decide_all(cases, row.context).items()
        }

    decisions = concluded({"id": row.case, **dict(enumerate(row.others))})
    decision, known = decisions["id"], row.case.record
    if known == decision.record:
        news = news_of(decisions.values(), allows_more=False)
        task = Task.SCREEN if row.screened_again else follow_up(known, news, NOW)
        decision = concluded({"id": row.case._replace(record=known._replace(task=task))})["id"]
    actions = [
        f"learn-{action.label}" if isinstance(action, Learn) else type(action).__name__.lower()
        for action in decision.actions
    ]
    assert " ".join([decision.record.state, *actions]) == row.outcome


def test_settling_keeps_a_protection():
    spared = record("waiting", reason=Reason.MAYBE_RESCUED, protection=Protection.FROM_ALL)
    known = case(spared, there("inbox", READ))
    settled = conclude(
        decide_all({"id": known}, SETTLING)["id"], known, SPAM, Senders(), SETTLING
    ).record
    assert (settled.reason, settled.protection) == (Reason.SUSPECT, Protection.FROM_ALL)
