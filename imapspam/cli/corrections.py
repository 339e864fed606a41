"""Commands for checking and correcting the filter: `review`, `undo` and `sweep`."""

import re
import time
from collections.abc import Sequence

import click

from imapspam.cli.output import (
    NO,
    SHORT_ID,
    YES,
    ask,
    attended,
    complain,
    confirm,
    print_json,
    progress_bar,
    say,
    score_text,
    table,
)
from imapspam.cli.records import REASONS, as_data, is_id, look_up
from imapspam.cli.selection import Selection, json_option
from imapspam.config import Account
from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.running.session import Session
from imapspam.store.database import open_database
from imapspam.store.ledger import Ledger
from imapspam.store.records import DAY, Record

LISTED_DAYS, SEARCHED_DAYS = 14, 90
PLACES = {
    "inbox": Phrase("inbox"),
    "junk": Phrase("junk"),
    "unsure": Phrase("unsure"),
    "elsewhere": Phrase("elsewhere"),
}
ID, SCORE, FROM, SUBJECT = Phrase("id"), Phrase("score"), Phrase("from"), Phrase("subject")

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.command()
@click.option("--search", metavar="TEXT", default="", help="Only with this in sender or subject.")
@click.option("--days", type=click.IntRange(1), help="How far back to look (14; 90 with --search).")
@click.option("--all", "with_rest", is_flag=True, help="Also list the decisions that look right.")
@click.option("--limit", type=click.IntRange(1), default=50, help="The most to list (50).")
@json_option
@click.pass_obj
def review(
    selection: Selection, search: str, days: int | None, with_rest: bool, limit: int, as_json: bool
) -> None:
    """List the recent decisions that look wrong."""
    from imapspam.review.listing import recent_decisions

    days = days or (SEARCHED_DAYS if search else LISTED_DAYS)
    since, listing = time.time() - days * DAY, []
    for account in selection.accounts():
        with open_database(selection.config.database(account), "read") as database:
            settings = selection.config.filter_for(account)
            found = recent_decisions(database, settings, since, search.strip())
        rows = []
        for record, place, score, doubt, _ in found[:limit]:
            details = {"account": account.name, "place": place, "score": score}
            listing.append({**as_data(record), **details, "doubt": doubt or None})
            cells = PLACES[place], score_text(score), doubt or REASONS[record.reason][0]
            if doubt or with_rest or search:
                rows.append((record.identity[:SHORT_ID], *cells, record.sender, record.subject))
        if as_json:
            continue
        doubtful = sum(bool(item.doubt) for item in found)
        say(
            Phrase(
                "{account}: {count} decisions in {days} days, {doubtful} doubtful",
                account=account.name,
                count=len(found),
                days=days,
                doubtful=doubtful,
            )
        )
        if rows:
            table((ID, Phrase("in"), SCORE, Phrase("why"), FROM, SUBJECT), rows, marked=doubtful)
        if len(found) > doubtful and not (with_rest or search):
            say(Phrase("`imapspam review --all` lists the others"))
    if as_json:
        print_json(listing)


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@yes_option
@click.pass_obj
def undo(selection: Selection, ids: Sequence[str], yes: bool) -> None:
    """Put back the mail that was moved last, or just the messages with these ids."""
    from imapspam.review import by_hand

    chosen = _named(selection, ids) if ids else [_last_moved(selection, yes)]
    for account, records in chosen:
        if not records:
            continue
        with Session(selection.config, account) as session, session.working() as work:
            count = len(by_hand.undo(work, records))
        done = Phrase("put {count} back in the inbox", count=count)
        gone = len(records) - count
        say(Phrase("{done}; {gone} had left Junk", done=done, gone=gone) if gone else done)


def _named(selection: Selection, ids: Sequence[str]) -> list[tuple[Account, list[Record]]]:
    """Finds the messages by account. Nothing is moved unless every id is good."""
    from imapspam.review.by_hand import undoable

    by_account: dict[str, set[Record]] = {}
    for short_id in ids:
        account, record = look_up(selection, short_id)
        with open_database(selection.config.database(account), "read") as database:
            if not undoable(Ledger(database), [record]):
                raise UsageError(
                    Phrase(
                        "{id} is not in Junk; `imapspam review --all` shows what is", id=short_id
                    )
                )
        by_account.setdefault(account.name, set()).add(record)
    return [(account, list(by_account.get(account.name, ()))) for account in selection.accounts()]


def _last_moved(selection: Selection, yes: bool) -> tuple[Account, list[Record]]:
    """Lists the last moves, and returns them if the user wants them undone."""
    from imapspam.review.by_hand import undoable

    account = selection.account()
    with open_database(selection.config.database(account), "read") as database:
        records = undoable(Ledger(database), Ledger(database).last_moved())
    if not records:
        say(Phrase("nothing to undo"))
        return account, []
    table((ID, SCORE, FROM, SUBJECT), map(_row, records))
    if not yes and not attended():
        raise UsageError(Phrase("nothing was moved; add --yes to put these back"))
    question = Phrase("Put these {count} back in the inbox?", count=len(records))
    return account, records if yes or confirm(question, default=True) else []


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@yes_option
@json_option
@click.pass_obj
def sweep(selection: Selection, ids: Sequence[str], yes: bool, as_json: bool) -> None:
    """Find spam already in the inbox, and move all of it or what you pick."""
    from imapspam.review import by_hand

    with Session(selection.config, selection.account()) as session:
        with progress_bar(Phrase("Reading mail")) as progress, session.working(progress) as work:
            found = by_hand.likely_spam(work)
        chosen = _picked(" ".join(ids), found) if ids else found if yes else []
        if found and not as_json and (yes or ids or not attended()):
            table((ID, SCORE, FROM, SUBJECT), map(_row, found))
        elif found and not as_json:
            chosen = _ask_which(found)
        moved = set()
        if chosen:
            with session.working() as work:
                moved = {record.identity for record in by_hand.sweep(work, chosen)}
    if as_json:
        print_json([{**as_data(record), "moved": record.identity in moved} for record in found])
    elif not found:
        say(Phrase("no likely spam in the inbox"))
    elif chosen:
        say(Phrase("moved {count} to Junk; `imapspam undo` puts them back", count=len(moved)))
    elif attended():
        say(Phrase("nothing was moved"))
    else:
        say(Phrase("nothing was moved; add --yes to move these, or name their ids"))


def _ask_which(found: list[Record]) -> list[Record]:
    rows = ((str(number), *_row(record)) for number, record in enumerate(found, 1))
    table(("#", ID, SCORE, FROM, SUBJECT), rows)
    question = Phrase("Move which to Junk? (all, none, or numbers such as 1 3-5)")
    while True:
        try:
            return _picked(ask(question, default="none"), found)
        except UsageError as error:
            complain(error.message)


def _picked(answer: str, found: list[Record]) -> list[Record]:
    """Reads a choice of all, none, or some numbers, ranges and ids."""
    answer = answer.strip().lower()
    if answer in ("all", "a", "全部", *YES):
        return found
    if answer in ("none", "", "不移", *NO):
        return []
    picked: list[Record] = []
    for word in filter(None, re.split(r"[\s,、]+", answer)):
        matches = [record for record in found if is_id(word) and record.identity.startswith(word)]
        if not matches and (numbers := re.fullmatch(r"(\d{1,6})(?:[-~](\d{1,6}))?", word)):
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            matches = found[first - 1 : last] if first >= 1 and last <= len(found) else []
        if not matches:
            raise UsageError(
                Phrase("{word} is not among the likely spam; pick from the list", word=word)
            )
        picked += matches
    return list(dict.fromkeys(picked))


def _row(record: Record) -> tuple[str, ...]:
    return record.identity[:SHORT_ID], score_text(record.score), record.sender, record.subject
