"""What an export says about a message: where its owner kept it, and whether it still exists."""

import re
from collections.abc import Iterable
from enum import Enum, auto

from imapspam.imap.names import purpose_of
from imapspam.text.headers import Headers


class Standing(Enum):
    """Where an export says several things of a message, the first of these counts."""

    NOT_MAIL = auto()
    DELETED = auto()  # or moved away, and left in the file until the client compacts it
    JUNK = auto()
    TRASH = auto()
    WRITTEN = auto()  # by the owner: sent mail, drafts and chats
    KEPT = auto()  # in an export of a whole account, and none of the above
    UNKNOWN = auto()


_BY_PURPOSE = {
    "junk": Standing.JUNK,
    "trash": Standing.TRASH,
    **dict.fromkeys(("sent", "drafts", "outbox"), Standing.WRITTEN),
}
_BY_NAME = {"inbox": Standing.KEPT, "unsent messages": Standing.WRITTEN}
# Clients add an extension to a folder's name, and a number where two names would clash.
_DECORATION = re.compile(r"^(?:inbox)?\.|(?:-\d)?(?:\.(?:mbox|mbx|imapmbox|sbd|gz))*$")
_GMAIL_LABEL = re.compile(r'\s*(?:"([^"]*)"|([^,]+))')
_THUNDERBIRD_DELETED = {"x-mozilla-status": 0x8, "x-mozilla-status2": 0x200000}
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]{1,8}")
_MAILDIR_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")
_APPLE_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_APPLE_DELETED, _APPLE_DRAFT = 1 << 1, 1 << 6


def foremost(standings: Iterable[Standing]) -> Standing:
    return min(standings, key=lambda standing: standing.value, default=Standing.UNKNOWN)


def by_folder_name(name: str) -> Standing:
    name = _DECORATION.sub("", name.lower())
    return _BY_NAME.get(name) or _BY_PURPOSE.get(purpose_of(name), Standing.UNKNOWN)


def by_mbox_headers(headers: Headers) -> Standing:
    if headers.raw("x-imap") and "FOLDER INTERNAL DATA" in headers.raw("subject"):
        return Standing.NOT_MAIL  # the record that some IMAP servers keep as the first message
    for name, bit in _THUNDERBIRD_DELETED.items():
        if _HEXADECIMAL.fullmatch(headers.raw(name)) and int(headers.raw(name), 16) & bit:
            return Standing.DELETED
    if "D" in headers.raw("x-status"):
        return Standing.DELETED
    if headers.raw("x-gmail-labels") or headers.raw("x-gm-thrid"):
        found = _GMAIL_LABEL.findall(headers.text("x-gmail-labels").lower())
        labels = {(quoted or plain).strip() for quoted, plain in found}
        # A label of the user's own may be called Bulk, and still hold good mail.
        labels -= {"bulk", "bulk mail"}
        named = [_BY_PURPOSE.get(purpose_of(label), Standing.KEPT) for label in labels]
        return foremost([*named, Standing.WRITTEN if "chat" in labels else Standing.KEPT])
    return Standing.UNKNOWN


def by_maildir_name(name: str) -> Standing:
    found = _MAILDIR_FLAGS.search(name)
    flags = found[1] if found else ""
    if "T" in flags:
        return Standing.DELETED
    return Standing.WRITTEN if "D" in flags else Standing.UNKNOWN


def by_apple_trailer(trailer: bytes) -> Standing:
    """`trailer` is the end of an .emlx file, where Apple Mail keeps the message's flags."""
    found = _APPLE_FLAGS.search(trailer)
    flags = int(found[1]) if found else 0
    if flags & _APPLE_DELETED:
        return Standing.DELETED
    return Standing.WRITTEN if flags & _APPLE_DRAFT else Standing.UNKNOWN
