"""`status`: whether each account is being filtered, and what has been learned and done."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import click

from imapspam.cli.output import complain, paragraph, print_json, score_text, when
from imapspam.cli.selection import Selection, json_option
from imapspam.config import Account, Config, Filter
from imapspam.errors import StoreError
from imapspam.language import Phrase
from imapspam.running.health import (
    LAST_SUCCESS,
    Condition,
    Failure,
    Health,
    HealthFile,
    pack,
    unpack,
)
from imapspam.store.database import Note, open_database
from imapspam.store.ledger import Ledger
from imapspam.store.readiness import Threshold, missing_lessons, read_threshold, read_totals
from imapspam.store.records import DAY

# Version 0.1.0 kept the last error in the database.
OLD_LAST_ERROR: Note[Failure | None] = Note("last_error", Failure | None, None)
VALUE_COLUMN = 17


@dataclass
class Status:
    name: str
    has_account: bool
    condition: Condition = Condition.FAILING
    since: float | None = None
    last_success: float | None = None
    last_error: Failure | None = None
    store_error: StoreError | None = None  # if set, nothing below is known
    spam: int | None = None
    ham: int | None = None
    missing: str = ""
    threshold: Threshold | None = None  # of the method `weighted`
    unreadable: int | None = None
    brought_back: int | None = None  # in the last 30 days
    last_30_days: dict[str, int] = field(default_factory=dict)


@click.command()
@click.option("--check", is_flag=True, help="Exit 1 if the last pass failed or is overdue.")
@json_option
@click.pass_obj
def status(selection: Selection, check: bool, as_json: bool) -> None:
    """Show whether the filter is working, and what it has done."""
    config = selection.config
    if config.accounts or not config.database(None).exists():
        statuses = [read_status(config, account) for account in selection.accounts()]
    else:
        statuses = [read_status(config, selection.optional_account())]
    if as_json:
        print_json({"accounts": [_as_data(account) for account in statuses]})
    else:
        for account in statuses:
            for line in (headline(account), *_details(account)):
                paragraph(line, indent=" " * VALUE_COLUMN)
    store_errors = [account.store_error for account in statuses if account.store_error]
    for error in store_errors:
        complain(error.message)
    has_stopped = any(s.condition in (Condition.STALE, Condition.FAILING) for s in statuses)
    if store_errors or (check and has_stopped):
        raise click.exceptions.Exit(1)


def read_status(config: Config, account: Account | None) -> Status:
    path, now = config.database(account), time.time()
    health = HealthFile(path).read()
    status = Status(account.name if account else "default", has_account=account is not None)
    status.last_error = health.last_error
    try:
        _read_database(status, path, config.filter_for(account), now)
    except StoreError as error:
        status.store_error, status.last_error = error, Failure(now, pack(error.message))
    status.condition = _condition(status, health, now)
    if status.condition == Condition.STALE:
        status.since = status.last_success
    elif status.condition == health.condition:
        status.since = health.since
    elif status.condition == Condition.FAILING and status.last_error:
        status.since = status.last_error.time
    else:
        status.since = status.last_success
    return status


def _read_database(status: Status, path: Path, settings: Filter, now: float) -> None:
    with open_database(path, "read") as database, database.transaction("DEFERRED"):
        database.check()
        totals, ledger = read_totals(database), Ledger(database)
        status.spam, status.ham, status.missing = totals.spam, totals.ham, missing_lessons(totals)
        if settings.method == "weighted":
            status.threshold = read_threshold(database, settings.threshold)
        status.last_30_days = ledger.tally(now - 30 * DAY)
        status.brought_back = ledger.brought_back(now - 30 * DAY)
        status.unreadable = ledger.unreadable_count()
        status.last_success = LAST_SUCCESS.read(database)
        if not status.last_error and (error := OLD_LAST_ERROR.read(database)):
            if status.last_success and status.last_success >= error.time:
                error.resolved_at = status.last_success
            status.last_error = error


def _condition(status: Status, health: Health, now: float) -> Condition:
    if status.last_error and status.last_error.resolved_at is None:
        return Condition.FAILING
    if health.is_overdue(status.last_success, now):
        return Condition.STALE
    return Condition.LEARNING if status.missing else Condition.FILTERING


def headline(status: Status) -> str:
    values = {"name": status.name, "time": when(status.since)}
    if status.condition == Condition.FILTERING:
        return Phrase("{name}: filtering since {time}", **values)
    if status.condition == Condition.LEARNING:
        return Phrase("{name}: learning since {time}; {missing}", missing=status.missing, **values)
    if status.condition == Condition.FAILING:
        return Phrase("{name}: failing since {time}; mail is not being filtered", **values)
    if not status.has_account:
        return Phrase("{name}: stale, as no account is set up; run `imapspam init`", **values)
    if not status.last_success:
        return Phrase("{name}: stale, as no pass has run yet; start `imapspam run`", **values)
    return Phrase(
        "{name}: stale, with no pass since {time}; start `imapspam run`, or see `imapspam service`",
        **values,
    )


def _details(status: Status) -> Iterator[str]:
    if status.store_error:
        return
    yield Phrase("  learned:       {spam} spam, {good} good", spam=status.spam, good=status.ham)
    if status.missing and status.condition != Condition.LEARNING:
        yield Phrase("  lessons:       {missing}", missing=status.missing)
    if status.threshold and not status.missing:
        yield Phrase("  threshold:     {score}", score=score_text(status.threshold.value))
    yield Phrase(
        "  last 30 days:  {caught} caught, {missed} missed, {rescued} rescued",
        **status.last_30_days,
    )
    if status.brought_back:
        yield Phrase(
            "  brought back:  {count} that your provider had junked", count=status.brought_back
        )
    if status.unreadable:
        yield Phrase("  set aside:     {count} that cannot be read", count=status.unreadable)
    yield Phrase("  last pass:     {time}", time=when(status.last_success))
    if not (error := status.last_error):
        yield Phrase("  last error:    none")
        return
    values = {"time": when(error.time), "error": unpack(error.message)}
    if error.resolved_at:
        yield Phrase("  last error:    resolved; at {time} it was: {error}", **values)
    else:
        yield Phrase("  last error:    {time} {error}", **values)


def _as_data(status: Status) -> dict[str, object]:
    last_error = None
    if error := status.last_error:
        resolved = error.resolved_at is not None
        last_error = {"time": error.time, "message": unpack(error.message), "resolved": resolved}
    return {
        "name": status.name,
        "state": status.condition,
        "since": status.since,
        "spam": status.spam,
        "ham": status.ham,
        "ready": not (status.missing or status.store_error),
        "missing": status.missing or None,
        "threshold": status.threshold._asdict() if status.threshold else None,
        "unreadable": status.unreadable,
        "last_success": status.last_success,
        "last_error": last_error,
        "last_30_days": status.last_30_days or None,
        "brought_back": status.brought_back,
    }
