"""Undoes the transfer encodings of MIME, however carelessly they were applied."""

import binascii
import re
import string

_BASE64 = (string.ascii_letters + string.digits + "+/=").encode()
_NOT_BASE64 = bytes(set(range(256)) - set(_BASE64))
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]+\n")

DIGITS_PER_STRAY = 20  # a line with more stray characters than one in this many is not base64
SHORT_LINE = 16  # after a blank line, one shorter than this starts a footer
SHORT_WORD = 24  # fewer digits than this, with text after them, are just the text's first word


def transfer_decode(body: bytes, encoding: str) -> bytes:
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
