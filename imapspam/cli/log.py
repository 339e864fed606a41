"""Stands in for the standard streams where there are none, as in the Windows task."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from imapspam import private
from imapspam.config import places

MAX_LOG_BYTES = 1 << 20


class _BoundedFile(io.RawIOBase):
    """Keeps one older file. It holds nothing open, since Windows cannot rename an open file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name = str(path)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with suppress(OSError):  # trouble with the log must not stop the filter
            private.make_folder(self._path.parent)
            self._path.touch(mode=0o600)  # it holds subjects
            with self._path.open("ab") as file:
                file.write(data)
                is_full = file.tell() > MAX_LOG_BYTES
            if is_full:
                self._path.replace(f"{self._path}.1")
                self._path.touch(mode=0o600)
        return len(data)


def open_log() -> TextIO:
    file = io.BufferedWriter(_BoundedFile(places.default_log()))
    return io.TextIOWrapper(file, "utf-8", line_buffering=True)
