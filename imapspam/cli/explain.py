"""`explain`: why a message got its verdict."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from imapspam.cli.files import read_one
from imapspam.cli.output import SHORT_ID, complain, paragraph, print_json, say
from imapspam.cli.records import REASONS, VERDICTS, as_data, is_id, look_up
from imapspam.cli.selection import Selection, json_option
from imapspam.config import Account
from imapspam.display import score_text, when
from imapspam.errors import ImapspamError
from imapspam.language import Phrase
from imapspam.running.session import Session
from imapspam.store.database import open_database
from imapspam.store.ledger import Ledger
from imapspam.store.records import IN_JUNK, Mover, Record, State
from imapspam.text.notices import is_telling
from imapspam.text.provenance import Provenance

if TYPE_CHECKING:
    from imapspam.review.assessment import Assessment

INDENT = " " * 10


@click.command()
@click.argument("target", metavar="ID|FILE")
@json_option
@click.pass_obj
def explain(selection: Selection, target: str, as_json: bool) -> None:
    """Show why a message got its verdict."""
    from imapspam.review.assessment import assess

    decision: Record | None = None
    if is_id(target) and not Path(target).exists():
        account: Account | None
        account, decision = look_up(selection, target)
        raw = _fetch(selection, account, decision)
    else:
        account, raw = selection.optional_account(), read_one(Path(target))
    settings = selection.config.filter_for(account)
    with open_database(selection.config.database(account), "read") as database:
        now = None if raw is None else assess(database, account, settings, raw)
        named = {decision.cause if decision else "", now.ruling.cause if now else ""}
        causes = Ledger(database).records(named)
    if as_json:
        data = _as_data(now, settings.method, causes) if now else {}
        if decision:
            data["decision"] = {**as_data(decision), "cause": _cause_data(decision.cause, causes)}
        print_json(data)
        return
    about = decision or (now and now.record)
    assert about, "a file is always assessed"
    paragraph(Phrase("From:     {sender}", sender=about.sender), INDENT)
    paragraph(Phrase("Subject:  {subject}", subject=about.subject), INDENT)
    if decision:
        paragraph(_decision(decision), INDENT)
        _show_cause(causes.get(decision.cause))
    if now:
        paragraph(
            Phrase("Sender:   {standing}", standing=_standing(now.explanation.sender)), INDENT
        )
        _show_verdict(now, decision)
        if not decision or decision.cause != now.ruling.cause:
            _show_cause(causes.get(now.ruling.cause))
        _show_evidence(now)


def _fetch(selection: Selection, account: Account, record: Record) -> bytes | None:
    from imapspam.review.assessment import fetch_message

    try:
        with Session(selection.config, account) as session, session.working() as work:
            raw = fetch_message(work, record.identity)
    except ImapspamError as error:
        complain(Phrase("cannot show clues: {problem}", problem=error.message))
        return None
    if raw is None:
        complain(Phrase("cannot show clues: the message is no longer where it was last seen"))
    return raw


def _verdict(now: "Assessment") -> str:
    if now.ruling.is_by_rule:
        return "spam" if now.ruling.is_spam else "ham"
    return now.explanation.score.verdict


def _as_data(now: "Assessment", method: str, causes: dict[str, Record]) -> dict[str, Any]:
    from imapspam.scoring.clues import strongest

    found = now.explanation
    return {
        "from": now.record.sender,
        "subject": now.record.subject,
        "established": found.sender.established,
        "method": method,
        "score": found.score.value,
        "threshold": found.threshold,
        "verdict": _verdict(now),
        "rule": now.ruling.reason if now.ruling.is_by_rule else None,
        "cause": _cause_data(now.ruling.cause, causes),
        "learned_as": now.learned_as,
        "score_without_lesson": now.score_without_lesson,
        "parts": [part._asdict() for part in found.parts],
        "spam_clues": [clue._asdict() for clue in strongest(found.clues, 1)],
        "ham_clues": [clue._asdict() for clue in strongest(found.clues, -1)],
    }


def _cause_data(identity: str, causes: dict[str, Record]) -> dict[str, Any] | None:
    return as_data(causes[identity]) if identity in causes else None


def _decision(record: Record) -> Phrase:
    is_in_junk = record.state in (*IN_JUNK, State.MOVING)
    place = Phrase("In Junk") if is_in_junk else Phrase("Left alone")
    if is_in_junk and record.mover == Mover.UNSURE:
        place = Phrase("In the unsure folder")
    if record.verdict:
        place = Phrase(
            "{place} (scored {score}, {verdict})",
            place=place,
            score=score_text(record.score),
            verdict=VERDICTS[record.verdict],
        )
    return Phrase(
        "Decision: {place} because {reason}.", place=place, reason=REASONS[record.reason][1]
    )


def _standing(sender: Provenance) -> Phrase:
    if sender.established:
        return Phrase("established: its domain is well known, and your mail server confirmed it")
    if sender.forged:
        return Phrase("forged: the domain in its address did not send it")
    if not sender.authenticated:
        return Phrase("not confirmed by your mail server, so it is judged by its content")
    if sender.domain_kind == "public-mailbox":
        return Phrase("a public mailbox that anyone can open, so it is judged by its content")
    if sender.domain_kind == "well-known":
        return Phrase("a well-known service that sends for others, so it is judged by its content")
    return Phrase("a little-known domain, so it is judged by its content")


def _show_cause(cause: Record | None) -> None:
    if not cause:
        return
    details = {
        "time": when(cause.changed_at),
        "id": cause.identity[:SHORT_ID],
        "subject": cause.subject,
    }
    if cause.state == State.RESCUED:
        paragraph(Phrase("Cause:    on {time} you rescued {id}: {subject}", **details), INDENT)
    else:
        paragraph(
            Phrase("Cause:    on {time} you dragged {id} to Junk: {subject}", **details), INDENT
        )


def _show_verdict(now: "Assessment", decision: Record | None) -> None:
    verdict, score = VERDICTS[_verdict(now)], score_text(now.explanation.score.value)
    if now.ruling.is_by_rule:
        reason = REASONS[now.ruling.reason][1]
        verdict = Phrase("{verdict}, because {reason}", verdict=verdict, reason=reason)
    line = Phrase(
        "Now:      {verdict}; score {score}, where spam starts above {threshold}",
        verdict=verdict,
        score=score,
        threshold=score_text(now.explanation.threshold),
    )
    paragraph(line, INDENT)
    if now.learned_as:
        line = Phrase(
            "Learned:  as {label}; without that lesson it scores {score}, which `review` goes by",
            label=VERDICTS[now.learned_as],
            score=score_text(now.score_without_lesson),
        )
        paragraph(line, INDENT)
    elif decision and decision.score is not None and score_text(decision.score) != score:
        paragraph(Phrase("Changed:  the filter has learned more since it was scored"), INDENT)


def _show_evidence(now: "Assessment") -> None:
    from imapspam.scoring.clues import strongest

    found = now.explanation
    say("", Phrase("What the score is made of:"))
    for name, effect in sorted(found.parts, key=lambda part: -abs(part.effect)):
        say(Phrase("  {effect:+7.3f}  {name}", effect=effect, name=name))
    say(Phrase("  {effect:+7.3f}  {name}", effect=found.score.value, name=Phrase("in all")))
    for sign, heading in ((1, Phrase("Clues for spam:")), (-1, Phrase("Clues for good mail:"))):
        named = {clue: text for clue in found.clues if (text := _in_words(clue.token))}
        if rows := [(clue, named[clue]) for clue in strongest(named, sign)]:
            say("", heading, Phrase("   effect   spam   good"))
            for clue, words in rows:
                figures = f"{clue.effect:+7.3f} {clue.spam:6} {clue.ham:6}"
                say(Phrase("  {figures}  {name}", figures=figures, name=words))


def _in_words(token: str) -> Phrase | None:
    """Describes a token that a reader could see and make sense of. The rest are only summed up."""
    field, colon, text = token[:60].partition(":")
    if not is_telling(text if colon else field):
        return None
    if not colon:
        return Phrase('the word "{text}"', text=field)
    return {
        "subject": Phrase('"{text}" in the subject', text=text),
        "from": Phrase('"{text}" in the sender', text=text),
        "to": Phrase('"{text}" among the recipients', text=text),
        "reply-to": Phrase('"{text}" in the address for replies', text=text),
        "link": Phrase("a link to {text}", text=text),
        "file": Phrase('"{text}" in an attachment\'s name', text=text),
        "mark": Phrase('"{text}" in the text', text=text),
    }.get(field)
