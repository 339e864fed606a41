"""What each part of the model earns: the same mail is scored with one part taken out at a time."""

import argparse
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import FIRST_DAY, ORDERS, labelled, measured
from benchmarks.common import entries, errors, mislabelled, shuffled
from imapspam.config import Filter
from imapspam.evaluation.replay import Learner
from imapspam.files.sources import read_message
from imapspam.loading import loading
from imapspam.scoring import fitting, verdict, weighted
from imapspam.scoring.document import Document, Group
from imapspam.text import provenance


class Lesson(NamedTuple):
    document: Document
    label: str


def without_group(group):
    shares = np.where(np.arange(len(Group)) == group, 0, weighted.SHARES)
    return patch.object(weighted, "SHARES", shares / shares.sum())


PARTS = {
    "nothing": patch.object(fitting, "PASSES", fitting.PASSES),
    "credit": patch.object(provenance.Provenance, "established", False),
    "weights": patch.multiple(weighted, MAX_STEP=0, MAX_ESTABLISHED_STEP=0),
    "narrower margin for few spam": patch.object(verdict, "SPAM_FOR_MARGIN", 1e-9),
    "fitting without relatives": patch.object(fitting, "RELATIVES", 1),
    "allowance for chance": patch.object(fitting, "CHANCE_SPAM", 0),
    "smaller step if established": patch.object(
        weighted, "MAX_ESTABLISHED_STEP", weighted.MAX_STEP
    ),
    "contested lessons": patch.object(
        fitting, "_contest", lambda spam, *_: np.zeros(len(spam.documents), bool)
    ),
    "growing strictness": patch.object(fitting, "MOST_STRICTNESS", 0),
    "doubt of known senders": patch.object(fitting, "SWAMPING_SPAM", 0),
    "screening": patch.object(fitting, "suspects", lambda *_: set()),
    "threshold: the constant": patch.object(verdict, "LEAST_THRESHOLD", 0),
    "threshold: median spam": patch.object(verdict, "SHARE_OF_MEDIAN_SPAM", 0),
    "threshold: its limit": patch.object(verdict, "wanted_margin", lambda _: np.inf),
    "threshold: inexperience": patch.object(verdict, "INEXPERIENCE", 0),
    "threshold: swamping": patch.object(verdict, "SWAMPING", 0),
    **{group.name.lower(): without_group(group) for group in Group},
}


def read(path):
    corpus = entries(path, 10_000)
    with loading([entry.source for entry in corpus], read_message, "weighted") as batches:
        documents = [loaded.document for batch in batches for loaded in batch]
    return list(map(Lesson, documents, (entry.label for entry in corpus)))


def screened(lessons):
    """What a first run learns of these."""
    spam, good = labelled(lessons, "spam"), labelled(lessons, "ham")
    found = fitting.suspects([s.document for s in spam], [g.document for g in good])
    return spam + [lesson for index, lesson in enumerate(good) if index not in found]


def trials(today, older):
    """Each trial is some pairs of lessons and later mail."""
    orders = [shuffled(today, seed) for seed in ORDERS]
    yield [(o[:FIRST_DAY], o[FIRST_DAY:]) for o in orders]
    yield [(screened(mislabelled(o[:FIRST_DAY])), o[FIRST_DAY:]) for o in orders]
    kinds = [(labelled(corpus, "ham"), labelled(corpus, "spam")) for corpus in older]
    for good_lessons, spam_lessons, dragged in ((1000, 10, 0), (50, 1000, 0), (1000, 500, 300)):
        kept = good_lessons - dragged
        yield [
            (
                good[:kept]
                + [lesson._replace(label="spam") for lesson in good[kept:good_lessons]]
                + spam[:spam_lessons],
                good[good_lessons:][:1000] + spam[spam_lessons:][:1000],
            )
            for good, spam in kinds
        ]


def outcome(trial):
    runs = []
    for lessons, later in trial:
        learner = Learner(Filter())
        learner.learn(lessons)
        scores = learner.scores([lesson.document for lesson in later])
        runs.append([(lesson.label, *score) for lesson, score in zip(later, scores, strict=True)])
    caught = mean(measured(run)["recall"] for run in runs)
    return f"{caught:.0%}, {mean(errors(run)[0] for run in runs):.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("today", type=Path, help="a small corpus of today's mail")
    parser.add_argument("older", nargs="+", type=Path, help="large corpora")
    arguments = parser.parse_args()
    today, older = read(arguments.today), list(map(read, arguments.older))
    print("| Taken out | First day | Five missed | 10 spam | 50 good | 300 wrong drags |")
    for name, change in PARTS.items():
        with change:
            print(f"| {name} | {' | '.join(map(outcome, trials(today, older)))} |", flush=True)
