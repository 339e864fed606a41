"""`run`: once, as a rehearsal, or for good."""

import re
import sys
import time
from collections import Counter
from collections.abc import Iterator

import click

from imapspam.cli.output import complain, describe, progress_bar, say, score_text, when
from imapspam.cli.selection import Selection
from imapspam.errors import BusyError, ImapspamError, StoreError, UsageError
from imapspam.running.session import Session
from imapspam.store.records import State
from imapspam.sync.report import Progress, Report, no_progress


@click.command()
@click.option("--once", is_flag=True, help="Make one pass and stop, as for cron.")
@click.option("--dry-run", is_flag=True, help="With --once: print the plan and change nothing.")
@click.pass_obj
def run(selection: Selection, once: bool, dry_run: bool) -> None:
    """Filter the mailbox, and keep filtering."""
    sessions = [Session(selection.config, account) for account in selection.accounts()]
    if dry_run and not once:
        raise UsageError("--dry-run needs --once; run `imapspam run --once --dry-run`")
    if not once:
        from imapspam.daemon import serve

        names = ", ".join(session.account.name for session in sessions)
        greeting = f"{when(time.time())} filtering {names}; press Ctrl-C to stop"
        serve(sessions, _DaemonLog().run_pass, lambda: say(greeting))
    status = 0
    for session in sessions:
        with session:
            status = max(status, _rehearse(session) if dry_run else _once(session))
    raise click.exceptions.Exit(status)


def events(report: Report, would: bool = False) -> Iterator[str]:
    if learned := Counter(lesson.label for lesson, _ in report.learned):
        start = "first run: " if report.first_run else ""
        verb = "would learn" if would else "learned"
        yield f"{start}{verb} {learned['spam']} spam and {learned['ham']} good"
    if report.first_run and report.suspects:
        yield f"{report.suspects} messages that you keep look like spam; see `imapspam sweep`"
    for record in report.moved:
        place = "back to the inbox" if record.state == State.RETURNING else "to Junk"
        yield (
            f"{'would move' if would else 'moved'} {place} {score_text(record.score)} "
            f"{describe(record)}"
        )


def _attempt(session: Session, progress: Progress) -> tuple[Report, ImapspamError | None]:
    report = Report()
    try:
        session.run(report, progress)
    except ImapspamError as error:
        session.close()
        return report, error
    except Exception as error:  # a fault of ours in one account must not stop the others
        session.close()
        return report, ImapspamError(f"unexpected {type(error).__name__}; please report it")
    return report, None


def _condition(report: Report, error: ImapspamError | None) -> str:
    """Servers put timings and session numbers in their errors, which make no new condition."""
    return re.sub(r"\d+", "", str(error)) if error else report.missing


def _tell(prefix: str, report: Report, error: ImapspamError | None, is_news: bool) -> None:
    say(*(f"{prefix}: {event}" for event in events(report)))
    for warning in report.warnings:
        complain(f"{prefix}: {warning}")
    if is_news and error:
        complain(f"{prefix}: {error}")
    elif is_news and report.missing:
        say(f"{prefix}: {report.missing}")


def _once(session: Session) -> int:
    name, on_terminal = session.account.name, sys.stdout.isatty()
    with progress_bar("Reading mail") as progress:
        report, error = _attempt(session, progress)
    if isinstance(error, BusyError):
        if on_terminal:
            say(f"{name}: another pass is running")
        return 0
    # A database in trouble must not be written to, not even to note that we have said so.
    is_news = isinstance(error, StoreError) or session.is_news(_condition(report, error))
    _tell(name, report, error, is_news or on_terminal)
    if on_terminal and not (error or report.moved or report.learned or report.missing):
        say(
            f"{name}: no spam among {len(report.judged)} new"
            if report.judged
            else f"{name}: nothing new"
        )
    return error.exit_status if error else 0


def _rehearse(session: Session) -> int:
    name, report = session.account.name, Report()
    try:
        with progress_bar("Reading mail") as progress:
            session.rehearse(report, progress)
    except ImapspamError as error:
        complain(f"{name}: {error}")
        return error.exit_status
    lines = [*events(report, would=True)]
    if not report.first_run:
        lines += (
            f"would learn as {lesson.label} {describe(record)}" for lesson, record in report.learned
        )
    lines += (
        f"would leave ({record.verdict}, by {record.reason}) {score_text(record.score)} "
        f"{describe(record)}"
        for record in report.judged.values()
        if record.state != State.MOVING
    )
    lines += filter(None, [*report.warnings, report.missing])
    say(*(f"{name}: {line}" for line in lines or ["nothing to do"]))
    return 0


class _DaemonLog:
    """Says a standing condition at start-up, when it changes, and once a day."""

    def __init__(self) -> None:
        self._said: dict[str, tuple[str, int]] = {}

    def run_pass(self, session: Session) -> ImapspamError | None:
        report, error = _attempt(session, no_progress)
        if isinstance(error, BusyError):
            return error
        name = session.account.name
        condition = _condition(report, error), time.localtime().tm_yday
        _tell(f"{when(time.time())} {name}", report, error, self._said.get(name) != condition)
        self._said[name] = condition
        return error
