"""Commands on files: `train`, `classify`, `tokens` and `evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from imapspam.cli.output import complain, print_json, progress_bar, say
from imapspam.cli.selection import JsonFlag, selected
from imapspam.config import Filter
from imapspam.errors import UsageError
from imapspam.files.sources import Source, as_mail, find_messages, read_message
from imapspam.scoring.verdict import Label, Method
from imapspam.store.database import locked, open_database
from imapspam.store.records import Lesson
from imapspam.store.records import Source as Origin
from imapspam.text.headers import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from imapspam.evaluation.measures import Result

STDIN = Path("-")


def train(
    context: typer.Context,
    spam: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Spam. May be repeated.")
    ] = None,
    ham: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Good mail. May be repeated.")
    ] = None,
) -> None:
    """Learn from .eml, .txt, mbox or Maildir files."""
    from imapspam.files.documents import loading
    from imapspam.store.lessons import Lessons, interleaved

    if not spam and not ham:
        raise UsageError("there is nothing to learn; give --spam PATH, --ham PATH or both")
    path = selected(context).database()
    kinds: dict[Label, list[Path]] = {"spam": spam or [], "ham": ham or []}
    work = interleaved(
        *([(source, label) for source in _sources(paths)] for label, paths in kinds.items())
    )
    labels, given, changed = (label for _, label in work), dict[str, set[Label]](), 0
    with (
        loading([source for source, _ in work], identities=True) as batches,
        locked(path),
        open_database(path) as database,
        progress_bar("Learning") as progress,
    ):
        stored, done = Lessons(database), 0
        for batch in batches:
            lessons = [Lesson(loaded.identity, next(labels), Origin.USER) for loaded in batch]
            with database.transaction():
                stored.keep_documents(
                    {loaded.identity: loaded.document for loaded in reversed(batch)}
                )
                changed += len(stored.teach(lessons))
                stored.save()
            for lesson in lessons:
                given.setdefault(lesson.identity, set()).add(lesson.label)
            progress(done := done + len(batch), len(work))
        totals = stored.model.totals
    if both := sum(len(labels) > 1 for labels in given.values()):
        complain(f"{both} messages were given as both spam and good; train them again as one kind")
    say(
        f"read {len(work)} messages and learned {changed}; the model has {totals.spam} "
        f"spam and {totals.ham} good"
    )


def classify(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Files or folders, or - for standard input.")],
    as_json: JsonFlag = False,
) -> None:
    """Score messages in files."""
    from imapspam.files.documents import Loaded, loading
    from imapspam.scoring.document import make_document
    from imapspam.store.lessons import Lessons
    from imapspam.text.tokens import tokenize

    selection = selected(context)
    settings, path = selection.config.filter, selection.database()
    sources = _sources([path for path in paths if path != STDIN])
    names = [source.name for source in sources] + ["-"] * (STDIN in paths)
    piped = [[Loaded(make_document(tokenize(read_one(STDIN))), "")]] if STDIN in paths else []
    scores = []
    with loading(sources) as batches, progress_bar("Scoring") as progress:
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


def tokens(
    file: Annotated[Path, typer.Argument(help="A message, or - for standard input.")],
    as_json: JsonFlag = False,
) -> None:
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


def evaluate(
    context: typer.Context,
    index: Annotated[Path, typer.Argument(help="Lines of `spam PATH` or `ham PATH`.")],
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use the first N lines.")
    ] = None,
    train: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Learn N messages, and only score the rest."),
    ] = None,
    method: Annotated[
        Method | None, typer.Option(case_sensitive=False, help="The scoring method.")
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write every score here.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="HTML", help="Write a report page here.")
    ] = None,
) -> None:
    """Measure the filter on a labelled corpus."""
    from importlib.util import find_spec

    from imapspam.evaluation.corpus import read_index
    from imapspam.evaluation.measures import Result, summary
    from imapspam.evaluation.replay import replay
    from imapspam.files.documents import loading

    settings = selected(context).config.filter
    settings = settings if method in (None, settings.method) else Filter(method=method)
    if report and not find_spec("matplotlib"):
        raise UsageError("--report needs matplotlib; install imapspam with its extra `report`")
    for output in filter(None, (scores, report)):
        if output.is_dir() or not output.parent.is_dir():
            raise UsageError(f"cannot write {output}; name a file in a folder that exists")
    entries = read_index(index, limit)
    if train is not None and train >= len(entries):
        raise UsageError(
            f"--train {train} leaves none of the {len(entries)} messages to score; lower it"
        )
    results = []
    with (
        loading([entry.source for entry in entries]) as batches,
        progress_bar("Replaying") as progress,
    ):
        documents = ([loaded.document for loaded in batch] for batch in batches)
        for done, score in enumerate(
            replay(documents, [e.label for e in entries], settings, train)
        ):
            if score:
                results.append(Result(entries[done], score))
            if done % 100 == 0:
                progress(done, len(entries))
    say(*summary(results))
    if scores:
        _write_scores(scores, results)
    if report:
        from imapspam.evaluation.report import render

        report.write_text(
            render(f"imapspam ({settings.method}) on {index}", results), "utf-8", "replace"
        )


def read_one(path: Path) -> bytes:
    if path == STDIN:
        return as_mail(sys.stdin.buffer.read(MAX_MESSAGE_BYTES))
    first, *others = _sources([path])
    if others:
        complain(f"{path} holds {len(others) + 1} messages; this is the first")
    return read_message(first)


def _sources(paths: list[Path]) -> list[Source]:
    sources = []
    for path in paths:
        if not (found := find_messages(path, complain)):
            raise UsageError(f"{path} holds no messages; name .eml, .txt, mbox or Maildir files")
        sources += found
    return sources


def _write_scores(path: Path, results: list["Result"]) -> None:
    import csv

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "label", "score", "verdict"])
        for entry, score in results:
            # A spreadsheet would run a name that starts like a formula.
            name = "./" * entry.source.name.startswith(("=", "+", "-", "@")) + entry.source.name
            writer.writerow([name, entry.label, score.value, score.verdict])
