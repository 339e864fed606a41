"""Corpora, and the programs under measurement."""

import csv
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from imapspam.evaluation.corpus import read_index
from tests.support.box import PROGRAM
from tests.support.mail import Mail


def entries(corpus, limit=None):
    """`corpus` is a folder that holds full/index."""
    return read_index(Path(corpus, "full/index").absolute(), limit)


def shuffled(corpus, seed):
    order = list(corpus)
    random.Random(seed).shuffle(order)
    return order


def mislabelled(lessons):
    """The same lessons, with the first five spam labelled good."""
    wrong = [index for index, lesson in enumerate(lessons) if lesson.label == "spam"][:5]
    return [
        lesson._replace(label="ham") if index in wrong else lesson
        for index, lesson in enumerate(lessons)
    ]


def write_index(folder, chosen):
    index = Path(folder, "index")
    index.write_text("".join(f"{entry.label} {entry.source.path}\n" for entry in chosen))
    return index


def as_delivered(entry, stamp=""):
    """The message with CRLF line ends, no mbox line, and a key to find it by."""
    raw = Path(entry.source.path).read_bytes().replace(b"\0", b" ").replace(b"\r\n", b"\n")
    raw = raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw
    head = f"X-Key: {entry.source.name}\n{stamp}".encode()
    return Mail(entry.source.name, (head + raw).replace(b"\n", b"\r\n"))


def stopwatch(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timed(command, **options):
    return stopwatch(
        lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    )


def evaluate(chosen, *options):
    """The label, score and verdict of each message that `imapspam evaluate` scores."""
    with tempfile.TemporaryDirectory() as folder:
        config, scores = Path(folder, "config.toml"), Path(folder, "scores.csv")
        config.touch()
        index = write_index(folder, chosen)
        timed(
            [
                *PROGRAM,
                "--config",
                config,
                "evaluate",
                index,
                "--scores",
                scores,
                *map(str, options),
            ]
        )
        with scores.open() as file:
            return [
                (row["label"], float(row["score"]), row["verdict"]) for row in csv.DictReader(file)
            ]


def train_and_classify(lessons, later):
    """The label, score and verdict that `classify` gives each later message, after `train`."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.toml")
        config.write_text('state_dir = "."')
        program = [*PROGRAM, "--config", config]
        options = [part for entry in lessons for part in (f"--{entry.label}", entry.source.path)]
        timed([*program, "train", *options])
        paths = [entry.source.path for entry in later]
        output = subprocess.check_output([*program, "classify", "--json", *paths])
    return [
        (entry.label, found["score"], found["verdict"])
        for entry, found in zip(later, json.loads(output), strict=True)
    ]


class Bogofilter:
    """With its default settings and a word list of its own."""

    def __init__(self, folder):
        self.command = ["bogofilter", "--no-config-file", "-d", os.fspath(folder)]

    def learn(self, chosen):
        for label, flag in (("spam", "-s"), ("ham", "-n")):
            if some := [entry for entry in chosen if entry.label == label]:
                subprocess.run(
                    [*self.command, flag, "-b"], input=_paths(some), text=True, check=True
                )

    def classify(self, chosen):
        """The label, score and verdict of each. Before any lesson, everything is unsure."""
        done = subprocess.run(
            [*self.command, "-TT", "-b"], input=_paths(chosen), text=True, capture_output=True
        )
        found = dict(
            line.rsplit(maxsplit=1) for line in reversed(done.stdout.splitlines()) if " " in line
        )
        scores = [float(found.get(entry.source.path, 0.52)) for entry in chosen]
        return [
            (e.label, s, "spam" if s >= 0.99 else "unsure")
            for e, s in zip(chosen, scores, strict=True)
        ]

    def replay(self, chosen):
        results = []
        for entry in chosen:
            results += self.classify([entry])
            self.learn([entry])
        return results


def errors(results):
    """Good mail lost, and spam missed."""
    lost = sum(label == "ham" and verdict == "spam" for label, _, verdict in results)
    return lost, sum(label == "spam" and verdict != "spam" for label, _, verdict in results)


def _paths(chosen):
    return "".join(f"{entry.source.path}\n" for entry in chosen)
