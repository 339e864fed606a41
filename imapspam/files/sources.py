"""Finds the messages under a path, and reads each in whichever wrapping it was saved."""

import gzip
import io
import mmap
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from imapspam.errors import UsageError
from imapspam.files import filing
from imapspam.files.filing import Filing
from imapspam.language import Phrase
from imapspam.text.charsets import to_text
from imapspam.text.headers import split_message
from imapspam.text.limits import MAX_RAW_BYTES
from imapspam.text.mime import thinned

_GZIP_START = b"\x1f\x8b"
_GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)
_UTF_16_STARTS = (b"\xff\xfe", b"\xfe\xff")
# Apple Mail puts a byte count before the message, and a property list after it.
_APPLE_START = re.compile(rb"\d{1,10} *\r?\n(?=[!-9;-~]{1,76}:|From )")
_APPLE_TRAILER = re.compile(rb"<\?xml[^>]*>\s*(?:<!DOCTYPE[^>]*>\s*)?<plist")
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")

HEAD_BYTES = 8192  # of a file or a message, from which its kind and its labels are told
MAX_EXPANSION = 50  # of gzip files, beyond the size of one message; mail shrinks about fivefold

_MBOX_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*From ")
# Not every program escapes "From " in a body. So a separator has a date and a header after it, or
# else a single word and two headers.
_LINE_END, _FIELD_NAME = rb"(?:\r\n?+|\n)", rb"[!-9;-~]{1,76}:"
_DATED = rb"(?:\S{1,200} [^\r\n]{0,80}(?:\d\d:\d\d|\d{4})[^\r\n]{0,40}|-? ?)" + _LINE_END
_FIELD = _FIELD_NAME + rb"[^\r\n]*+(?:%b[ \t][^\r\n]*+)*+%b" % (_LINE_END, _LINE_END)
_UNDATED = rb"\S{1,200} *" + _LINE_END + _FIELD
_MBOX_SEPARATOR = re.compile(rb"From (?<=[\r\n]From )(?:%b|%b)%b" % (_DATED, _UNDATED, _FIELD_NAME))
_MAIL_START = re.compile(
    rb"(?i)(?:\xef\xbb\xbf)?\s*+(?:[!-9;-~]{1,76}[ \t]*:(?s:.*?)[\r\n])?"
    rb"(?:from|to|subject|received|return-path|delivered-to|message-id|content-type)[ \t]*:"
)
_ARCHIVE_START = re.compile(
    rb"(?s)PK\x03\x04|.{257}ustar[\0 ]|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY"
)
_MAILDIR = {"cur", "new"}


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
        raise _unreadable(source.path, error) from None
    return _ESCAPED_FROM.sub(rb"\n\1", thinned(raw)) if source.span else as_mail(raw, source.name)


def as_mail(raw: bytes, name: str) -> bytes:
    """Returns the message in a file that holds one, as it would come from a server."""
    if raw.startswith(_GZIP_START):
        try:
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MAX_RAW_BYTES)
        except _GZIP_ERRORS:
            raise _damaged(name) from None
    if raw.startswith(_UTF_16_STARTS):  # saved by a text editor; no header would be recognised
        raw = to_text(raw, "utf-16").encode()
    if count := _APPLE_START.match(raw):
        trailer = _APPLE_TRAILER.match(raw, max(raw.rfind(b"<?xml"), 0))
        raw = raw[count.end() : trailer.start() if trailer else None]
    return thinned(raw)


def _unreadable(path: str, error: OSError) -> UsageError:
    return UsageError(
        Phrase(
            "cannot read {path}: {cause}; check the path and its permissions",
            path=path,
            cause=error.strerror,
        )
    )


def _damaged(path: str) -> UsageError:
    return UsageError(Phrase("{path} is a damaged gzip file; export it again", path=path))


class Found(NamedTuple):
    source: Source
    filing: Filing


class Finder:
    """Compressed mboxes are unpacked into private files, which last until `close`."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._bytes_to_unpack = MAX_RAW_BYTES

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def find(self, path: Path) -> list[Found]:
        """A named file must be usable. In a folder, one that is not is passed over."""
        if not path.is_dir():
            return self._in_file(str(path), is_named=True)
        found: list[Found] = []
        for file, of_folder in self._files_under(str(path)):
            if of_folder is Filing.NOT_MAIL:
                found.append(Found(Source(file, file), of_folder))
                continue
            try:
                in_file = self._in_file(file, is_named=False)
            except UsageError as error:
                self._skip(error)
                continue
            found += (Found(source, filing.foremost((own, of_folder))) for source, own in in_file)
        return found

    def _skip(self, error: UsageError) -> None:
        self._warn(Phrase("skipped: {reason}", reason=error.message))

    def _files_under(self, top: str) -> Iterator[tuple[str, Filing]]:
        """Yields each file, with what the folders below `top` say about it."""
        inherited = {top: Filing.UNKNOWN}
        walk = os.walk(top, onerror=lambda error: self._skip(_unreadable(error.filename, error)))
        for folder, subfolders, names in walk:
            # Hidden folders include a Maildir's .Junk, which must not pass for good mail.
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            if _MAILDIR.issubset(subfolders):  # the files beside these are the server's indexes
                subfolders[:], names = [name for name in subfolders if name != "tmp"], []
            if "Messages" in subfolders and "Attachments" in subfolders:  # of Apple Mail
                subfolders.remove("Attachments")
            for name in subfolders:
                inherited[os.path.join(folder, name)] = filing.foremost(
                    (inherited[folder], filing.by_folder_name(name))
                )
            is_profile = "prefs.js" in names  # Thunderbird's, whose text files are its settings
            for name in sorted(name for name in names if not name.startswith(".")):
                is_setting = is_profile and name.endswith(".txt")
                of_folder = Filing.NOT_MAIL if is_setting else inherited[folder]
                yield os.path.join(folder, name), of_folder

    def _in_file(self, path: str, is_named: bool) -> list[Found]:
        if not os.path.isfile(path):
            raise UsageError(Phrase("{path} is not a file or folder; check the path", path=path))
        try:
            head, is_packed = _head(path)
            if _MBOX_START.match(head):
                of_name = filing.by_folder_name("" if is_named else os.path.basename(path))
                return _in_mbox(path, self._unpacked(path) if is_packed else path, of_name)
            own = _filing_of_file(path, head, is_named)
        except _GZIP_ERRORS:
            raise _damaged(path) from None
        except OSError as error:
            raise _unreadable(path, error) from None
        return [Found(Source(path, path), own)]

    def _unpacked(self, path: str) -> str:
        self._bytes_to_unpack += MAX_EXPANSION * os.path.getsize(path)
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="imapspam-")
        descriptor, copy = tempfile.mkstemp(dir=self._scratch.name)
        with open(descriptor, "wb") as unpacked, gzip.open(path) as packed:
            while chunk := packed.read(1 << 20):
                if len(chunk) > self._bytes_to_unpack:
                    raise UsageError(
                        Phrase(
                            "{path} unpacks to far more than mail does; unpack it first", path=path
                        )
                    )
                self._bytes_to_unpack -= unpacked.write(chunk)
        return copy


def _head(path: str) -> tuple[bytes, bool]:
    """Returns the start of a file's content, and whether it is compressed."""
    with open(path, "rb", buffering=0) as file:
        head = file.read(HEAD_BYTES)
    if not head.startswith(_GZIP_START):
        return head, False
    with gzip.open(path) as packed:
        return packed.read(HEAD_BYTES), True


def _in_mbox(name: str, path: str, of_name: Filing) -> list[Found]:
    found = []
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        separators = _MBOX_SEPARATOR.finditer(data, data.find(b"From ") + 1)
        spans = list(pairwise([0, *(separator.start() for separator in separators), len(data)]))
        for number, (start, end) in enumerate(spans, 1):
            headers, _ = split_message(data[start : min(end, start + HEAD_BYTES)])
            source = Source(f"{name}#{number}" if len(spans) > 1 else name, path, (start, end))
            own = filing.by_mbox_headers(headers)
            found.append(Found(source, filing.foremost((own, of_name))))
    return found


def _filing_of_file(path: str, head: bytes, is_named: bool) -> Filing:
    """Judges a file that is no mbox. One that the user named is taken whatever its flags say."""
    if head.startswith(_UTF_16_STARTS):
        head = to_text(head, "utf-16").encode()
        if _MBOX_START.match(head) and not path.lower().endswith((".eml", ".txt")):
            raise UsageError(
                Phrase("{path} is an mbox saved as UTF-16; save it as UTF-8", path=path)
            )
    if _APPLE_START.match(head):
        return Filing.UNKNOWN if is_named else filing.by_apple_trailer(_tail(path))
    if _ARCHIVE_START.match(head):
        if is_named:
            raise UsageError(Phrase("{path} is an archive; unpack it first", path=path))
        return Filing.NOT_MAIL
    is_mail = path.lower().removesuffix(".gz").endswith((".eml", ".txt")) or _MAIL_START.match(head)
    if not is_named:
        return filing.by_maildir_name(path) if is_mail else Filing.NOT_MAIL
    if not is_mail and (b"\0" in head or head.startswith(b"%PDF-")):
        raise UsageError(
            Phrase("{path} is neither mail nor text; save the message as .eml", path=path)
        )
    return Filing.UNKNOWN


def _tail(path: str) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - HEAD_BYTES, 0))
        return file.read()
