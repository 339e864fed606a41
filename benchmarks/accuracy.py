"""Errors beside bogofilter's, on corpora in TREC layout."""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.common import (
    Bogofilter,
    as_delivered,
    entries,
    errors,
    evaluate,
    mislabelled,
    shuffled,
    train_and_classify,
)
from imapspam.evaluation.corpus import Entry
from imapspam.evaluation.measures import Result, measures
from imapspam.scoring.verdict import Score
from tests.support.box import Box
from tests.support.dovecot import Dovecot
from tests.support.user import SEEN

GOOD_LESSONS, LATER = 1000, 1000
FIRST_DAY, ORDERS = 200, range(1, 6)
STARTS = (0, 300, 600, 900)  # good messages passed over before the lessons begin


def measured(results):
    return measures([Result(Entry(None, label), Score(*score)) for label, *score in results])


def figures(results):
    found = measured(results)
    lost, missed = errors(results)
    return (
        f"1-ROCA {found['1-ROCA']:.4%}, accuracy {found['accuracy']:.2%}, lost {lost}, missed "
        f"{missed}"
    )


def score_then_learn(corpus):
    print("  imapspam  ", figures(evaluate(corpus[:10_000])), flush=True)


def bogofilter(corpus):
    with tempfile.TemporaryDirectory() as folder:
        print("  bogofilter", figures(Bogofilter(folder).replay(corpus[:10_000])))


def few_spam(corpus):
    """`train` on 1,000 good messages and a few spam of the same period, then `classify`."""
    good = [position for position, entry in enumerate(corpus) if entry.label == "ham"]
    for spam_lessons in (10, 30, 100):
        results = []
        for start in STARTS:
            first, last = good[start], good[start + GOOD_LESSONS - 1]
            period, rest = corpus[first : last + 1], corpus[last + 1 :]
            drawn = random.Random(start).sample(labelled(period, "spam"), spam_lessons)
            later = labelled(rest, "ham")[:LATER] + labelled(rest, "spam")[:LATER]
            results += train_and_classify(labelled(period, "ham") + drawn, later)
        print(f"  {spam_lessons} spam lessons: {outcome(results)}", flush=True)


def few_good(corpus):
    good, spam = labelled(corpus, "ham"), labelled(corpus, "spam")
    results = train_and_classify(good[:50] + spam[:1000], good[50:][:LATER] + spam[1000:][:LATER])
    print(f"  50 good and 1,000 spam lessons: {outcome(results)}")


def small_mailbox(corpus):
    """Means over five orders of a corpus that is about as large as one person's mailbox."""
    orders = [shuffled(corpus, seed) for seed in ORDERS]
    rows = {
        "score then learn, after the first 100": [evaluate(order)[100:] for order in orders],
        "200 learned": [train_and_classify(o[:FIRST_DAY], o[FIRST_DAY:]) for o in orders],
        "200 learned, five spam as good": [
            train_and_classify(mislabelled(o[:FIRST_DAY]), o[FIRST_DAY:]) for o in orders
        ],
    }
    for name, runs in rows.items():
        caught, ranking = (mean(measured(run)[key] for run in runs) for key in ("recall", "1-ROCA"))
        lost = mean(errors(run)[0] for run in runs)
        spam, good = (
            mean(mean(verdict == "ham" for own, _, verdict in run if own == label) for run in runs)
            for label in ("spam", "ham")
        )
        print(
            f"  {name}: caught {caught:.1%}, lost {lost:.1f}, 1-ROCA {ranking:.3%}; "
            f"called ham: {spam:.1%} of spam, {good:.1%} of good mail",
            flush=True,
        )


def first_run(corpus):
    """Over IMAP, with a folder for unsure mail: a first run on 200, and one pass over the rest."""
    with Dovecot() as dovecot:
        for seed in ORDERS:
            order = shuffled(corpus, seed)
            old, new = order[:FIRST_DAY], order[FIRST_DAY:]
            with tempfile.TemporaryDirectory() as folder, Box.on(dovecot, Path(folder)) as box:
                box.configure(unsure_folder="Unsure")
                box.user.deliver(*map(as_delivered, labelled(old, "spam")), to="junk")
                box.user.deliver(*map(as_delivered, labelled(old, "ham")), flags=[SEEN])
                box.once()
                box.user.deliver(*map(as_delivered, new))
                box.once()
                junk, inbox = ({key for _, key, _ in box.user.rows(f)} for f in ("junk", "inbox"))
            results = [(e.label, 0, "spam" if e.source.name in junk else "ham") for e in new]
            spam, good = (
                mean(entry.source.name in inbox for entry in labelled(new, label))
                for label in ("spam", "ham")
            )
            kept = f"the inbox keeps {spam:.1%} of spam and {good:.1%} of good mail"
            print(f"  over IMAP: {outcome(results)}; {kept}", flush=True)


def labelled(corpus, label):
    return [entry for entry in corpus if entry.label == label]


def outcome(results):
    lost, missed = errors(results)
    spam = sum(label == "spam" for label, _, _ in results)
    return f"caught {1 - missed / spam:.1%}, lost {lost} of {len(results) - spam}"


def methods(corpus):
    for method in ("weighted", "joint", "bayes", "graham") * (len(corpus) >= 60_000):
        results = evaluate(corpus[:60_000], "--train", 50_000, "--method", method)
        print(f"  {method} after 50,000 lessons:", figures(results), flush=True)


if __name__ == "__main__":
    usual = score_then_learn, bogofilter, few_spam, few_good, methods
    parts = {part.__name__: part for part in (*usual, small_mailbox, first_run)}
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
            corpus = shuffled(corpus[:10_000], arguments.shuffle)
        for part in [parts[arguments.only]] if arguments.only else usual:
            part(corpus)
