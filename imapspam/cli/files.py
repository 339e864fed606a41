"""Commands on files: `train`, `classify` and `tokens`."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from imapspam.cli.output import complain, print_json, progress_bar, say
from imapspam.cli.selection import PATH, Selection, json_option
from imapspam.errors import UsageError
from imapspam.files.filing import Filing, choose, describe_skipped
from imapspam.files.sources import Finder, Source, as_mail, read_message
from imapspam.language import Phrase
from imapspam.scoring.verdict import Label
from imapspam.store.database import open_database
from imapspam.text.limits import MAX_RAW_BYTES

STDIN = Path("-")


@click.command()
@click.option("--spam", type=PATH, multiple=True, help="Spam. May be repeated.")
@click.option("--ham", type=PATH, multiple=True, help="Good mail. May be repeated.")
@click.pass_obj
def train(selection: Selection, spam: Sequence[Path], ham: Sequence[Path]) -> None:
    """Learn from .eml, .txt, mbox or Maildir files."""
    from imapspam.files.training import train_on

    if not spam and not ham:
        raise UsageError(Phrase("there is nothing to learn; give --spam PATH, --ham PATH or both"))
    spam_sources, ham_sources = _sources((spam, "spam"), (ham, "ham"))
    with progress_bar(Phrase("Learning")) as progress:
        result = train_on(selection.database(), spam_sources, ham_sources, progress)
    for name in result.empty:
        complain(Phrase("skipped: {name} holds no text", name=name))
    if result.contradictory:
        complain(
            Phrase(
                "{count} messages were given as both kinds; train them again as one",
                count=result.contradictory,
            )
        )
    say(
        Phrase(
            "read {read} messages and learned {learned}; the model has {spam} spam and {good} good",
            read=result.read,
            learned=result.learned,
            spam=result.totals.spam,
            good=result.totals.ham,
        )
    )


@click.command()
@click.argument("paths", type=PATH, nargs=-1, required=True)
@json_option
@click.pass_obj
def classify(selection: Selection, paths: Sequence[Path], as_json: bool) -> None:
    """Score messages in files, or from - for standard input."""
    from imapspam.loading import Loaded, loading
    from imapspam.scoring.document import make_document
    from imapspam.store.lessons import Lessons
    from imapspam.text.tokens import tokenize

    settings, path = selection.config.filter_for(selection.optional_account()), selection.database()
    [sources] = _sources(([path for path in paths if path != STDIN], None))
    names = [source.name for source in sources]
    piped = []
    if STDIN in paths:
        names.append("-")
        piped.append([Loaded(make_document(tokenize(read_one(STDIN))), "")])
    scores = []
    with (
        loading(sources, read_message, settings.method) as batches,
        progress_bar(Phrase("Scoring")) as progress,
    ):
        with open_database(path, "read") as database:
            model = Lessons(database).model
        if not model.totals.spam or not model.totals.ham:
            complain(Phrase("the model needs both spam and good mail; see `imapspam train --help`"))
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
        return as_mail(sys.stdin.buffer.read(MAX_RAW_BYTES), "-")
    [[first, *others]] = _sources(([path], None))
    if others:
        complain(
            Phrase(
                "{path} holds {count} messages; this is the first", path=path, count=len(others) + 1
            )
        )
    return read_message(first)


def _sources(*groups: tuple[Sequence[Path], Label | None]) -> list[list[Source]]:
    """Returns the messages of each group of paths, and says in one line what was skipped."""
    finder = click.get_current_context().with_resource(closing(Finder(complain)))
    skipped = Counter[Filing]()
    chosen: list[list[Source]] = []
    for paths, label in groups:
        chosen.append([])
        for path in paths:
            sources, left = choose(finder.find(path), label)
            if not sources and not left:
                raise _no_messages(path)
            chosen[-1] += sources
            skipped += left
    if skipped:
        complain(describe_skipped(skipped))
    for (paths, _), sources in zip(groups, chosen, strict=True):
        if paths and not sources:
            raise _no_messages(paths[0])
    return chosen


def _no_messages(path: Path) -> UsageError:
    return UsageError(
        Phrase(
            "{path} holds no messages to take; name .eml, .txt, mbox or Maildir files", path=path
        )
    )
