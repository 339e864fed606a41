"""Messages of the ledger as the commands name and show them."""

import re
from typing import Any

from imapspam.cli.output import SHORT_ID
from imapspam.cli.selection import Selection
from imapspam.config import Account
from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.store.database import open_database
from imapspam.store.ledger import Ledger
from imapspam.store.records import Reason, Record

VERDICTS = {"spam": Phrase("spam"), "unsure": Phrase("unsure"), "ham": Phrase("ham")}
# Each reason in a word or two, and as the end of a sentence after "because".
REASONS = {
    Reason.SCORE: (Phrase("score"), Phrase("of its score")),
    Reason.UNSURE: (Phrase("unsure"), Phrase("it may be spam, but that is not sure")),
    Reason.ALLOWED: (Phrase("allowed"), Phrase("its sender is in your allow list")),
    Reason.BLOCKED: (Phrase("blocked"), Phrase("its sender is in your block list")),
    Reason.CONTACT: (Phrase("contact"), Phrase("you have written to its sender")),
    Reason.REPLY: (Phrase("reply"), Phrase("it replies to a message of yours")),
    Reason.SENDER_DRAGGED: (
        Phrase("sender-dragged"),
        Phrase("you dragged its sender's mail to Junk"),
    ),
    Reason.SENDER_RESCUED: (
        Phrase("sender-rescued"),
        Phrase("you took its sender's mail out of Junk"),
    ),
    Reason.NEAR_COPY: (
        Phrase("near-copy"),
        Phrase("it nearly repeats a message that you dragged to Junk"),
    ),
    Reason.NOT_READY: (
        Phrase("not-ready"),
        Phrase("the filter had too few lessons to go by its score"),
    ),
    Reason.TOUCHED: (
        Phrase("already-read"),
        Phrase("you had already read, answered, flagged or moved it"),
    ),
    Reason.MAYBE_RESCUED: (
        Phrase("maybe-rescued"),
        Phrase("you may have just taken it out of Junk"),
    ),
    Reason.OLD: (Phrase("old"), Phrase("it is old mail that was filed there")),
    Reason.FILED: (Phrase("filed"), Phrase("it arrived in a folder that is not filtered")),
    Reason.UNREADABLE: (Phrase("unreadable"), Phrase("it could not be fetched or read")),
    Reason.FIRST_RUN: (Phrase("first-run"), Phrase("it was there before the filter looked")),
    Reason.SUSPECT: (
        Phrase("suspect"),
        Phrase("it was not new; it looks like spam, so it is not learned as good"),
    ),
    Reason.DELETED_UNREAD: (
        Phrase("deleted-unread"),
        Phrase("it was not new; you deleted it unread, so it is not learned as good"),
    ),
    Reason.DRAGGED: (Phrase("dragged"), Phrase("you dragged it there")),
    Reason.DELIVERED: (Phrase("delivered-to-junk"), Phrase("you or your provider put it there")),
    Reason.TRUSTED: (
        Phrase("trusted-in-junk"),
        Phrase("it arrived there; you trust its sender, so it was not learned as spam"),
    ),
    Reason.LOOKS_GOOD: (
        Phrase("looks-good"),
        Phrase("it arrived there; it looks good, so it was not learned as spam"),
    ),
    Reason.BROUGHT_BACK: (
        Phrase("brought-back"),
        Phrase("your provider junked it, but you know its writer, so it was brought back"),
    ),
    Reason.OTHER_MACHINE: (
        Phrase("other-machine"),
        Phrase("imapspam moved it on another machine, or before a restore"),
    ),
    Reason.RESCUED: (Phrase("rescued"), Phrase("you took it out of Junk")),
    Reason.TAKEN_BACK: (
        Phrase("taken-back"),
        Phrase("a correction of yours changed its verdict, so it was brought back"),
    ),
    Reason.SWEPT: (Phrase("swept"), Phrase("you confirmed a sweep")),
    Reason.UNDONE: (Phrase("undone"), Phrase("you undid its move")),
    Reason.UNCONFIRMED: (
        Phrase("unconfirmed"),
        Phrase("the server did not show our copy of it in Junk"),
    ),
}


def is_id(text: str) -> bool:
    return re.fullmatch("[0-9a-fA-F]{4,32}", text) is not None


def look_up(selection: Selection, short_id: str) -> tuple[Account, Record]:
    """Finds the message whose id starts like this, in any selected account."""
    found = []
    for account in selection.accounts() if is_id(short_id) else ():
        with open_database(selection.config.database(account), "read") as database:
            found += [(account, r) for r in Ledger(database).starting_with(short_id.lower())]
    if not found:
        raise UsageError(
            Phrase("no message has the id {id}; `imapspam review --all` lists ids", id=short_id)
        )
    if len({record.identity for _, record in found}) > 1:
        raise UsageError(
            Phrase("several messages have ids starting {id}; give more of it", id=short_id)
        )
    return found[0]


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
