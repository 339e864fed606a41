"""Keeps an account's health outside its database, since the database may be what is failing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

import msgspec

from imapspam import private
from imapspam.running.health import Health

# The file is padded to this size and overwritten in place, which works on a full disk too.
RESERVED_BYTES = 4096


class HealthFile:
    """Lies beside the database or, while that place cannot be written, in the home folder."""

    def __init__(self, database: Path) -> None:
        self._path = database.with_suffix(".health")
        name = f".imapspam-{crc32(os.fsencode(database)):08x}.health"
        self._spare = Path(os.path.expanduser("~"), name)
        self._unsaved = b""  # a daemon still remembers when no file can be written

    def read(self) -> Health:
        copies = [_decode(data) for data in (_load(self._path), _load(self._spare), self._unsaved)]
        return max(copies, key=lambda health: health.revision)

    @contextmanager
    def editing(self) -> Iterator[Health]:
        health = self.read()
        before = msgspec.json.encode(health)
        yield health
        if msgspec.json.encode(health) != before:
            health.revision += 1
            self._write(msgspec.json.encode(health).ljust(RESERVED_BYTES))

    def _write(self, data: bytes) -> None:
        self._unsaved = data
        with suppress(OSError):
            try:
                _overwrite(self._path, data)
            except OSError:
                _overwrite(self._spare, data)
            else:
                self._spare.unlink(missing_ok=True)
            self._unsaved = b""


def _load(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _decode(data: bytes) -> Health:
    """A missing or damaged file counts as a fresh start, which the next pass puts right."""
    try:
        return msgspec.json.decode(data, type=Health)
    except (msgspec.DecodeError, UnicodeError):
        return Health()


def _overwrite(path: Path, data: bytes) -> None:
    private.make_folder(path.parent)
    path.touch(mode=0o600)
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
