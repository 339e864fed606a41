"""Made-up cases for the decision functions, which need no server and no database."""

from itertools import count
from typing import NamedTuple

import pytest

from imapspam.imap.folders import Role
from imapspam.scoring.verdict import Score
from imapspam.store.records import DAY, Copy, Lesson, Mover, Origin, Reason, Record, State
from imapspam.sync.cases import (
    Analysis,
    Case,
    Context,
    FolderFacts,
    Learn,
    Presence,
    Sighting,
    Withdraw,
)
from imapspam.sync.decide.conclusions import conclude
from imapspam.sync.decide.events import decide_all
from imapspam.sync.decide.senders import Senders
from imapspam.text.provenance import Envelope, Provenance

NOW = 100 * DAY
EARLIER = NOW - 4 * DAY
SENDER = "shop@far.example"
READ, ANSWERED, FLAGGED, DELETED = "\\seen", "\\answered", "\\flagged", "\\deleted"
MARKED = "imapspam-moved"

SPAM = Analysis(Score(2, "spam"), is_ready=True)
UNSURE = Analysis(Score(0.2, "unsure"), is_ready=True)
GOOD = Analysis(Score(-2, "ham"), is_ready=True)

USUAL = Context(NOW, FolderFacts(has_trash=True, trash_is_used=True, junk_size=20))
SETTLING = USUAL._replace(settle_before=NOW - 3 * DAY)

SETTLED_GOOD, SETTLED_SPAM = ("ham", Origin.SETTLED), ("spam", Origin.SETTLED)
USERS_GOOD, USERS_SPAM = ("ham", Origin.USER), ("spam", Origin.USER)

# Any other folder is named after its role.
_ROLES = {"unsure": "junk", "second-junk": "junk", "watched": "inbox", "work": "other"}
_uids = count(1)


def with_folders(context=USUAL, **facts):
    return context._replace(folders=context.folders._replace(**facts))


def mail(sender=SENDER, name="", reply_to="", list_id="", replies_to=(), to=(), **provenance):
    return Envelope(
        "id",
        sender,
        replies_to=replies_to,
        provenance=Provenance(sender, **provenance),
        sender_name=name,
        reply_to=reply_to,
        list_id=list_id,
        recipients=to,
    )


def _sighting(folder, presence, flags, identity="id", fresh=False, moving=False, **details):
    copy = Copy(folder, next(_uids), identity, fresh, moving)
    return Sighting(copy, Role(_ROLES.get(folder, folder)), presence, frozenset(flags), **details)


def new(folder, *flags, **details):
    return _sighting(folder, Presence.NEW, flags, **{"envelope": mail(), **details})


def there(folder, *flags, **details):
    return _sighting(folder, Presence.THERE, flags, **details)


def gone(folder, **details):
    return _sighting(folder, Presence.GONE, (), **details)


def unchecked(folder, **details):
    return _sighting(folder, Presence.UNCHECKED, (), **details)


def record(state, **details):
    return Record("id", mail(), State(state), Reason.SCORE, *[EARLIER] * 3)._replace(**details)


def case(known, *sightings, lesson=None):
    return Case(known, sightings, lesson and Lesson("id", *lesson))


JUNKED = record("junked", mover=Mover.FILTER, moved_at=EARLIER, home="inbox")
PUT_ASIDE = JUNKED._replace(mover=Mover.UNSURE, reason=Reason.UNSURE)
DELIVERED = record("junk", mover=Mover.PROVIDER, reason=Reason.DELIVERED)
PRESUMED = record("kept", presumed=True, watched=True)


class Row(NamedTuple):
    case: Case
    outcome: str | None
    analysis: Analysis
    context: Context
    senders: Senders
    others: tuple
    marks: str
    noted: dict


def row(case, outcome, analysis=SPAM, context=USUAL, senders=None, others=(), marks="", **noted):
    """`others` are cases of the same round. `check` explains the rest."""
    return Row(case, outcome, analysis, context, senders or Senders(), others, marks, noted)


def table(situations):
    """Runs a test for each entry of a dictionary whose keys say what real situation it is."""
    return pytest.mark.parametrize("row", situations.values(), ids=list(situations))


def check_round(row):
    """Decides and concludes as a round does, and checks what comes of it."""
    decision = decide_all({"id": row.case, **dict(enumerate(row.others))}, row.context).get("id")
    if decision and decision.record.task:
        decision = conclude(decision, row.case, row.analysis, row.senders, row.context)
    check(decision, row.case, row.outcome, row.marks, **row.noted)


def check(decision, case, outcome, marks="", **noted):
    """`outcome` is the state, the reason and the actions, or None for no decision.

    `marks` names the copies that the ledger is to hold as fresh or moving, and `noted` gives
    fields of the record.
    """
    if outcome is None:
        assert decision is None
        return
    after = decision.record
    assert " ".join([after.state, after.reason, *map(_word_for, decision.actions)]) == outcome
    noted = {"identity": "id", "task": None, **noted}
    assert {field: getattr(after, field) for field in noted} == noted
    found = (
        f"{m}:{c.folder}" for c in decision.copies for m in ("fresh", "moving") if getattr(c, m)
    )
    assert " ".join(found) == marks
    # The ledger forgets no copy that may be there, and keeps no other but an original to remove.
    left = {s.copy.uid for s in case.sightings if s.presence != Presence.GONE}
    deleted = {s.copy.uid for s in case.sightings if DELETED in s.flags}
    originals = {s.copy.uid for s in case.sightings if s.copy.moving}
    assert left - deleted <= {copy.uid for copy in decision.copies} <= left - (deleted - originals)


def _word_for(action):
    if isinstance(action, Learn):
        return f"{action.label}:{action.source}"
    if isinstance(action, Withdraw):
        return "withdraw"
    return f"{type(action).__name__.lower()}:{','.join(copy.folder for copy in action.originals)}"
