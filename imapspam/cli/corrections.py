"""Commands for checking and correcting the filter: `review`, `undo` and `sweep`."""

import time
from typing import Any

import click

from imapspam.cli.output import SHORT_ID, attended, print_json, progress_bar, say, score_text, table
from imapspam.cli.selection import Selection, json_option
from imapspam.errors import UsageError
from imapspam.running.session import Session
from imapspam.store.database import open_database
from imapspam.store.ledger import Ledger
from imapspam.store.records import DAY, Record

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.command()
@click.option("--days", type=click.IntRange(1), default=14, help="How far back to look (14).")
@click.option("--limit", type=click.IntRange(1), default=50, help="The most to list (50).")
@json_option
@click.pass_obj
def review(selection: Selection, days: int, limit: int, as_json: bool) -> None:
    """List recent decisions, the doubtful first."""
    from imapspam.sync.review import recent_decisions

    listing = []
    for account in selection.accounts():
        with open_database(selection.config.database(account), "read") as database:
            found = recent_decisions(database, selection.config.filter, time.time() - days * DAY)
        shown = found[:limit]
        listing += [
            {
                **as_data(record),
                "account": account.name,
                "place": place,
                "score": score,
                "doubt": doubt or None,
            }
            for record, place, score, doubt in shown
        ]
        if not as_json:
            doubtful = sum(bool(item.doubt) for item in found)
            say(f"{account.name}: {len(found)} decisions in {days} days, {doubtful} doubtful")
            rows = [
                (
                    record.identity[:SHORT_ID],
                    place,
                    score_text(score),
                    doubt or record.reason,
                    record.sender,
                    record.subject,
                )
                for record, place, score, doubt in shown
            ]
            if rows:
                table(("id", "in", "score", "why", "from", "subject"), rows, marked=doubtful)
    if as_json:
        print_json(listing)


@click.command()
@yes_option
@click.pass_obj
def undo(selection: Selection, yes: bool) -> None:
    """Put back the mail that was moved last."""
    from imapspam.sync import by_hand

    with Session(selection.config, selection.account()) as session:
        with open_database(session.path, "read") as database:
            records = by_hand.undoable(Ledger(database))
        if not records:
            say("nothing to undo")
            return
        _list(records)
        if not yes and not attended():
            raise UsageError("nothing was moved; add --yes to put these back")
        if yes or click.confirm(f"Put these {len(records)} back in the inbox?", default=True):
            with session.working() as work:
                returned = by_hand.undo(work, [record.identity for record in records])
            gone = len(records) - len(returned)
            say(f"put {len(returned)} back in the inbox" + f"; {gone} had left Junk" * bool(gone))


@click.command()
@yes_option
@json_option
@click.pass_obj
def sweep(selection: Selection, yes: bool, as_json: bool) -> None:
    """Find spam already in the inbox, and offer to move it."""
    from imapspam.sync import by_hand

    with Session(selection.config, selection.account()) as session:
        with progress_bar("Reading mail") as progress, session.working(progress) as work:
            found = by_hand.likely_spam(work)
        if found and not as_json:
            _list(found)
            yes = yes or (attended() and click.confirm(f"Move these {len(found)} to Junk?"))
        moved = set()
        if found and yes:
            with session.working() as work:
                moved = {record.identity for record in by_hand.sweep(work, found)}
    if as_json:
        print_json([{**as_data(record), "moved": record.identity in moved} for record in found])
    elif not found:
        say("no likely spam in the inbox")
    elif yes:
        say(f"moved {len(moved)} to Junk; `imapspam undo` puts them back")
    else:
        say("nothing was moved" + "; add --yes to move these" * (not attended()))


def as_data(record: Record) -> dict[str, Any]:
    return {
        "id": record.identity[:SHORT_ID],
        "from": record.sender,
        "subject": record.subject,
        "received": record.received_at,
        "state": record.state,
        "reason": record.reason,
        "score": record.score,
        "verdict": record.verdict,
    }


def _list(records: list[Record]) -> None:
    rows = [(r.identity[:SHORT_ID], score_text(r.score), r.sender, r.subject) for r in records]
    table(("id", "score", "from", "subject"), rows)
