"""When a pass does more than look for new mail."""

from typing import NamedTuple

from imapspam.config import Filter
from imapspam.imap.folders import Role
from imapspam.store.database import Database, Note
from imapspam.store.ledger import Ledger
from imapspam.store.readiness import read_totals
from imapspam.store.records import DAY
from imapspam.sync.cases import Observation

# Every folder is looked at this often, and at each pass for this long after Junk loses a message.
SURVEY_SECONDS = 3600
LEDGER_PERIOD = 90 * DAY
SCREENING_STEP = 0.1  # presumed lessons are screened again when the spam changes by this share

_LAST_PASS: Note[float | None] = Note("last_pass", float, None)
_LAST_SURVEY = Note("last_survey", float, 0.0)
_JUNK_LOST_MAIL = Note("junk_lost_mail", float, 0.0)
_ALLOWED: Note[list[str] | None] = Note("allowed", list[str], None)
_SPAM_AT_SCREENING: Note[int | None] = Note("spam_at_screening", int, None)


class Scope(NamedTuple):
    """What one round is to do besides."""

    last_pass: float
    is_first_run: bool
    settle_before: float  # 0 unless this round settles mail
    searching: bool  # something left Junk lately, and may yet turn up
    allows_more: bool  # the config's `allow` has gained an entry

    @property
    def is_thorough(self) -> bool:
        """Tells whether every folder must be looked at."""
        return bool(self.settle_before or self.searching)


def has_run(database: Database) -> bool:
    return _LAST_PASS.read(database) is not None


def scope_of(database: Database, settings: Filter, now: float, may_settle: bool) -> Scope:
    period = settings.settle_days * DAY
    # A negative age means that the clock was set back.
    surveyed_lately = 0 <= now - _LAST_SURVEY.read(database) < min(period, SURVEY_SECONDS)
    allowed = _ALLOWED.read(database)
    return Scope(
        last_pass=min(_LAST_PASS.read(database) or now, now),
        is_first_run=not has_run(database),
        settle_before=now - period if may_settle and not surveyed_lately else 0,
        searching=0 <= now - _JUNK_LOST_MAIL.read(database) < SURVEY_SECONDS,
        allows_more=allowed is not None and not set(settings.allow) <= set(allowed),
    )


def note_round(
    database: Database, settings: Filter, scope: Scope, seen: Observation, now: float
) -> None:
    if (_LAST_PASS.read(database) or 0) > now + SURVEY_SECONDS:  # the clock has been put right
        Ledger(database).rewind(now)
    _LAST_PASS.write(database, now)
    if _ALLOWED.read(database) != settings.allow:
        _ALLOWED.write(database, settings.allow)
    if any(
        case.at(Role.JUNK) and not any(sighting.may_be_live for sighting in case.sightings)
        for case in seen.cases.values()
    ):
        _JUNK_LOST_MAIL.write(database, now)
    if scope.settle_before:
        _LAST_SURVEY.write(database, now)
        Ledger(database).prune(now - LEDGER_PERIOD)


def take_screening(database: Database, scope: Scope) -> bool:
    """Tells whether presumed mail is due to be screened again, and notes that it now will be."""
    before, spam = _SPAM_AT_SCREENING.read(database), read_totals(database).spam
    if scope.is_first_run or before is None:  # the first run has just screened it
        _SPAM_AT_SCREENING.write(database, spam)
        return False
    is_due = abs(spam - before) > SCREENING_STEP * before
    if is_due:
        _SPAM_AT_SCREENING.write(database, spam)
    return is_due
