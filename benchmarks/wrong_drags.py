"""What careless drags over IMAP do to the scores, and to the mail that arrives next."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common import as_delivered, entries
from tests.support.box import Box
from tests.support.dovecot import Dovecot
from tests.support.user import SEEN

GOOD_LESSONS, SPAM_LESSONS, LATER = 1000, 500, 1000


def called_spam(box, mail):
    found = box.cli("classify", "--json", *(entry.source.path for entry in mail)).json()
    return [item["verdict"] == "spam" for item in found]


def drag_newest(box, count, source, target):
    uids = [uid for uid, _, _ in box.user.rows(source)][-count:]
    box.user.client.move(uids, box.user.folders[target])
    box.once()


def measure(dovecot, folder, corpus):
    good, spam = ([entry for entry in corpus if entry.label == label] for label in ("ham", "spam"))
    later_good, later_spam = good[GOOD_LESSONS:][:LATER], spam[SPAM_LESSONS:][:LATER]
    with Box.on(dovecot, folder / "start") as start:
        start.user.deliver(*map(as_delivered, spam[:SPAM_LESSONS]), to="junk")
        start.user.deliver(*map(as_delivered, good[:GOOD_LESSONS]), flags=[SEEN])
        start.once()
        lost, caught = called_spam(start, later_good), called_spam(start, later_spam)
        yield f"before: lost {sum(lost)}, caught {sum(caught) / len(caught):.1%}"
        for count in (20, 300):
            with Box.on(dovecot, folder / str(count), like=start) as box:
                drag_newest(box, count, "inbox", "junk")
                now_lost, now_caught = called_spam(box, later_good), called_spam(box, later_spam)
                yield f"{count} dragged: lost {sum(now_lost)}, caught {sum(now_caught) / len(caught):.1%}"
                if count == 20:
                    box.user.deliver(*map(as_delivered, later_good))
                    yield f"  a pass then junks {box.once().out.count('moved to Junk')}, by every rule"
                    continue
                drag_newest(box, count, "junk", "inbox")
                pairs = zip(lost + caught, called_spam(box, later_good + later_spam), strict=True)
                yield f"  and back: {sum(a != b for a, b in pairs)} of {len(lost + caught)} verdicts differ"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--skip", type=int, default=0, help="start this far into each corpus")
    arguments = parser.parse_args()
    with Dovecot() as dovecot:
        for path in arguments.corpora:
            with tempfile.TemporaryDirectory() as folder:
                for line in measure(dovecot, Path(folder), entries(path)[arguments.skip :]):
                    print(f"{path.name}: {line}", flush=True)
