"""Printing. Everything passes through `plain`, so text from mail cannot steer a terminal."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from imapspam.language import translated
from imapspam.store.records import Record
from imapspam.sync.report import Progress, no_progress

SHORT_ID = 8
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], translated(text))


def say(*lines: str) -> None:
    sys.stdout.write("".join(f"{plain(line)}\n" for line in lines))
    sys.stdout.flush()


def complain(message: str) -> None:
    print(f"imapspam: {plain(message)}", file=sys.stderr, flush=True)


def paragraph(text: str, indent: str = "") -> None:
    """Wrapped at spaces to the terminal's width. Addresses stay whole, to be copied."""
    import shutil
    import textwrap

    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else 10_000
    for line in translated(text).split("\n"):
        wide = sum(ord(character) > 0x2E7F for character in line)
        wrapped = textwrap.wrap(
            plain(line),
            max(width - 1 - min(wide, 20), 30),
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        say(*wrapped or [""])


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def attended() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def when(timestamp: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp)) if timestamp else "never"


def describe(record: Record) -> str:
    return f"{record.identity[:SHORT_ID]} {record.sender or '(no sender)'}: {record.subject}"


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:+.2f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], marked: int = 0) -> None:
    """The last two columns share the width that is left. The first `marked` rows stand out."""
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(map(plain, row)) + "\n" for row in (headings, *rows))
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, expand=True, pad_edge=False, padding=(0, 1, 0, 0))
    ratios = [*[None] * (len(headings) - 2), 2, 3]
    for heading, ratio in zip(headings, ratios, strict=True):
        grid.add_column(heading, no_wrap=True, ratio=ratio)
    for number, row in enumerate(rows):
        grid.add_row(
            *(Text(plain(cell)) for cell in row), style="yellow" if number < marked else None
        )
    Console().print(grid)


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Appears on a terminal only, once there is progress to show."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        *progress.Progress.get_default_columns(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(description)

    def advance(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
