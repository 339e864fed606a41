"""Reads what a server says of its folders, in answer to LIST, NAMESPACE, STATUS and SELECT."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from imapspam.imap.wire import LITERAL, NUMBER, QUOTED, Response, printable, unquoted

INBOX = "INBOX"

# A name is whatever fills its place, since Exchange leaves some unquoted that need quotes.
_LIST = re.compile(
    rb'(?is)\* X?LIST \((?P<flags>[^)]*)\) +(?P<delimiter>NIL|"\\?.") +'
    rb"(?P<name>%b(?= |$)|.+?)(?: \(\"?(?:CHILDINFO|OLDNAME).*)? *" % QUOTED
)
_STATUS = re.compile(rb"(?is)\* STATUS (?P<name>.*[^ ]) *\((?P<items>[^()]*)\) *")
_NAMESPACES = re.compile(rb"(?i)NIL|\((?: ?\((?:%b|[^\"()]|\([^()]*\))*\))+\)" % QUOTED)
_PREFIX = re.compile(rb"(?i)\((%b) (?:NIL|\"\\?.\")" % QUOTED)


class Listed(NamedTuple):
    name: str  # as on the wire
    delimiter: str
    flags: frozenset[str]  # lower case


class Namespaces(NamedTuple):
    """The prefixes of folder names."""

    personal: Sequence[str] = ()
    foreign: Sequence[str] = ()  # of other users' folders and shared ones


class FolderView(NamedTuple):
    validity: int
    size: int
    next_uid: int  # 0 where the server does not say, as at NetEase


def parse_listing(responses: Iterable[Response]) -> list[Listed]:
    """Returns each folder once, unless we could not store its name or send it back."""
    listing: dict[str, Listed] = {}
    for response in responses:
        if (found := _LIST.fullmatch(response.text)) and (name := _name(found, response)):
            delimiter = b"" if found["delimiter"].upper() == b"NIL" else found["delimiter"][-2:-1]
            flags = frozenset(printable(found["flags"]).lower().split())
            listing.setdefault(name, Listed(name, printable(delimiter), flags))
    return list(listing.values())


def parse_namespaces(responses: Iterable[Response]) -> Namespaces:
    for text, _ in responses:
        if text.upper().startswith(b"* NAMESPACE ") and (kinds := _NAMESPACES.findall(text)):
            personal, *others = (
                [printable(unquoted(prefix)) for prefix in _PREFIX.findall(kind)] for kind in kinds
            )
            return Namespaces(personal, [prefix for kind in others for prefix in kind])
    return Namespaces()


def parse_statuses(responses: Iterable[Response]) -> dict[str, FolderView]:
    views = {}
    for response in responses:
        if found := _STATUS.fullmatch(response.text):
            pairs = re.findall(rb"([A-Z]+) +(%b)" % NUMBER, found["items"].upper())
            items = {key: int(value) for key, value in pairs}
            if b"MESSAGES" in items:
                views[_name(found, response)] = FolderView(
                    items.get(b"UIDVALIDITY", 0), items[b"MESSAGES"], items.get(b"UIDNEXT", 0)
                )
    return views


def parse_opening(responses: Iterable[Response]) -> FolderView | None:
    """Reads the answer to SELECT or EXAMINE. It is of no use without the folder's size."""
    text = b"\n".join(response.text for response in responses).upper()
    validity, size, next_uid = (
        [int(number) for number in re.findall(rb"(?m)^\* " + pattern % NUMBER, text)]
        for pattern in (rb"OK \[UIDVALIDITY (%b)", rb"(%b) EXISTS", rb"OK \[UIDNEXT (%b)")
    )
    if not size:
        return None
    return FolderView(validity[-1] if validity else 0, size[-1], next_uid[-1] if next_uid else 0)


def allows_keywords(responses: Iterable[Response]) -> bool:
    """Whether the answer to SELECT says that keywords of our own making are stored."""
    return any(re.match(rb"(?i)\* OK \[PERMANENTFLAGS \([^)]*\\\*", text) for text, _ in responses)


def _name(found: re.Match[bytes], response: Response) -> str:
    """Returns an empty string for a name that has control characters or is not UTF-8."""
    raw = response.literals[0] if found["name"] == LITERAL else unquoted(found["name"])
    name = printable(raw)
    if name.encode() != raw:
        return ""
    return INBOX if raw.upper() == b"INBOX" else name
