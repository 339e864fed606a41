"""Errors beside bogofilter's, on corpora in TREC layout."""

import argparse
import random
import tempfile
from pathlib import Path

from benchmarks.common import Bogofilter, entries, errors, evaluate, train_and_classify
from imapspam.evaluation.corpus import Entry
from imapspam.evaluation.measures import Result, measures
from imapspam.files.sources import Source
from imapspam.scoring.verdict import Score
from tests.support import today

GOOD_LESSONS, LATER = 1000, 1000
STARTS = (0, 300, 600, 900)  # good messages passed over before the lessons begin


def figures(results):
    found = measures([Result(Entry(None, label), Score(*score)) for label, *score in results])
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


def made_up_mail():
    """Five small mailboxes of today's kinds. Each message is scored, then learned."""
    results = []
    for seed in range(5):
        kinds = {"ham": today.good_mail(250, 250 * seed), "spam": today.spam_mail(250, 250 * seed)}
        with tempfile.TemporaryDirectory() as folder:
            corpus = []
            for label, messages in kinds.items():
                for mail in messages:
                    path = Path(folder, f"{label}-{mail.key}")
                    path.write_bytes(mail.raw)
                    corpus.append(Entry(Source(mail.key, str(path)), label))
            random.Random(seed).shuffle(corpus)
            results += evaluate(corpus)[100:]
    print(f"made-up mail of today, after the first 100: {outcome(results)}")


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
    parts = {
        part.__name__: part for part in (score_then_learn, bogofilter, few_spam, few_good, methods)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", type=Path, help="with none, mail is made up")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--skip", type=int, default=0, help="leave out this many first messages")
    parser.add_argument("--shuffle", type=int, metavar="SEED", help="put the mail in another order")
    arguments = parser.parse_args()
    if not arguments.corpora:
        made_up_mail()
    for path in arguments.corpora:
        print(path.name)
        corpus = entries(path)[arguments.skip :]
        if arguments.shuffle is not None:
            random.Random(arguments.shuffle).shuffle(corpus)
        for name in [arguments.only] if arguments.only else parts:
            parts[name](corpus)
