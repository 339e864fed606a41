"""Finds the messages under a path, and reads one."""

import mmap
import os
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from imapspam.errors import UsageError
from imapspam.text.charsets import to_text
from imapspam.text.headers import split_message
from imapspam.text.mime import MAX_RAW_BYTES, thinned

_MBOX_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*From ")
# A date and then a header must follow, since not every program escapes "From " in a body.
_MBOX_SEPARATOR = re.compile(
    rb"From (?<=[\r\n]From )(?:\S{1,200} [^\r\n]{0,80}(?:\d\d:\d\d|\d{4})[^\r\n]{0,40}|-? ?)"
    rb"(?:\r\n?|\n)[!-9;-~]{1,76}:"
)
_ESCAPED_FROM = re.compile(rb"(?m)^>(>*From )")
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
_BINARY_START = re.compile(rb"%PDF-|PK\x03\x04|\x1f\x8b|[^\0]*\0", re.DOTALL)
_CLIENT_FILES = re.compile(r"(?i)\.msf$|^(thumbs\.db|desktop\.ini|table_of_contents|info\.plist)$")


class Source(NamedTuple):
    name: str  # the path, with `#n` for the nth message of an mbox
    path: str
    span: tuple[int, int] | None = None  # within an mbox


def find_messages(path: Path, warn: Callable[[str], None]) -> list[Source]:
    """A named file must be usable; in a folder, what is not is skipped with a warning."""
    if not path.is_dir():
        return _in_file(str(path))
    sources = []
    for file in _files_under(str(path), warn):
        try:
            sources += _in_file(file)
        except UsageError as error:
            warn(f"skipped: {error}")
    return sources


def read_message(source: Source) -> bytes:
    start, end = source.span or (0, MAX_RAW_BYTES)
    try:
        with open(source.path, "rb", buffering=0) as file:
            file.seek(start)
            raw = file.read(
                min(end, os.fstat(file.fileno()).st_size, start + MAX_RAW_BYTES) - start
            )
    except OSError as error:
        raise _unreadable(source.path, error) from None
    return _ESCAPED_FROM.sub(rb"\1", thinned(raw)) if source.span else thinned(as_mail(raw))


def as_mail(raw: bytes) -> bytes:
    """Undoes a text editor's saving as UTF-16, in which no header could be recognised."""
    return to_text(raw, "utf-16").encode() if raw.startswith(_BYTE_ORDER_MARKS) else raw


def _files_under(top: str, warn: Callable[[str], None]) -> Iterator[str]:
    def skip(error: OSError) -> None:
        warn(f"skipped: {_unreadable(error.filename, error)}")

    for folder, subfolders, names in os.walk(top, onerror=skip):
        # Hidden folders include a Maildir's .Junk, which must not pass for good mail.
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        if {"cur", "new"} <= set(subfolders):  # a Maildir: the files beside these are indexes
            subfolders[:], names = ["cur", "new"], []
        for name in sorted(names):
            if not name.startswith(".") and not _CLIENT_FILES.search(name):
                yield os.path.join(folder, name)


def _in_file(path: str) -> list[Source]:
    if not os.path.isfile(path):
        raise UsageError(f"{path} is not a file or folder; check the path")
    try:
        with open(path, "rb", buffering=0) as file:
            head = file.read(2048)
            if not _MBOX_START.match(head):
                _check_is_text(path, head)
                return [Source(path, path)]
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                starts = [
                    found.start()
                    for found in _MBOX_SEPARATOR.finditer(data, head.index(b"From ") + 1)
                ]
                spans = list(pairwise([0, *starts, len(data)]))
    except OSError as error:
        raise _unreadable(path, error) from None
    if len(spans) == 1:
        return [Source(path, path, spans[0])]
    return [Source(f"{path}#{number}", path, span) for number, span in enumerate(spans, 1)]


def _check_is_text(path: str, head: bytes) -> None:
    if path.lower().endswith((".eml", ".txt")):
        return
    if head.startswith(_BYTE_ORDER_MARKS) and _MBOX_START.match(head := as_mail(head)):
        raise UsageError(f"{path} is an mbox saved as UTF-16; save it as UTF-8")
    if _BINARY_START.match(head) and not split_message(head)[0].fields:
        raise UsageError(f"{path} is neither mail nor text; save the message as .eml")


def _unreadable(path: str, error: OSError) -> UsageError:
    return UsageError(f"cannot read {path}: {error.strerror}; check the path and its permissions")
