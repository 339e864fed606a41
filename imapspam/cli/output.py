"""Printing and asking. All passes through `plain`, so text from mail cannot steer a terminal."""

import json
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from imapspam.display import plain as plain
from imapspam.display import score_text as score_text
from imapspam.display import when as when
from imapspam.display import wrapped
from imapspam.language import Phrase, translated
from imapspam.store.records import Record, Scope
from imapspam.sync.report import Progress, no_progress

SHORT_ID = 8
WIDEST_LINE, NARROWEST_LINE = 100, 30
YES, NO = ("y", "yes", "是", "是的", "好"), ("n", "no", "否", "不", "不是")


def say(*lines: str) -> None:
    sys.stdout.write("".join(f"{plain(line)}\n" for line in lines))
    sys.stdout.flush()


def complain(message: str) -> None:
    print(f"imapspam: {plain(message)}", file=sys.stderr, flush=True)


def paragraph(text: str, indent: str = "") -> None:
    """Prints a text wrapped to the terminal's width, with its addresses left whole."""
    lines = translated(text).split("\n")
    if not sys.stdout.isatty():
        say(*lines)
        return
    columns = max(min(shutil.get_terminal_size().columns, WIDEST_LINE) - 1, NARROWEST_LINE)
    for line in lines:
        say(*wrapped(plain(line), columns, indent))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def attended() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def ask(question: str, default: str | None = None, show_default: bool = True) -> str:
    """Returns the answer with plain digits and letters, where an input method typed wide ones."""
    answer = click.prompt(plain(question), default=default, type=str, show_default=show_default)
    return unicodedata.normalize("NFKC", answer).strip()


def confirm(question: str, default: bool = False) -> bool:
    choices = "[Y/n]" if default else "[y/N]"
    while answer := ask(f"{translated(question)} {choices}", "", show_default=False).lower():
        if answer in YES + NO:
            return answer in YES
        complain(Phrase("answer y or n"))
    return default


def describe(record: Record) -> str:
    sender = record.sender or translated(Phrase("(no sender)"))
    return f"{record.identity[:SHORT_ID]} {sender}: {record.subject}"


def covered_by(correction: Record, scope: Scope) -> Phrase:
    """Names the mail that a drag has ended, or that a rescue protects."""
    mail = correction.envelope
    if scope == "list" and mail.list_id:
        return Phrase("the list {list}", list=mail.list_id)
    if scope == "list":
        return Phrase("all mailings from {writer}", writer=mail.sender)
    writer = f"{mail.sender_name} <{mail.sender}>" if mail.sender_name else mail.sender
    if mail.reply_to:
        writer = Phrase("{writer} (replies to {address})", writer=writer, address=mail.reply_to)
    if scope == "writer":
        return Phrase("mail from {writer}", writer=writer)
    if mail.list_id:
        return Phrase("the mailing {list} from {writer}", list=mail.list_id, writer=writer)
    return Phrase("mailings from {writer}", writer=writer)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], marked: int = 0) -> None:
    """Prints a table whose last two columns share the spare width.

    The first `marked` rows stand out. In a pipe, which a script may read, the columns are
    separated by tabs and the words stay English.
    """
    if not sys.stdout.isatty():
        for row in (headings, *rows):
            print(*(plain(str(cell)) for cell in row), sep="\t")  # `str` gives a phrase's English
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, expand=True, pad_edge=False, padding=(0, 1, 0, 0))
    ratios = [*[None] * (len(headings) - 2), 2, 3]
    for heading, ratio in zip(headings, ratios, strict=True):
        grid.add_column(plain(heading), no_wrap=True, ratio=ratio)
    for number, row in enumerate(rows):
        grid.add_row(
            *(Text(plain(cell)) for cell in row), style="yellow" if number < marked else None
        )
    Console().print(grid)


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Yields a function that advances a bar. The bar appears on a terminal, at the first call."""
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
    task = bar.add_task(plain(description))

    def advance(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
