"""Errors beside bogofilter's, on corpora in TREC layout."""

import argparse
import random
import tempfile
from pathlib import Path

from benchmarks.common import Bogofilter, entries, errors, evaluate
from imapspam.evaluation.corpus import Entry
from imapspam.evaluation.measures import Result, measures
from imapspam.scoring.verdict import Score


def figures(results):
    found = measures([Result(Entry(None, label), Score(*score)) for label, *score in results])
    lost, missed = errors(results)
    return (
        f"1-ROCA {found['1-ROCA']:.4%}, accuracy {found['accuracy']:.2%}, lost {lost}, missed "
        f"{missed}"
    )


def score_then_learn(corpus):
    print("  imapspam  ", figures(evaluate(corpus[:10_000])), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        print("  bogofilter", figures(Bogofilter(folder).replay(corpus[:10_000])))


def lopsided(corpus):
    for good_lessons, spam_lessons in ((1000, 10), (50, 1000)):
        good, spam = (
            [entry for entry in corpus if entry.label == label] for label in ("ham", "spam")
        )
        lessons = {*good[:good_lessons], *spam[:spam_lessons]}
        training = [entry for entry in corpus if entry in lessons]
        later = good[good_lessons:][:1000] + spam[spam_lessons:][:500]
        lost, missed = errors(evaluate(training + later, "--train", len(training)))
        print(
            f"  {good_lessons} good and {spam_lessons} spam lessons: lost {lost} of 1000, "
            f"missed {missed} of 500"
        )


def methods(corpus):
    for method in ("weighted", "joint", "bayes", "graham") * (len(corpus) >= 60_000):
        results = evaluate(corpus[:60_000], "--train", 50_000, "--method", method)
        print(f"  {method} after 50,000 lessons:", figures(results), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (score_then_learn, lopsided, methods)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--skip", type=int, default=0, help="leave out this many first messages")
    parser.add_argument("--shuffle", type=int, metavar="SEED", help="put the mail in another order")
    arguments = parser.parse_args()
    for path in arguments.corpora:
        print(path.name)
        corpus = entries(path)[arguments.skip :]
        if arguments.shuffle is not None:
            random.Random(arguments.shuffle).shuffle(corpus)
        for name in [arguments.only] if arguments.only else parts:
            parts[name](corpus)
