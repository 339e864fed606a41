"""A mailbox's life through real IMAP, beside a bogofilter that is told every true label."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common import Bogofilter, as_delivered, entries, errors
from tests.support.box import Box
from tests.support.dovecot import Dovecot
from tests.support.user import SEEN

EXISTING, ARRIVALS, AT_ONCE = 500, 3000, 100
STAMPED_SPAM = "X-Spam-Flag: YES\nX-Provider-Verdict: junk score=9\nX-Qm-Bulk: true\n"
STAMPED_CLEAN = "X-Spam-Flag: NO\nX-Provider-Verdict: clean score=0\n"


def live(box, corpus):
    box.configure({"settle_days": 0})
    user, existing = box.user, corpus[:EXISTING]
    spam = [entry for entry in existing if entry.label == "spam"]
    caught = set(spam) - set(spam[::10])
    user.deliver(*(as_delivered(e, STAMPED_SPAM) for e in existing if e in caught), to="junk")
    user.deliver(
        *(as_delivered(e, STAMPED_CLEAN) for e in existing if e not in caught), flags=[SEEN]
    )
    box.once()
    lost = missed = 0
    for hundred in hundreds(corpus):
        user.deliver(*(as_delivered(entry, STAMPED_CLEAN) for entry in hundred))
        box.once()
        labels = {entry.source.name: entry.label for entry in hundred}
        lost += drag(user, "junk", "inbox", labels, "ham")
        missed += drag(user, "inbox", "junk", labels, "spam")
        user.client.add_flags(user.client.search("UNSEEN"), [SEEN])
        box.once()
    return lost, missed


def drag(user, source, target, labels, label):
    uids = [uid for uid, key, _ in user.rows(source) if labels.get(key) == label]
    if uids:
        user.client.move(uids, user.folders[target])
    return len(uids)


def hundreds(corpus):
    return [
        corpus[start : start + AT_ONCE] for start in range(EXISTING, EXISTING + ARRIVALS, AT_ONCE)
    ]


def peer(folder, corpus):
    bogofilter, results = Bogofilter(folder), []
    bogofilter.learn(corpus[:EXISTING])
    for hundred in hundreds(corpus):
        results += bogofilter.classify(hundred)
        bogofilter.learn(hundred)
    return errors(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--skip", type=int, default=0, help="start this far into each corpus")
    arguments = parser.parse_args()
    with Dovecot() as dovecot:
        for path in arguments.corpora:
            corpus = entries(path)[arguments.skip :]
            with tempfile.TemporaryDirectory() as folder, Box.on(dovecot, Path(folder)) as box:
                ours, theirs = live(box, corpus), peer(folder, corpus)
            print(
                "{}: lost {}, missed {}; bogofilter lost {}, missed {}".format(
                    path.name, *ours, *theirs
                ),
                flush=True,
            )
