"""What careless drags over IMAP do to the scores, and to the mail that arrives next."""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks.common import as_delivered, entries
from imapspam.store.database import open_database
from imapspam.store.ledger import Ledger
from imapspam.store.records import Reason, State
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


def of_ended_mailings(box):
    with open_database(box.database, "read") as database:
        junked = Ledger(database).in_state(State.JUNKED, since=0)
    return sum(r.reason == Reason.SENDER_DRAGGED and r.envelope.audience == "bulk" for r in junked)


def outcome(lost, caught):
    return f"lost {sum(lost)} of {len(lost)}, caught {sum(caught) / len(caught):.1%}"


def measure(dovecot, folder, corpus):
    good, spam = ([entry for entry in corpus if entry.label == label] for label in ("ham", "spam"))
    later = good[GOOD_LESSONS:][:LATER], spam[SPAM_LESSONS:][:LATER]

    def verdicts(box):
        return [called_spam(box, mail) for mail in later]

    with Box.on(dovecot, folder / "start") as start:
        start.user.deliver(*map(as_delivered, spam[:SPAM_LESSONS]), to="junk")
        start.user.deliver(*map(as_delivered, good[:GOOD_LESSONS]), flags=[SEEN])
        start.once()
        before = verdicts(start)
        yield f"before: {outcome(*before)}"
        for passes, manner in ((1, "at once"), (20, "one by one")):
            with Box.on(dovecot, folder / str(passes), like=start) as box:
                for _ in range(passes):
                    drag_newest(box, 20 // passes, "inbox", "junk")
                after = outcome(*verdicts(box))
                box.user.deliver(*map(as_delivered, later[0]))
                junked = box.once().out.count("moved to Junk")
                with_rules = (
                    f"lost {junked}, and {junked - of_ended_mailings(box)} without mailings"
                )
                yield f"20 dragged {manner}: {after}; with the rules about senders, {with_rules}"
        with Box.on(dovecot, folder / "many", like=start) as box:
            drag_newest(box, 300, "inbox", "junk")
            yield f"300 dragged: {outcome(*verdicts(box))}"
            drag_newest(box, 300, "junk", "inbox")
            pairs = zip(chain(*before), chain(*verdicts(box)), strict=True)
            yield f"and back: {sum(old != new for old, new in pairs)} verdicts differ"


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
