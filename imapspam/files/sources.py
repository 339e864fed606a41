"""Reads one message from a file, in whichever wrapping it was saved."""

import gzip
import io
import os
import re
import zlib
from typing import NamedTuple

from imapspam.errors import UsageError
from imapspam.language import Phrase
from imapspam.text.charsets import to_text
from imapspam.text.limits import MAX_RAW_BYTES
from imapspam.text.mime import thinned

GZIP_START = b"\x1f\x8b"
GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)
UTF_16_STARTS = (b"\xff\xfe", b"\xfe\xff")
# Apple Mail puts a byte count before the message, and a property list after it.
APPLE_START = re.compile(rb"\d{1,10} *\r?\n(?=[!-9;-~]{1,76}:|From )")
_APPLE_TRAILER = re.compile(rb"<\?xml[^>]*>\s*(?:<!DOCTYPE[^>]*>\s*)?<plist")
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")


class Source(NamedTuple):
    name: str  # the path, with `#n` for the nth message of an mbox
    path: str
    span: tuple[int, int] | None = None  # within an mbox


def read_message(source: Source) -> bytes:
    start, end = source.span or (0, MAX_RAW_BYTES)
    try:
        with open(source.path, "rb", buffering=0) as file:
            file.seek(start)
            end = min(end, os.fstat(file.fileno()).st_size, start + MAX_RAW_BYTES)
            raw = file.read(max(end - start, 0))
    except OSError as error:
        raise unreadable(source.path, error) from None
    return _ESCAPED_FROM.sub(rb"\n\1", thinned(raw)) if source.span else as_mail(raw, source.name)


def as_mail(raw: bytes, name: str) -> bytes:
    """Returns the message in a file that holds one, as it would come from a server."""
    if raw.startswith(GZIP_START):
        try:
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MAX_RAW_BYTES)
        except GZIP_ERRORS:
            raise damaged(name) from None
    if raw.startswith(UTF_16_STARTS):  # saved by a text editor; no header would be recognised
        raw = to_text(raw, "utf-16").encode()
    if count := APPLE_START.match(raw):
        trailer = _APPLE_TRAILER.match(raw, max(raw.rfind(b"<?xml"), 0))
        raw = raw[count.end() : trailer.start() if trailer else None]
    return thinned(raw)


def unreadable(path: str, error: OSError) -> UsageError:
    return UsageError(
        Phrase(
            "cannot read {path}: {cause}; check the path and its permissions",
            path=path,
            cause=error.strerror,
        )
    )


def damaged(path: str) -> UsageError:
    return UsageError(Phrase("{path} is a damaged gzip file; export it again", path=path))
