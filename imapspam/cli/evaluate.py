"""`evaluate`: measure the filter on a labelled corpus."""

import csv
import sys
from pathlib import Path
from typing import get_args

import click

from imapspam.cli.output import progress_bar, say
from imapspam.cli.selection import PATH, Selection
from imapspam.config import Filter
from imapspam.errors import UsageError
from imapspam.evaluation.corpus import read_index
from imapspam.evaluation.measures import Result, summary
from imapspam.evaluation.replay import replay
from imapspam.files.sources import read_message
from imapspam.language import Phrase, translated
from imapspam.loading import loading
from imapspam.scoring.verdict import Method


@click.command()
@click.argument("index", type=PATH)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Use the first N lines.")
@click.option("--train", type=click.IntRange(0), metavar="N", help="Learn N; only score the rest.")
@click.option("--method", type=click.Choice(get_args(Method), case_sensitive=False))
@click.option("--scores", type=PATH, metavar="CSV", help="Write every score here.")
@click.option("--report", type=PATH, metavar="HTML", help="Write a report page here.")
@click.pass_obj
def evaluate(
    selection: Selection,
    index: Path,
    limit: int | None,
    train: int | None,
    method: Method | None,
    scores: Path | None,
    report: Path | None,
) -> None:
    """Measure the filter on a labelled corpus."""
    settings = selection.config.filter_for(selection.account() if selection.account_name else None)
    settings = settings if method in (None, settings.method) else Filter(method=method)
    for output in filter(None, (scores, report)):
        if output.is_dir() or not output.parent.is_dir():
            raise UsageError(
                Phrase("cannot write {path}; name a file in a folder that exists", path=output)
            )
    entries = read_index(index, limit)
    if train is not None and train >= len(entries):
        raise UsageError(
            Phrase(
                "--train {train} leaves none of the {count} messages to score; lower it",
                train=train,
                count=len(entries),
            )
        )
    results = []
    with (
        loading([entry.source for entry in entries], read_message, settings.method) as batches,
        progress_bar(Phrase("Replaying")) as progress,
    ):
        documents = ([loaded.document for loaded in batch] for batch in batches)
        for done, score in enumerate(
            replay(documents, [e.label for e in entries], settings, train)
        ):
            if score:
                results.append(Result(entries[done], score))
            if done % 100 == 0:
                progress(done, len(entries))
    say(*summary(results, translated if sys.stdout.isatty() else str))  # scripts read English
    if scores:
        _write_scores(scores, results)
    if report:
        from imapspam.evaluation.report import render

        report.write_text(
            render(
                Phrase("imapspam ({method}) on {index}", method=settings.method, index=index),
                results,
            ),
            "utf-8",
            "replace",
        )


def _write_scores(path: Path, results: list[Result]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "label", "score", "verdict"])
        for entry, score in results:
            # A spreadsheet would run a name that starts like a formula.
            name = entry.source.name
            if name.startswith(("=", "+", "-", "@")):
                name = f"./{name}"
            writer.writerow([name, entry.label, score.value, score.verdict])
