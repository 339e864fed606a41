"""The text of IMAP commands and of their replies.

Each reader here takes what it understands from a response and passes over the rest, so that one
odd response never costs the others.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from email.utils import mktime_tz, parsedate_tz
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, field

# Yahoo's limits, the tightest known: 1,000 bytes a line and 1,000 messages a command.
MAX_SET_BYTES, MAX_SET_SIZE = 700, 1000

LITERAL = b"\0"  # stands in a response's text for each of its literals
QUOTED = rb'"(?:[^"\\]|\\.)*"'
NUMBER = rb"\d{1,18}(?!\d)"  # a longer one would not fit the database

_FETCH = re.compile(rb"(?i)\* (%b) FETCH " % NUMBER)
_ITEM = re.compile(
    rb'(?i)FLAGS \((?P<flags>[^)]*)\)|UID (?P<uid>%b)|INTERNALDATE "(?P<date>[^"]*)"'
    rb"|RFC822\.SIZE (?P<size>%b)|BODY\[[^\]]*\](?:<(?P<offset>%b)>)? (?P<content>\0|%b)|%b"
    % (NUMBER, NUMBER, NUMBER, QUOTED, QUOTED)
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Left uncompiled, because compiling it is slow and most passes meet no refusal.
_PASSING_TROUBLE = (
    r"(?i)\[(INUSE|LIMIT|OVERQUOTA)\]|unavailable|not available|throttl|too many|temporar|busy"
    r"|try (again|later)|back-?off|rate.?limit|bandwidth|exceeded|timed? ?out|maintenance"
    r"|system error|not connected|频繁|繁忙|稍后"
)


class Response(NamedTuple):
    """One untagged line from the server."""

    text: bytes
    literals: Sequence[bytes] = ()


class Reply(NamedTuple):
    """The tagged line that ends a command, and the untagged ones since the previous reply.

    A server may work on several FETCH or STATUS commands at once and mix their responses. Those
    name their message or folder, so read them together with `responses_of`.
    """

    status: str  # OK, NO or BAD
    words: str
    responses: Sequence[Response] = ()

    @property
    def ok(self) -> bool:
        return self.status == "OK"


class Row(Struct):
    """What FETCH told us of one message."""

    uid: int = 0
    position: int = 0  # in the folder, counted from 1
    flags: frozenset[str] | None = None  # lower case
    date: float | None = None
    size: int = 0
    content: bytes | None = None
    later_pieces: dict[int, bytes] = field(default_factory=dict)  # of the content, by offset


def responses_of(replies: Iterable[Reply]) -> list[Response]:
    """Returns the responses of several replies. Those that neighbours share come only once."""
    distinct = groupby(reply.responses for reply in replies)
    return [response for responses, _ in distinct for response in responses]


def is_passing_trouble(words: str) -> bool:
    """Whether a refusal speaks of the server's own state, and not of what we asked for."""
    return bool(re.search(_PASSING_TROUBLE, words))


def printable(text: bytes | str) -> str:
    """Returns a server's text without anything that a terminal or a log would act on."""
    decoded = text.decode(errors="replace") if isinstance(text, bytes) else text
    return _UNPRINTABLE.sub("\ufffd", decoded)


def redacted(response: Response) -> str:
    """Returns a response for the trace, without any part of a message."""
    text = response.text
    if not text.startswith(b"* ") and not re.match(rb"(?i)\w+ (OK|NO|BAD)\b", text):
        return f"({len(text)} bytes that are not IMAP)"
    if _FETCH.match(text):
        text = re.sub(rb"(?i)(BODYSTRUCTURE) .*", rb"\1 ...", text)
        text = re.sub(QUOTED + rb'|".*', b'"..."', text)
    for literal in response.literals:
        text = text.replace(LITERAL, b"{%d}" % len(literal), 1)
    return printable(text)


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquoted(text: bytes) -> bytes:
    """Returns the value of a quoted string, and any other text as it is."""
    return re.sub(rb'\\(["\\])', rb"\1", text[1:-1]) if re.fullmatch(QUOTED, text) else text


def uid_sets(uids: Iterable[int], most: int = MAX_SET_SIZE) -> Iterator[list[int]]:
    """Yields the UIDs in sorted groups that each fit one command."""
    group: list[int] = []
    length = 0
    for uid in sorted(set(uids)):
        if len(group) >= most or length > MAX_SET_BYTES:
            yield group
            group, length = [], 0
        extends_a_range = group[-2:] == [uid - 2, uid - 1]
        if not extends_a_range:
            length += len(str(uid)) + 1
        group.append(uid)
    if group:
        yield group


def format_set(uids: Sequence[int]) -> str:
    """Writes sorted UIDs as `1:3,7`. Ranges always ascend, which QQ insists on."""
    ranges: list[list[int]] = []
    for uid in uids:
        if ranges and ranges[-1][1] == uid - 1:
            ranges[-1][1] = uid
        else:
            ranges.append([uid, uid])
    return ",".join(str(low) if low == high else f"{low}:{high}" for low, high in ranges)


def parse_rows(responses: Iterable[Response]) -> dict[int, Row]:
    """Returns FETCH rows by UID. Those without one are unsolicited, and are dropped."""
    rows: dict[int, Row] = {}
    for response in responses:
        if not (numbered := _FETCH.match(response.text)):
            continue
        items = list(_ITEM.finditer(response.text))
        if uid := next((int(item["uid"]) for item in items if item["uid"]), 0):
            _fill(rows.setdefault(uid, Row(uid, int(numbered[1]))), items, response)
    return rows


def parse_search(responses: Iterable[Response]) -> list[int]:
    lines = (text for text, _ in responses if text.upper().startswith(b"* SEARCH"))
    return sorted(int(uid) for line in lines for uid in re.findall(NUMBER, line))


def _fill(row: Row, items: list[re.Match[bytes]], response: Response) -> None:
    for item in items:
        match item.lastgroup:
            case "flags":
                row.flags = frozenset(item["flags"].decode("latin-1").lower().split())
            case "date":
                row.date = _timestamp(item["date"])
            case "size":
                row.size = int(item["size"])
            case "content":
                if item["content"] == LITERAL:
                    content = response.literals[response.text.count(LITERAL, 0, item.start())]
                else:
                    content = unquoted(item["content"])
                if offset := int(item["offset"] or 0):
                    row.later_pieces[offset] = content
                else:
                    row.content = content


def _timestamp(text: bytes) -> float | None:
    parsed = parsedate_tz(text.decode("latin-1"))
    try:
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None
