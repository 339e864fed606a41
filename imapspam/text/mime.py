"""Walks a MIME tree within fixed limits.

The standard library's parser has no bound on parts or nesting and gives up on the broken
multiparts that spam is full of, so parts are cut here; it still reads the header values.
"""

import binascii
import re
import string
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from imapspam.text.headers import Headers, decode_value, split_message, split_part

MAX_PARTS = 200
MAX_DEPTH = 20

_BASE64 = (string.ascii_letters + string.digits + "+/=").encode()
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64))
_CONTENT_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+")
_LIKELY_BOUNDARY = re.compile(rb"(?im)^--(\S{1,200})[ \t]*\n(?=content-|\n(?s:.*?)^--\1)")


class Part(NamedTuple):
    content_type: str
    charset: str
    encoding: str
    filename: str
    content: bytes  # empty unless the part is text


def leaves(headers: Headers, body: bytes) -> list[Part]:
    return [part for part in islice(_walk(headers, body, 0), MAX_PARTS) if part]


def _walk(headers: Headers, body: bytes, depth: int) -> Iterator[Part | None]:
    """Yields None for each container, so that containers count against the limit too."""
    declared = _CONTENT_TYPE.match(headers.raw("content-type").strip('"'))
    content_type = declared[0].lower() if declared else "text/plain"
    encoding = headers.raw("content-transfer-encoding").strip('"; ').lower()
    filename = decode_value(
        headers.parameter("content-disposition", "filename")
        or headers.parameter("content-type", "name")
    )
    if depth < MAX_DEPTH and content_type.startswith("multipart/"):
        sections = _sections(body, headers.parameter("content-type", "boundary"))
        if sections:
            yield None
            for section in sections:
                yield from _walk(*split_part(section), depth + 1)
            return
    if depth < MAX_DEPTH and (
        content_type in ("message/rfc822", "message/global") or filename.lower().endswith(".eml")
    ):
        inner_headers, inner_body = split_message(_transfer_decode(body, encoding))
        yield Part(content_type, "utf-8", "", filename, inner_headers.text("subject").encode())
        yield from _walk(inner_headers, inner_body, depth + 1)
        return
    is_text = content_type.startswith(("text/", "multipart/", "message/"))
    content = _transfer_decode(body, encoding) if is_text else b""
    charset = headers.parameter("content-type", "charset").strip("'\" ").lower()
    yield Part(content_type, charset, encoding, filename, content)


def _sections(body: bytes, declared: str) -> list[bytes]:
    """The parts of a multipart body; none if it has no boundary, declared or apparent."""
    body = b"\n" + body
    boundary = declared.encode("latin-1")
    if not boundary or b"\n--" + boundary not in body:
        apparent = _LIKELY_BOUNDARY.search(body, 0, 2500)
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


def _transfer_decode(body: bytes, encoding: str) -> bytes:
    if encoding == "quoted-printable":
        return binascii.a2b_qp(re.sub(rb"=[ \t]+\n", b"=\n", body))
    return _decode_base64(body) if encoding == "base64" else body


def _decode_base64(body: bytes) -> bytes:
    """Decodes the leading lines that are base64, and keeps the rest, such as a list footer."""
    lines = body.split(b"\n")
    encoded: list[bytes] = []
    started = False
    for line in map(bytes.strip, lines):
        foreign = len(line.translate(None, _BASE64))
        after_the_end = started and len(line) < 16 and not encoded[-1]
        if foreign > len(line) // 20 or (after_the_end and line):
            break
        started |= bool(line)
        encoded.append(line.translate(None, _NOT_BASE64))
    data, rest = b"".join(encoded), b"\n".join(lines[len(encoded) :])
    if rest and len(data) < 24 and not data.endswith(b"="):
        return body  # plain text that happens to start with a single word
    # Padding in the middle means that pieces were encoded separately. A cut may leave a lone digit.
    pieces = (piece[: len(piece) - (len(piece) % 4 == 1)] for piece in data.split(b"=") if piece)
    decoded = b"".join(binascii.a2b_base64(piece + b"==") for piece in pieces)
    return decoded + b"\n" + rest if rest else decoded
