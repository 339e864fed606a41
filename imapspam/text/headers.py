"""Header blocks: splitting them off, and reading their values."""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from functools import lru_cache
from typing import Any

from imapspam.text.charsets import to_text
from imapspam.text.limits import MAX_HEADER_BYTES, MAX_MESSAGE_BYTES

MAX_FIELDS = 300
MAX_VALUE_BYTES = 4000
MAX_PIECES = 20  # changes of charset within one value

_FIELD = re.compile(rb"(?m)^([!-9;-~]{1,76})[ \t]*:(.*(?:\n[ \t].*)*)")
_MAIL_FIELD = re.compile(
    rb"(?im)^(?:from|to|subject|date|received|return-path|message-id|content-[a-z-]+)[ \t]*:"
)
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:From [^\s:].{0,300}\n(?=[!-9;-~]+:))?")
_WORD = r"=\?[!->@-~]*\?[bqBQ]\?[ ->@-~]*\?="
_ENCODED_WORDS = re.compile(rf"({_WORD}(?:[ \t]*{_WORD})*)")
_WORD_WITH_RAW_BYTES = re.compile(
    r"(=\?[!->@-~]*)\?[bqBQ]\?([ ->@-~]*[\x80-\xff][ ->@-~\x80-\xff]*)\?="
)
_AS_QUOTED = {code: f"={code:02X}" for code in range(0x80, 0x100)}


class Headers:
    """Fields in order. Names are lower case; values are unfolded bytes, held as Latin-1."""

    def __init__(self, fields: list[tuple[str, str]]) -> None:
        self.fields = fields
        self._first = dict(reversed(fields))

    def raw(self, name: str) -> str:
        return self._first.get(name, "")

    def every(self, name: str) -> list[str]:
        return [value for field, value in self.fields if field == name]

    def text(self, name: str) -> str:
        return decode_value(self.raw(name))

    def parameter(self, name: str, key: str) -> str:
        """A MIME parameter such as `boundary`, still undecoded unless RFC 2231 names a charset."""
        value = self.raw(name)
        return _parameters(value).get(key, "") if key in value.lower() else ""


@lru_cache(256)
def _parameters(value: str) -> dict[str, str]:
    holder = Message()
    holder["content-type"] = value
    try:
        found: list[tuple[str, Any]] = holder.get_params([])
    except (TypeError, ValueError):  # malformed RFC 2231 continuations
        return {}
    parameters = {}
    for key, text in reversed(found):
        if isinstance(text, tuple):
            charset, _, encoded = text
            text = to_text(encoded.encode("latin-1", "replace"), charset or "")
            text = text.encode("utf-8", "replace").decode("latin-1")
        parameters[key.lower()] = text
    return parameters


@lru_cache(1024)  # a pass reads each subject up to three times, and guessing its charset is slow
def decode_value(value: str) -> str:
    """A header value as the reader sees it, whether it has encoded words or raw 8-bit text."""
    if "=?" not in value:
        is_plain = value.isascii() and value.isprintable()
        return value if is_plain else to_text(value.encode("latin-1"))
    value = _WORD_WITH_RAW_BYTES.sub(
        lambda word: f"{word[1]}?Q?{word[2].translate(_AS_QUOTED)}?=", value
    )
    # Only runs of encoded words go to the library, which mangles raw bytes around them.
    raw, *rest = _ENCODED_WORDS.split(value)
    pieces = [(raw.encode("latin-1"), "")]
    for words, raw in zip(rest[::2], rest[1::2], strict=True):
        with suppress(HeaderParseError):
            pieces += [(data, charset or "") for data, charset in decode_header(words)]
        pieces.append((raw.encode("latin-1"), ""))
    return "".join(
        to_text(data, charset.partition("*")[0]) for data, charset in pieces[:MAX_PIECES]
    )


def split_message(raw: bytes) -> tuple[Headers, bytes]:
    """Headers and body of a whole message. Text without mail headers is all body."""
    data = raw[:MAX_MESSAGE_BYTES]
    # A lone CR ends a line only where nothing else does.
    data = data.replace(b"\r", b"" if b"\n" in data else b"\n")
    data = data[_PREAMBLE.match(data).end() :]  # type: ignore[union-attr]  # matches anything
    return split_part(data)


def split_part(data: bytes) -> tuple[Headers, bytes]:
    """Headers and body of a MIME part whose line ends are already LF."""
    if data.startswith(b"\n"):
        return Headers([]), data[1:]
    end = data.find(b"\n\n")
    if end < 0:
        end = len(data)
    block = data[: min(end, MAX_HEADER_BYTES)].lstrip(b" \t")
    if not _MAIL_FIELD.search(block) and not (end > MAX_HEADER_BYTES and _FIELD.match(block)):
        return Headers([]), data
    found = _FIELD.findall(block)
    fields = [
        (
            name.decode().lower(),
            value[:MAX_VALUE_BYTES].replace(b"\n", b"").strip().decode("latin-1"),
        )
        for name, value in found[:MAX_FIELDS]
    ]
    # With no blank line after the headers, what follows the last field is already body.
    last = found[-1][1] if found else b""
    stray = block[block.rfind(b":" + last) + len(last) + 2 :]
    return Headers(fields), (stray + data[end:] if stray else data[end + 2 :])
