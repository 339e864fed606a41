"""Walks a MIME tree within fixed limits, and undoes its transfer encodings.

The standard library's parser has no bound on parts or nesting and gives up on the broken
multiparts that spam is full of, so parts are cut here; it still reads the header values.
"""

import binascii
import re
import string
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from imapspam.text.headers import (
    Headers,
    decode_value,
    split_message,
    split_part,
)
from imapspam.text.limits import MAX_HEADER_BYTES, MAX_MESSAGE_BYTES, MAX_RAW_BYTES

MAX_PARTS = 200
MAX_DEPTH = 20
MAX_DASHED_LINES = 10_000  # that `thinned` examines as possible boundaries
BOUNDARY_SEARCH_BYTES = 2500  # how far into a body an undeclared boundary is looked for

_BASE64 = (string.ascii_letters + string.digits + "+/=").encode()
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64))
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]+\n")

DIGITS_PER_STRAY = 20  # a line with more stray characters than one in this many is not base64
SHORT_LINE = 16  # after a blank line, one shorter than this starts a footer
SHORT_WORD = 24  # fewer digits than this, with text after them, are just the text's first word


class Kind(Enum):
    """How the content of a part is read."""

    HTML = auto()
    PLAIN = auto()
    CALENDAR = auto()
    MESSAGE = auto()
    SIGNED = auto()  # S/MIME that holds the message inside the signature
    UNREAD = auto()


_KIND_BY_TYPE = {
    **dict.fromkeys(("text/html", "application/xhtml+xml"), Kind.HTML),
    **dict.fromkeys(("text/calendar", "text/x-vcalendar", "application/ics"), Kind.CALENDAR),
    **dict.fromkeys(("message/rfc822", "message/global"), Kind.MESSAGE),
    **dict.fromkeys(("application/pkcs7-mime", "application/x-pkcs7-mime"), Kind.SIGNED),
}
# A mail client opens an attachment by its name, whatever type the sender declared.
_KIND_BY_EXTENSION = {
    **dict.fromkeys(("html", "htm", "shtml", "shtm", "xhtml", "xht", "hta", "svg"), Kind.HTML),
    **dict.fromkeys(("txt", "text"), Kind.PLAIN),
    **dict.fromkeys(("ics", "ical", "vcs"), Kind.CALENDAR),
    **dict.fromkeys(("eml", "mht", "mhtml"), Kind.MESSAGE),
    "p7m": Kind.SIGNED,
}
_CONTENT_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+")
_LIKELY_BOUNDARY = re.compile(rb"(?im)^--(\S{1,200})[ \t]*\n(?=content-|\n(?s:.*?)^--\1)")
_BLANK_LINE = re.compile(rb"\n\r?\n")


class Part(NamedTuple):
    kind: Kind
    content_type: str
    charset: str
    encoding: str
    filename: str
    content: bytes  # empty unless the part is text
    is_alternative: bool  # a client shows either this part or another in its place


def is_read(headers: Headers) -> bool:
    """Says from a part's headers whether its content is ever read.

    Where it is not, no token depends on that content or on its size.
    """
    return _kind(headers, _content_type(headers), _filename(headers)) is not Kind.UNREAD


def thinned(raw: bytes) -> bytes:
    """Drops the content of unread parts from a message that is too large to be read whole.

    Text behind a large attachment then falls within `MAX_MESSAGE_BYTES`.
    """
    if len(raw) <= MAX_MESSAGE_BYTES:
        return raw
    first, *pieces = raw[:MAX_RAW_BYTES].split(b"\n--", MAX_DASHED_LINES)
    kept = [first]
    boundaries = _boundaries(*split_message(first))
    in_unread_part = False
    for piece in pieces:
        line, _, section = piece[:MAX_HEADER_BYTES].partition(b"\n")
        if line.rstrip() in boundaries:
            headers, body = split_part(section.replace(b"\r", b""))
            boundaries |= _boundaries(headers, body)
            in_unread_part = not is_read(headers)
            end_of_headers = _BLANK_LINE.search(piece) if in_unread_part else None
            kept.append(piece[: end_of_headers.end()] if end_of_headers else piece)
        elif not in_unread_part or line.rstrip().removesuffix(b"--") in boundaries:
            in_unread_part = False
            kept.append(piece)
    return b"\n--".join(kept)[:MAX_MESSAGE_BYTES]


def _boundaries(headers: Headers, body: bytes) -> set[bytes]:
    """Returns the boundary that a part declares, or that the message inside it does."""
    if _content_type(headers).startswith("message/"):
        headers, _ = split_message(body)
    boundary = headers.parameter("content-type", "boundary")
    return {boundary.encode("latin-1")} if boundary else set()


def leaves(headers: Headers, body: bytes) -> list[Part]:
    """Returns the parts of a message in order, without the multiparts that hold them."""
    return [part for part in islice(_walk(headers, body, 0), MAX_PARTS) if part]


def _walk(headers: Headers, body: bytes, depth: int, outer_type: str = "") -> Iterator[Part | None]:
    """Yields None for each multipart, so that those count against the limit too."""
    default_type = "message/rfc822" if outer_type == "multipart/digest" else "text/plain"
    content_type, filename = _content_type(headers, default_type), _filename(headers)
    if depth < MAX_DEPTH and content_type.startswith("multipart/"):
        sections = _sections(body, headers.parameter("content-type", "boundary"))
        if sections:
            yield None
            for section in sections:
                yield from _walk(*split_part(section), depth + 1, content_type)
            return
    kind = _kind(headers, content_type, filename)
    encoding = headers.raw("content-transfer-encoding").strip('"; ').lower()
    charset = headers.parameter("content-type", "charset").strip("'\" ").lower()
    content = b"" if kind is Kind.UNREAD else _transfer_decoded(body, encoding)
    if kind is Kind.MESSAGE and depth < MAX_DEPTH:
        inner_headers, inner_body = split_message(content)
        subject = inner_headers.text("subject").encode()
        yield Part(Kind.PLAIN, content_type, "utf-8", "", filename, subject, False)
        yield from _walk(inner_headers, inner_body, depth + 1)
    elif kind is Kind.SIGNED:
        yield Part(kind, content_type, charset, encoding, filename, b"", False)
        if depth < MAX_DEPTH and (signed := _signed_content(content)):
            yield from _walk(*split_message(signed), depth + 1)
    else:
        is_alternative = outer_type == "multipart/alternative"
        yield Part(kind, content_type, charset, encoding, filename, content, is_alternative)


def _content_type(headers: Headers, default: str = "text/plain") -> str:
    declared = _CONTENT_TYPE.match(headers.raw("content-type").strip('"'))
    return declared[0].lower() if declared else default


def _filename(headers: Headers) -> str:
    return decode_value(
        headers.parameter("content-disposition", "filename")
        or headers.parameter("content-type", "name")
    )


def _kind(headers: Headers, content_type: str, filename: str) -> Kind:
    _, dot, extension = filename.lower().rstrip(". ").rpartition(".")
    kind = _KIND_BY_TYPE.get(content_type) or _KIND_BY_EXTENSION.get(extension if dot else "")
    if kind is Kind.SIGNED and "enveloped" in headers.raw("content-type").lower():
        return Kind.UNREAD  # it is encrypted
    if kind:
        return kind
    is_text = content_type.startswith(("text/", "multipart/", "message/"))
    return Kind.PLAIN if is_text else Kind.UNREAD


def _sections(body: bytes, declared: str) -> list[bytes]:
    """Returns the parts of a multipart body, or none if no boundary is declared or apparent."""
    body = b"\n" + body
    boundary = declared.encode("latin-1")
    if not boundary or b"\n--" + boundary not in body:
        apparent = _LIKELY_BOUNDARY.search(body, 0, BOUNDARY_SEARCH_BYTES)
        if not apparent:
            return []
        boundary = apparent[1]
    sections: list[bytes] = []
    for piece in body.split(b"\n--" + boundary, MAX_PARTS)[1:]:
        rest_of_line, _, section = piece.partition(b"\n")
        if rest_of_line.strip() not in (b"", b"--") and sections:
            sections[-1] += b"\n--" + boundary + piece  # an inner boundary that starts like ours
        elif section.strip():
            sections.append(section)
    return sections


def _signed_content(data: bytes) -> bytes:
    """Returns what a CMS signature encloses, or nothing if it is damaged or encrypted."""
    from asn1crypto.cms import ContentInfo  # type: ignore[import-untyped]

    try:
        content = ContentInfo.load(data)["content"]["encap_content_info"]["content"].native
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return b""
    return content if isinstance(content, bytes) else b""


def _transfer_decoded(body: bytes, encoding: str) -> bytes:
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=\n", body))
    return _decode_base64(body) if encoding == "base64" else body


def _decode_base64(body: bytes) -> bytes:
    """Decodes the leading lines that are base64, and keeps the rest, such as a list footer."""
    encoded, rest = _split_off_base64(body)
    if rest and len(encoded) < SHORT_WORD and not encoded.endswith(b"="):
        return body
    decoded = []
    # Padding in the middle means that pieces were encoded separately.
    for piece in filter(None, encoded.split(b"=")):
        ends_in_lone_digit = len(piece) % 4 == 1  # the message was cut short
        decoded.append(binascii.a2b_base64((piece[:-1] if ends_in_lone_digit else piece) + b"=="))
    return b"".join(decoded) + (b"\n" + rest if rest else b"")


def _split_off_base64(body: bytes) -> tuple[bytes, bytes]:
    """Returns the digits of the leading lines that are base64, and the lines after them."""
    if not body.translate(None, _BASE64 + b"\n") and b"\n\n" not in body.rstrip():
        return body.replace(b"\n", b""), b""  # as nearly always
    lines = body.split(b"\n")
    encoded: list[bytes] = []
    started = False
    for line in map(bytes.strip, lines):
        strays = len(line.translate(None, _BASE64))
        starts_footer = started and not encoded[-1] and 0 < len(line) < SHORT_LINE
        if strays > len(line) // DIGITS_PER_STRAY or starts_footer:
            break
        started = started or bool(line)
        encoded.append(line.translate(None, _NOT_BASE64))
    return b"".join(encoded), b"\n".join(lines[len(encoded) :])
