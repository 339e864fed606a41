"""Files and folders that only their owner can read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a private temporary file that takes the place of `path` once it is complete."""
    make_folder(path.parent)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    temporary = Path(name)
    try:
        try:
            yield temporary
            os.fsync(handle)
        finally:
            os.close(handle)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    """Writes through a symbolic link, which stays in place."""
    with replacing(path.resolve()) as temporary:
        temporary.write_bytes(data)


def rewrite(path: Path, data: bytes) -> None:
    """Replaces the content of one of the user's own files, and keeps its mode and owner."""
    old = path.stat()
    with replacing(path.resolve()) as temporary:
        temporary.write_bytes(data)
        temporary.chmod(old.st_mode)
        if os.name == "posix":
            with suppress(PermissionError):
                os.chown(temporary, old.st_uid, old.st_gid)
