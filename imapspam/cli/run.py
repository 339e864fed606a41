"""`run`: once, as a rehearsal, or for good."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

import click

from imapspam.cli.notify import announce_health, send_digest
from imapspam.cli.output import (
    complain,
    covered_by,
    describe,
    plain,
    progress_bar,
    say,
    score_text,
    when,
)
from imapspam.cli.selection import Selection
from imapspam.config import Account, Config
from imapspam.errors import BusyError, ImapspamError, LoginRefusedError, StoreError, UsageError
from imapspam.language import Phrase
from imapspam.running.child import Outcome, work_as_child
from imapspam.running.session import Session, expecting_anything
from imapspam.store.records import Mover, Record, State
from imapspam.sync.report import Progress, Report, no_progress


@click.command()
@click.option("--once", is_flag=True, help="Make one pass and stop, as for cron.")
@click.option("--dry-run", is_flag=True, help="With --once: print the plan and change nothing.")
@click.option("--as-child", is_flag=True, hidden=True)
@click.pass_obj
def run(selection: Selection, once: bool, dry_run: bool, as_child: bool) -> None:
    """Filter the mailbox, and keep filtering."""
    if dry_run and not once:
        raise UsageError(Phrase("--dry-run needs --once; run `imapspam run --once --dry-run`"))
    if as_child:
        work_as_child(_pass_for_daemon)
        return
    if not once:
        _serve(selection)
    status = 0
    for account in selection.accounts():
        with Session(selection.config, account) as session:
            status = max(status, _rehearse(session) if dry_run else _once(session))
    raise click.exceptions.Exit(status)


def events(report: Report) -> Iterator[str]:
    """Yields a line for each thing that a pass did."""
    lessons = _lesson_counts(report)
    if report.learned and report.first_run:
        yield Phrase("first run: learned {spam} spam and {good} good", **lessons)
    elif report.learned:
        yield Phrase("learned {spam} spam and {good} good", **lessons)
    yield from _suspects(report)
    for record, scope in report.ended:
        yield Phrase(
            "your drag has ended {what}; see `imapspam senders`", what=covered_by(record, scope)
        )
    for record in report.moved:
        if record.mover == Mover.UNSURE:
            yield Phrase("moved to the unsure folder {message}", message=_scored(record))
        else:
            yield Phrase("moved to Junk {message}", message=_scored(record))
    for record in report.returned:
        yield Phrase("moved back to the inbox {message}", message=describe(record))
    if report.withdrawn:
        yield Phrase("withdrew {count} lessons that no longer hold", count=report.withdrawn)


def _plan(report: Report) -> Iterator[str]:
    """Yields a line for each thing that a rehearsed pass would do."""
    from imapspam.cli.records import REASONS, VERDICTS

    lessons = _lesson_counts(report)
    if report.learned and report.first_run:
        yield Phrase("first run: would learn {spam} spam and {good} good", **lessons)
    elif report.learned:
        yield Phrase("would learn {spam} spam and {good} good", **lessons)
        for lesson, record in report.learned:
            if lesson.label == "spam":
                yield Phrase("would learn as spam {message}", message=describe(record))
            else:
                yield Phrase("would learn as ham {message}", message=describe(record))
    yield from _suspects(report)
    for record, scope in report.ended:
        yield Phrase("your drag would end {what}", what=covered_by(record, scope))
    for record in report.moved:
        if record.mover == Mover.UNSURE:
            yield Phrase("would move to the unsure folder {message}", message=_scored(record))
        else:
            yield Phrase("would move to Junk {message}", message=_scored(record))
    for record in report.returned:
        yield Phrase("would move back to the inbox {message}", message=describe(record))
    if report.withdrawn:
        yield Phrase("would withdraw {count} lessons that no longer hold", count=report.withdrawn)
    for record in report.judged.values():
        if record.state != State.MOVING:
            yield Phrase(
                "would leave ({verdict}, by {reason}) {message}",
                verdict=record.verdict and VERDICTS[record.verdict],
                reason=REASONS[record.reason][0],
                message=_scored(record),
            )
    yield from report.warnings
    if report.missing:
        yield report.missing


def _lesson_counts(report: Report) -> dict[str, int]:
    labels = Counter(lesson.label for lesson, _ in report.learned)
    return {"spam": labels["spam"], "good": labels["ham"]}


def _suspects(report: Report) -> Iterator[str]:
    if report.first_run and report.suspects:
        yield Phrase(
            "{count} messages that you keep look like spam; see `imapspam sweep`",
            count=report.suspects,
        )


def _scored(record: Record) -> str:
    return f"{score_text(record.score)} {describe(record)}"


def _about(name: str, text: str) -> str:
    return Phrase("{name}: {text}", name=name, text=text)


def _attempt(session: Session, progress: Progress) -> tuple[Report, ImapspamError | None]:
    """Makes a pass, and sends the notifications that are due."""
    report, failure = Report(), None
    _notify(announce_health, session, report)  # if passes are being killed, there is no afterwards
    try:
        session.run(report, progress)
    except ImapspamError as error:
        failure = error
    if not isinstance(failure, BusyError):
        _notify(announce_health, session, report)
        _notify(send_digest, session, report)
    return report, failure


def _notify(send: Callable[[Session], None], session: Session, report: Report) -> None:
    if session.config.notify_command_for(session.account):
        try:
            with expecting_anything():
                send(session)
        except ImapspamError as error:
            report.warnings.append(error.message)


def _outcome(
    session: Session, report: Report, error: ImapspamError | None, insist: bool
) -> Outcome:
    """Puts a pass into words. What merely lasts is told only if it is news, unless we insist."""
    if isinstance(error, BusyError):
        return Outcome("busy")
    with session.health.editing() as health:
        is_news = health.is_news(error.message if error else report.missing, time.time())
    lines, complaints = list(events(report)), list(report.warnings)
    if error and (is_news or insist):
        complaints.append(error.message)
    elif report.missing and not error and (is_news or insist):
        lines.append(report.missing)
    name = session.account.name
    return Outcome(
        "refusal" if isinstance(error, LoginRefusedError) else "failure" if error else "success",
        [plain(_about(name, line)) for line in lines],
        [plain(_about(name, line)) for line in complaints],
    )


def _once(session: Session) -> int:
    name, on_terminal = session.account.name, sys.stdout.isatty()
    with progress_bar(Phrase("Reading mail")) as progress:
        report, error = _attempt(session, progress)
    outcome = _outcome(session, report, error, insist=on_terminal or isinstance(error, StoreError))
    if outcome.ending == "busy":
        if on_terminal:
            say(_about(name, Phrase("another pass is running")))
        return 0
    say(*outcome.lines)
    for complaint in outcome.complaints:
        complain(complaint)
    if on_terminal and not (error or outcome.lines):
        count = len(report.judged)
        quiet = Phrase("no spam among {count} new", count=count) if count else Phrase("nothing new")
        say(_about(name, quiet))
    return error.exit_status if error else 0


def _pass_for_daemon(session: Session, is_first: bool) -> Outcome:
    report, error = _attempt(session, no_progress)
    outcome = _outcome(session, report, error, insist=is_first)
    outcome.left = report.left
    return outcome


def _rehearse(session: Session) -> int:
    name, report = session.account.name, Report()
    try:
        with progress_bar(Phrase("Reading mail")) as progress:
            session.rehearse(report, progress)
    except ImapspamError as error:
        complain(_about(name, error.message))
        return error.exit_status
    say(*(_about(name, line) for line in list(_plan(report)) or [Phrase("nothing to do")]))
    return 0


def _serve(selection: Selection) -> None:
    from imapspam.running.daemon import Daemon  # a single pass has no need of the scheduler

    def load() -> tuple[Config, list[Account]]:
        afresh = Selection(selection.path, selection.account_name)
        return afresh.config, afresh.accounts()

    Daemon(selection.path, load, _DaemonLog()).serve()


class _DaemonLog:
    def started(self, accounts: list[Account]) -> None:
        say(_timed(Phrase("filtering {names}; press Ctrl-C to stop", names=_names(accounts))))

    def reloaded(self, accounts: list[Account]) -> None:
        say(_timed(Phrase("read the changed config; filtering {names}", names=_names(accounts))))

    def kept_old_config(self, error: ImapspamError) -> None:
        complain(_timed(Phrase("keeping the old config: {error}", error=error.message)))

    def passed(self, outcome: Outcome) -> None:
        with suppress(OSError):  # a log that cannot be written must not stop the filter
            say(*map(_timed, outcome.lines))
            for complaint in outcome.complaints:
                complain(_timed(complaint))

    def child_died(self, session: Session, error: ImapspamError, is_first: bool) -> None:
        report = Report()
        _notify(announce_health, session, report)
        self.passed(_outcome(session, report, error, insist=is_first))


def _timed(text: str) -> str:
    return Phrase("{time} {text}", time=when(time.time()), text=text)


def _names(accounts: list[Account]) -> str:
    return ", ".join(account.name for account in accounts)
