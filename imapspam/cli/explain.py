"""`explain`: why a message got its verdict."""

import re
from pathlib import Path
from typing import Any

import click

from imapspam.cli.corrections import as_data
from imapspam.cli.files import STDIN, read_one
from imapspam.cli.output import complain, paragraph, print_json, say, score_text
from imapspam.cli.selection import Selection, json_option
from imapspam.config import Account
from imapspam.errors import ImapspamError, UsageError
from imapspam.running.session import Session
from imapspam.store.database import open_database
from imapspam.store.records import IN_JUNK, Reason, Record, State

REASONS = {
    Reason.SCORE: "of its score",
    Reason.ALLOWED: "its sender is in your allow list",
    Reason.BLOCKED: "its sender is in your block list",
    Reason.CONTACT: "you have written to its sender",
    Reason.REPLY: "it replies to a message of yours",
    Reason.NOT_READY: "the filter had too few lessons to move mail",
    Reason.TOUCHED: "you had already read, answered, flagged or moved it",
    Reason.MAYBE_RESCUED: "you may have just taken it out of Junk",
    Reason.OLD: "it is old mail that was filed there",
    Reason.FIRST_RUN: "it was there before the first run",
    Reason.SUSPECT: "it was not new; it looks like spam, so it was not learned as good",
    Reason.DRAGGED: "you dragged it there",
    Reason.DELIVERED: "you or your provider put it there",
    Reason.TRUSTED: "it arrived there; you trust its sender, so it was not learned as spam",
    Reason.RESCUED: "you took it out of Junk",
    Reason.SWEPT: "you confirmed a sweep",
    Reason.UNDONE: "you undid its move",
    Reason.UNCONFIRMED: "the server did not show our copy of it in Junk",
}


@click.command()
@click.argument("target", metavar="ID|FILE")
@json_option
@click.pass_obj
def explain(selection: Selection, target: str, as_json: bool) -> None:
    """Show why a message got its verdict."""
    if (
        Path(target).exists()
        or Path(target) == STDIN
        or not re.fullmatch("[0-9a-fA-F]{4,32}", target)
    ):
        account, raw = selection.optional_account(), read_one(Path(target))
        found = _assess(selection, account, raw)
    else:
        account, record = _look_up(selection, target)
        fetched = _fetch(selection, account, record)
        found = {
            **(_assess(selection, account, fetched) if fetched else {}),
            "decision": as_data(record),
        }
    if as_json:
        print_json(found)
    else:
        _show(found)


def _look_up(selection: Selection, short_id: str) -> tuple[Account, Record]:
    from imapspam.sync.review import find_record

    for account in selection.accounts():
        with open_database(selection.config.database(account), "read") as database:
            if record := find_record(database, short_id):
                return account, record
    raise UsageError(f"{short_id} is neither a file nor a known id; `imapspam review` lists ids")


def _fetch(selection: Selection, account: Account, record: Record) -> bytes | None:
    from imapspam.sync.review import fetch_message

    try:
        with Session(selection.config, account) as session, session.working() as work:
            raw = fetch_message(work, record.identity)
    except ImapspamError as error:
        complain(f"cannot show clues: {error}")
        return None
    if raw is None:
        complain("cannot show clues: the message is no longer where it was last seen")
    return raw


def _assess(selection: Selection, account: Account | None, raw: bytes) -> dict[str, Any]:
    from imapspam.scoring.clues import strongest
    from imapspam.sync.review import assess

    settings = selection.config.filter
    with open_database(selection.config.database(account), "read") as database:
        envelope, score, rule, lesson, clues = assess(database, account, settings, raw)
    return {
        "from": envelope.sender,
        "subject": envelope.subject,
        "method": settings.method,
        "score": score.value,
        "verdict": score.verdict if not rule else "spam" if rule == Reason.BLOCKED else "ham",
        "rule": rule,
        "learned_as": lesson,
        "spam_clues": [clue._asdict() for clue in strongest(clues, 1)],
        "ham_clues": [clue._asdict() for clue in strongest(clues, -1)],
    }


def _show(found: dict[str, Any]) -> None:
    decision = found.get("decision")
    about = decision or found
    lines = [f"From:     {about['from']}", f"Subject:  {about['subject']}"]
    if decision:
        place = "In Junk" if decision["state"] in (*IN_JUNK, State.MOVING) else "Left alone"
        scored = f" (scored {score_text(decision['score'])}, {decision['verdict']})" * bool(
            decision["verdict"]
        )
        lines.append(f"Decision: {place}{scored} because {REASONS[decision['reason']]}.")
    if "score" in found:
        rule = f", because {REASONS[found['rule']]}" if found["rule"] else ""
        lines.append(
            f"Now:      {found['verdict']}{rule}; score {score_text(found['score'])} by "
            f"{found['method']}"
        )
        lines += [f"Learned:  as {found['learned_as']}"] * bool(found["learned_as"])
    paragraph("\n".join(lines), indent=" " * 10)
    for key, heading in (("spam_clues", "Clues for spam"), ("ham_clues", "Clues for good mail")):
        if found.get(key):
            say("", f"{heading}:", "   effect   spam   good")
            say(
                *(
                    f"  {c['effect']:+7.3f} {c['spam']:6} {c['ham']:6}  {c['token'][:50]}"
                    for c in found[key]
                )
            )
