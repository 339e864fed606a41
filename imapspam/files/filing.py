"""How an export says that each message was filed, and so which of them a command takes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from functools import reduce
from typing import TypeVar

from imapspam.imap.names import purpose_of
from imapspam.language import Phrase
from imapspam.scoring.verdict import Label
from imapspam.text.headers import Headers

Message = TypeVar("Message")


class Filing(IntEnum):
    """Where an export says several things of a message, the first of these counts."""

    NOT_MAIL = auto()
    DELETED = auto()  # or moved away, and left in the file until the client compacts it
    JUNK = auto()
    TRASH = auto()
    WRITTEN = auto()  # by the owner: sent mail, drafts and chats
    KEPT = auto()  # in an export of a whole account, and none of the above
    UNKNOWN = auto()


_BY_PURPOSE = {
    "junk": Filing.JUNK,
    "trash": Filing.TRASH,
    **dict.fromkeys(("sent", "drafts", "outbox"), Filing.WRITTEN),
}
_BY_NAME = {"inbox": Filing.KEPT, "unsent messages": Filing.WRITTEN}
# Clients add an extension to a folder's name, and a number where two names would clash.
_DECORATION = re.compile(r"^(?:inbox)?\.|(?:-\d)?(?:\.(?:mbox|mbx|imapmbox|sbd|gz))*$")
_GMAIL_LABEL = re.compile(r'\s*(?:"([^"]*)"|([^,]+))')
_THUNDERBIRD_DELETED = {"x-mozilla-status": 0x8, "x-mozilla-status2": 0x200000}
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]{1,8}")
_MAILDIR_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")
_APPLE_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_APPLE_DELETED, _APPLE_DRAFT = 1 << 1, 1 << 6


def foremost(filings: Iterable[Filing]) -> Filing:
    return min(filings, default=Filing.UNKNOWN)


def by_folder_name(name: str) -> Filing:
    name = _DECORATION.sub("", name.lower())
    return _BY_NAME.get(name) or _BY_PURPOSE.get(purpose_of(name), Filing.UNKNOWN)


def by_mbox_headers(headers: Headers) -> Filing:
    if headers.raw("x-imap") and "FOLDER INTERNAL DATA" in headers.raw("subject"):
        return Filing.NOT_MAIL  # the record that some IMAP servers keep as the first message
    for name, bit in _THUNDERBIRD_DELETED.items():
        if _HEXADECIMAL.fullmatch(headers.raw(name)) and int(headers.raw(name), 16) & bit:
            return Filing.DELETED
    if "D" in headers.raw("x-status"):
        return Filing.DELETED
    if headers.raw("x-gmail-labels") or headers.raw("x-gm-thrid"):
        found = _GMAIL_LABEL.findall(headers.text("x-gmail-labels").lower())
        labels = {(quoted or plain).strip() for quoted, plain in found}
        # A label of the user's own may be called Bulk, and still hold good mail.
        labels -= {"bulk", "bulk mail"}
        named = [_BY_PURPOSE.get(purpose_of(label), Filing.KEPT) for label in labels]
        return foremost([*named, Filing.WRITTEN if "chat" in labels else Filing.KEPT])
    return Filing.UNKNOWN


def by_maildir_name(name: str) -> Filing:
    found = _MAILDIR_FLAGS.search(name)
    flags = found[1] if found else ""
    if "T" in flags:
        return Filing.DELETED
    return Filing.WRITTEN if "D" in flags else Filing.UNKNOWN


def by_apple_trailer(trailer: bytes) -> Filing:
    """`trailer` is the end of an .emlx file, where Apple Mail keeps the message's flags."""
    found = _APPLE_FLAGS.search(trailer)
    flags = int(found[1]) if found else 0
    if flags & _APPLE_DELETED:
        return Filing.DELETED
    return Filing.WRITTEN if flags & _APPLE_DRAFT else Filing.UNKNOWN


def choose(
    found: Sequence[tuple[Message, Filing]], label: Label | None
) -> tuple[list[Message], Counter[Filing]]:
    """Returns the messages to learn as `label`, or to score, and the counts of the others."""
    present = {filing for _, filing in found}
    if label is None:
        wanted = present - {Filing.NOT_MAIL, Filing.DELETED}
    elif label == "ham":
        wanted = {Filing.KEPT, Filing.UNKNOWN}
    elif present & {Filing.KEPT, Filing.WRITTEN}:
        wanted = {Filing.JUNK}  # this is a whole account, whose other folders hold good mail
    else:
        wanted = {Filing.JUNK, Filing.UNKNOWN}
    chosen = [source for source, filing in found if filing in wanted]
    left = Counter(filing for _, filing in found if filing not in wanted)
    if Filing.UNKNOWN in left:
        left[Filing.KEPT] += left.pop(Filing.UNKNOWN)
    return chosen, left


def describe_skipped(left: Counter[Filing]) -> Phrase:
    reasons = [_reason(filing, left[filing]) for filing in Filing if left[filing]]
    listed = reduce(lambda first, second: Phrase("{a}, {b}", a=first, b=second), reasons)
    return Phrase("skipped {count}: {reasons}", count=left.total(), reasons=listed)


def _reason(filing: Filing, count: int) -> Phrase:
    match filing:
        case Filing.NOT_MAIL:
            return Phrase("{count} not mail", count=count)
        case Filing.DELETED:
            return Phrase("{count} deleted", count=count)
        case Filing.JUNK:
            return Phrase("{count} filed as spam", count=count)
        case Filing.TRASH:
            return Phrase("{count} in the trash", count=count)
        case Filing.WRITTEN:
            return Phrase("{count} sent or drafted", count=count)
        case _:
            return Phrase("{count} not filed as spam", count=count)
