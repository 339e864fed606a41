"""Commands on files: `train`, `classify` and `tokens`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from imapspam.cli.output import complain, print_json, progress_bar, say
from imapspam.cli.selection import PATH, Selection, json_option
from imapspam.errors import UsageError
from imapspam.files.sources import Source, as_mail, find_messages, read_message
from imapspam.store.database import open_database
from imapspam.text.headers import MAX_MESSAGE_BYTES

STDIN = Path("-")


@click.command()
@click.option("--spam", type=PATH, multiple=True, help="Spam. May be repeated.")
@click.option("--ham", type=PATH, multiple=True, help="Good mail. May be repeated.")
@click.pass_obj
def train(selection: Selection, spam: Sequence[Path], ham: Sequence[Path]) -> None:
    """Learn from .eml, .txt, mbox or Maildir files."""
    from imapspam.files.training import train_on

    if not spam and not ham:
        raise UsageError("there is nothing to learn; give --spam PATH, --ham PATH or both")
    with progress_bar("Learning") as progress:
        result = train_on(selection.database(), _sources(spam), _sources(ham), progress)
    for name in result.empty:
        complain(f"skipped: {name} holds no text")
    if result.contradictory:
        complain(
            f"{result.contradictory} messages were given as both kinds; train them again as one"
        )
    say(
        f"read {result.read} messages and learned {result.learned}; "
        f"the model has {result.totals.spam} spam and {result.totals.ham} good"
    )


@click.command()
@click.argument("paths", type=PATH, nargs=-1, required=True)
@json_option
@click.pass_obj
def classify(selection: Selection, paths: Sequence[Path], as_json: bool) -> None:
    """Score messages in files, or from - for standard input."""
    from imapspam.files.documents import Loaded, loading
    from imapspam.scoring.document import make_document
    from imapspam.store.lessons import Lessons
    from imapspam.text.tokens import tokenize

    settings, path = selection.config.filter, selection.database()
    sources = _sources([path for path in paths if path != STDIN])
    names = [source.name for source in sources] + ["-"] * (STDIN in paths)
    piped = [[Loaded(make_document(tokenize(read_one(STDIN))), "")]] if STDIN in paths else []
    scores = []
    with loading(sources, settings.method) as batches, progress_bar("Scoring") as progress:
        with open_database(path, "read") as database:
            model = Lessons(database).model
        if not model.totals.spam or not model.totals.ham:
            complain("the model needs both spam and good mail; see `imapspam train --help`")
        for some in (batches, piped):
            for batch in some:
                scores += model.scores(
                    [item.document for item in batch], settings.method, settings.threshold
                )
                progress(len(scores), len(names))
    results = zip(names, scores, strict=True)
    if as_json:
        print_json([{"path": name, "verdict": s.verdict, "score": s.value} for name, s in results])
    else:
        say(*(f"{score.verdict:6} {score.value:+8.3f} {name}" for name, score in results))


@click.command()
@click.argument("file", type=PATH)
@json_option
def tokens(file: Path, as_json: bool) -> None:
    """Show what the filter reads in a message."""
    from imapspam.text.tokens import tokenize

    found = tokenize(read_one(file))
    listed = [
        *sorted(found.headers),
        *sorted({*found.words, *found.occurrences}),
        *sorted(found.marks),
    ]
    if as_json:
        print_json(listed)
    else:
        say(*listed)


def read_one(path: Path) -> bytes:
    if path == STDIN:
        return as_mail(sys.stdin.buffer.read(MAX_MESSAGE_BYTES))
    first, *others = _sources([path])
    if others:
        complain(f"{path} holds {len(others) + 1} messages; this is the first")
    return read_message(first)


def _sources(paths: Sequence[Path]) -> list[Source]:
    sources = []
    for path in paths:
        if not (found := find_messages(path, complain)):
            raise UsageError(f"{path} holds no messages; name .eml, .txt, mbox or Maildir files")
        sources += found
    return sources
