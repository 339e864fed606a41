"""Reads a TREC index: one `spam PATH` or `ham PATH` a line."""

import os
from pathlib import Path
from typing import NamedTuple

from imapspam.errors import UsageError
from imapspam.files.sources import Source
from imapspam.language import Phrase
from imapspam.scoring.verdict import Label
from imapspam.text.charsets import to_text

MAX_INDEX_BYTES = 256 << 20
_LABELS: dict[str, Label] = {"spam": "spam", "ham": "ham"}


class Entry(NamedTuple):
    source: Source  # named as in the index
    label: Label


def read_index(index: Path, limit: int | None = None) -> list[Entry]:
    try:
        if index.stat().st_size > MAX_INDEX_BYTES:
            raise UsageError(
                Phrase("{index} is over 256 MB, so it is no index; check the path", index=index)
            )
        lines = to_text(index.read_bytes()).splitlines()
    except OSError as error:
        raise UsageError(
            Phrase(
                "cannot read {index}: {cause}; name a TREC index file",
                index=index,
                cause=error.strerror,
            )
        ) from None
    entries: list[Entry] = []
    folder = str(index.parent)
    for number, line in enumerate(lines, 1):
        fields = line.strip().split(maxsplit=1)
        if not fields or len(entries) == limit:
            continue
        if len(fields) != 2 or fields[0].lower() not in _LABELS:
            raise UsageError(
                Phrase(
                    "{index} line {number} is {line}; write `spam PATH` or `ham PATH`",
                    index=index,
                    number=number,
                    line=repr(line[:60]),
                )
            )
        path = os.path.join(folder, fields[1].strip('"').replace("\\", "/"))
        if not os.path.isfile(path):
            raise UsageError(
                Phrase(
                    "{index} line {number}: there is no file {path}; paths start at the "
                    "index's folder",
                    index=index,
                    number=number,
                    path=fields[1],
                )
            )
        entries.append(Entry(Source(fields[1], path), _LABELS[fields[0].lower()]))
    if not entries:
        raise UsageError(
            Phrase(
                "{index} lists no messages; write `spam PATH` or `ham PATH` on each line",
                index=index,
            )
        )
    return entries
