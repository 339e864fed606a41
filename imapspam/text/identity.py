"""The digest by which a message is recognised wherever it turns up.

It is stored, so it must never change. It therefore rests on the fixed rules here, and on no
library's parsing or guessing. It survives refolding and re-encoding.
"""

import binascii
import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import groupby

from imapspam.text.addresses import sender_of
from imapspam.text.charsets import to_text
from imapspam.text.headers import Headers

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE_HOURS = {"ast": -4, "est": -5, "cst": -6, "mst": -7, "pst": -8}
_ZONE_HOURS |= {"adt": -3, "edt": -4, "cdt": -5, "mdt": -6, "pdt": -7}
_DATE = re.compile(
    rf"(?a)(?:[a-z]+,? *)?(\d\d?) +({'|'.join(_MONTHS)}) +(\d{{4}}) +"
    r"(\d\d?):(\d\d)(?::(\d\d))?(?: +(?:([+-])(\d\d)(\d\d)|([a-z]+)))?(?: |$)"
)
_ENCODED_WORD = re.compile(rb"=\?([!->@-~]*)\?([bqBQ])\?([ ->@-~]*)\?=(?:[ \t]+(?==\?))?")
# By label, without its punctuation. Python's own table of labels grows with each version.
_CODECS = {
    **dict.fromkeys(("gb2312", "gbk", "gb18030"), "gb18030"),
    **{f"iso8859{part}": f"iso8859_{part}" for part in (*range(1, 12), *range(13, 17))},
    **{f"windows{page}": f"cp{page}" for page in range(1250, 1259)},
    "big5": "big5hkscs",
    "shiftjis": "cp932",
    "iso2022jp": "iso2022_jp_2",
    "eucjp": "euc_jp",
    "euckr": "cp949",
    "ksc56011987": "cp949",
    "koi8r": "koi8_r",
    "koi8u": "koi8_u",
}


def identity_of(headers: Headers, body: bytes) -> str:
    """Digests Message-ID, Date, From, Subject and the topmost Received."""
    sender = sender_of(headers.raw("from"))[1] or decoded(headers.raw("from"))
    # Only files get here with a body, and a text file is the same in whatever encoding.
    content = "" if was_mailed(headers) else to_text(body)
    return digest(
        headers, _date(headers.raw("date")), sender, decoded(headers.raw("subject")), content
    )


def was_mailed(headers: Headers) -> bool:
    """Only its content tells a message that was never sent, such as a text file, from others."""
    return any(headers.raw(name) for name in ("message-id", "date", "received"))


def digest(headers: Headers, date: str, sender: str, subject: str, content: str) -> str:
    parts = [headers.raw("message-id"), date, sender, subject, headers.raw("received")]
    if not was_mailed(headers):
        parts += [repr(headers.fields), content]
    normalised = "\0".join("".join(part.split()) for part in parts)
    return blake2b(normalised.encode("utf-8", "replace"), digest_size=16).hexdigest()


def decoded(value: str) -> str:
    """Decodes a header value strictly by its labels, taking anything unlabelled as UTF-8."""
    if value.isascii() and "=?" not in value:
        return value
    return "".join(data.decode(codec, "backslashreplace") for codec, data in pieces_of(value))


def pieces_of(value: str) -> Iterator[tuple[str, bytes]]:
    """Yields each stretch of one charset whole, since mailers split words inside a character."""
    for codec, pieces in groupby(_words(value.encode("latin-1")), key=lambda piece: piece[0]):
        yield codec, b"".join(data for _, data in pieces)


def _words(value: bytes) -> Iterable[tuple[str, bytes]]:
    position = 0
    for word in _ENCODED_WORD.finditer(value):
        if word.start() > position:
            yield "utf_8", value[position : word.start()]
        label, encoding, text = word.groups()
        name = re.sub(rb"\*.*|[^a-z0-9]", b"", label.lower()).decode()
        data = _base64(text) if encoding in b"bB" else binascii.a2b_qp(text, header=True)
        yield _CODECS.get(name, "utf_8"), data
        position = word.end()
    yield "utf_8", value[position:]


def _base64(text: bytes) -> bytes:
    digits = re.sub(rb"[^A-Za-z0-9+/]", b"", text)
    if len(digits) % 4 == 1:  # a lone last digit holds no byte
        digits = digits[:-1]
    return binascii.a2b_base64(digits + b"=" * (-len(digits) % 4))


def _date(value: str) -> str:
    """Spells a regular date in one way, whatever its weekday, padding and comment."""
    found = _DATE.match(" ".join(value.lower().split()))
    if not found:
        return value
    day, month, year, hour, minute, second, sign, zone_hours, zone_minutes, zone = found.groups("0")
    offset = 3600 * (int(zone_hours) + _ZONE_HOURS.get(zone, 0)) + 60 * int(zone_minutes)
    numbers = (year, str(_MONTHS.index(month) + 1), day, hour, minute, second)
    return repr((*map(int, numbers), -offset if sign == "-" else offset))
