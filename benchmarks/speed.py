"""Whole commands, start-up included, beside the peers on the same mail in the same run."""

import argparse
import itertools
import os
import sys
import tempfile
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.common import Bogofilter, as_delivered, entries, evaluate, stopwatch, timed
from benchmarks.peers import Imapfilter, far_away, isbg
from tests.support.box import PROGRAM, Box, peak_megabytes
from tests.support.dovecot import Dovecot
from tests.support.mail import good
from tests.support.user import SEEN

REPEATS = 5
ROUND_TRIP_SECONDS = 0.05
WITHOUT_FAST = "import sys; sys.modules['rjieba'] = None; import imapspam.cli as c; c.main()"


def alternately(*measurements, repeats=REPEATS):
    """The median of each, taken in turns so that a noisy machine treats them alike."""
    rounds = [[measure() for measure in measurements] for _ in range(repeats)]
    return [median(column) for column in zip(*rounds, strict=True)]


def keep_bytecode_in(folder):
    """An installed program is not compiled at each start, so no measured one may be."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder)


def compared(ours, others):
    """`others` has the seconds of each other program by its name."""
    rates = (
        f"{name} {theirs:.2f} s, {theirs / ours:.2f} times its rate" for name, theirs in others
    )
    return "; ".join([f"{ours:.2f} s", *rates])


class Bench:
    def __init__(self, stack, corpora, storage, checkouts):
        self.stack = stack
        self.today, self.english, self.chinese = (
            entries(corpora / name) for name in ("stitched", "trec06p", "trec06c")
        )
        self.checkouts = {
            Path(folder).name: ["env", f"PYTHONPATH={folder}", python, "-P", "-m", "imapspam"]
            for folder, python in checkouts
        }
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.dovecot = stack.enter_context(Dovecot(storage, in_memory=False))
        self.numbers = itertools.count()
        keep_bytecode_in(self.folder())

    def folder(self):
        (path := self.root / str(next(self.numbers))).mkdir()
        return path

    def box(self, profile="dovecot", like=None):
        box = self.stack.enter_context(Box.on(self.dovecot, self.folder(), profile, like))
        if profile == "dovecot":
            box.configure(port=self.dovecot.port)  # no relay in the way
        return box

    def filled(self, mail, profile="dovecot"):
        box = self.box(profile)
        box.user.deliver(*(as_delivered(e) for e in mail if e.label == "spam"), to="junk")
        box.user.deliver(*(as_delivered(e) for e in mail if e.label == "ham"), flags=[SEEN])
        return box

    def with_new(self, lessons, new, program=PROGRAM, profile="dovecot"):
        """A mailbox that the program has learned, and in which new mail has come since."""
        box = self.filled(lessons, profile)
        timed([*program, "--config", box.config, "run", "--once"])
        box.user.deliver(*map(as_delivered, new))
        box.user.client.select_folder("INBOX")  # so that the server's rescan is not counted
        return box

    def on_a_copy(self, template, run, delay=0):
        """Times `run(box)` on a copy of a mailbox. It must move some spam."""
        box = self.box(like=template)
        junk = len(box.user.rows("junk"))
        with (
            far_away(self.dovecot.port, delay) if delay else nullcontext(self.dovecot.port) as port
        ):
            box.configure(port=port)
            seconds = run(box)
        assert len(box.user.rows("junk")) > junk, "nothing was moved"
        return seconds

    def one_pass(self, template, program=PROGRAM, delay=0):
        def run(box):
            return timed([*program, "--config", box.config, "run", "--once"])

        return self.on_a_copy(template, run, delay)

    def files(self, mail, program=PROGRAM):
        """A command with a config of its own, and a folder that holds the mail by label."""
        folder = self.folder()
        (folder / "config").write_text('state_dir = "state"')
        for label in ("spam", "ham"):
            (folder / label).mkdir()
        for number, entry in enumerate(mail):
            os.symlink(entry.source.path, folder / entry.label / str(number))
        return [*program, "--config", folder / "config"], folder

    def imapfilter(self):
        # On a local server the peer's time depends much on the mail, so each third takes a turn.
        for start in (0, 300, 600):
            lessons = self.today[:start] + self.today[start + 300 : 900]
            later = self.today[start : start + 300]
            peer = Imapfilter(self.folder(), lessons)
            many = self.with_new(lessons, later)
            yield f"300 new from {start} on, local: {self._beside(peer, many)}"
        slowly = self._beside(peer, many, ROUND_TRIP_SECONDS, peer_repeats=1)  # half a minute
        yield f"300 new, 50 ms away: {slowly}"
        verdicts = [verdict for *_, verdict in peer.bogofilter.classify(later)]
        caught = later[verdicts.index("spam")]
        few = self.with_new(lessons, [caught, *[e for e in later if e.label == "ham"][:2]])
        yield f"three new, 50 ms away: {self._beside(peer, few, ROUND_TRIP_SECONDS)}"

    def _beside(self, peer, template, delay=0, peer_repeats=REPEATS):
        def run_peer(box):
            return peer.run(box.account["port"], box.username)

        ours, theirs = [], []
        for turn in range(REPEATS):
            ours.append(self.one_pass(template, delay=delay))
            if turn < peer_repeats:
                theirs.append(self.on_a_copy(template, run_peer, delay))
        return compared(median(ours), [("imapfilter", median(theirs))])

    def pass_of_500(self):
        for kind, lessons, new in (
            ("of today", self.today[:400], self.today[400:900]),
            ("old English", self.english[:1000], self.english[1000:1500]),
            ("old Chinese", self.chinese[:1000], self.chinese[1000:1500]),
        ):
            programs = dict(self.checkouts)
            if kind == "old Chinese":
                programs["without `fast`"] = [sys.executable, "-c", WITHOUT_FAST]
            passes = [
                partial(self.one_pass, self.with_new(lessons, new, program), program)
                for program in (PROGRAM, *programs.values())
            ]
            ours, *theirs = alternately(*passes, repeats=3)
            yield f"500 new {kind}: {compared(ours, zip(programs, theirs, strict=True))}"

    def isbg(self):
        template = self.with_new(self.english[:1000], self.english[1000:1500])
        ours = median(self.one_pass(template) for _ in range(REPEATS))
        only_new = self.with_new([], self.english[1000:1500])  # isbg would scan old mail too
        with isbg(self.folder()) as run_isbg:

            def run_peer(box, *options):
                return run_isbg(self.dovecot.port, box.username, *options)

            usual = self.on_a_copy(only_new, run_peer)
            lean = self.on_a_copy(only_new, lambda box: run_peer(box, "--noreport"))
        peers = [("isbg", usual), ("isbg --noreport", lean)]
        yield f"500 new old English: {compared(ours, peers)}"

    def train_and_classify(self):
        names = [*self.checkouts, "bogofilter"]
        for kind, mail in (("of today", self.today), ("old English", self.english[:5000])):
            rounds = [
                [
                    *(
                        self._on_files(mail, program)
                        for program in (PROGRAM, *self.checkouts.values())
                    ),
                    self._bogofilter_on_files(mail),
                ]
                for _ in range(3)
            ]
            for command in ("train", "classify"):
                ours, *theirs = (
                    median(seconds[command] for seconds in column)
                    for column in zip(*rounds, strict=True)
                )
                rates = compared(ours, zip(names, theirs, strict=True))
                yield f"{command} {len(mail)} {kind}: {rates}"

    def _on_files(self, mail, program):
        command, folder = self.files(mail, program)
        spam, ham = folder / "spam", folder / "ham"
        return {
            "train": timed([*command, "train", "--spam", spam, "--ham", ham]),
            "classify": timed([*command, "classify", spam, ham]),
        }

    def _bogofilter_on_files(self, mail):
        peer = Bogofilter(self.folder())
        return {
            "train": stopwatch(lambda: peer.learn(mail)),
            "classify": stopwatch(lambda: peer.classify(mail)),
        }

    def large_mailbox(self):
        spam, ham = ([e for e in self.english if e.label == label] for label in ("spam", "ham"))
        small, large = self.filled(spam[:100] + ham[:100]), self.filled(spam[:2000])
        for number in range(25):
            large.user.create(f"Folder {number}")
            large.user.deliver(
                *map(good, range(number * 100, number * 100 + 100)), to=f"Folder {number}"
            )
        large.user.deliver(*map(good, range(10_000, 108_000)), flags=[SEEN])
        large.user.deliver(*map(as_delivered, ham[:2000]), flags=[SEEN])
        small.once()
        peak = []
        seconds = stopwatch(lambda: peak.append(peak_megabytes(large.command("run", "--once"))))
        yield f"first run, 100,000 in the inbox and 30 folders: {seconds:.1f} s, {peak[0]} MB"

        idle = [lambda box=box: timed(box.command("run", "--once")) for box in (small, large)]
        floor, *times = alternately(
            lambda: timed([sys.executable, "-c", "import imapclient"]), *idle, repeats=15
        )
        memory = peak_megabytes(small.command("run", "--once"))
        yield (
            f"nothing new: {times[0]:.2f} s, {memory} MB; {times[0] / floor:.1f} times "
            "`import imapclient`"
        )
        yield f"  in the large mailbox: {times[1]:.2f} s, {times[1] / times[0]:.2f} times that"

        def drag(box, source, target):
            box.user.client.move(
                [box.user.client.select_folder(source) and box.user.client.search("*")[-1]], target
            )
            return timed(box.command("run", "--once"))

        for source, target in (("INBOX", "Junk"), ("Junk", "Archive")):
            times = alternately(
                *(lambda b=box, s=source, t=target: drag(b, s, t) for box in (small, large))
            )
            yield (
                f"one drag, {source} to {target}: {times[0]:.2f} s; large {times[1]:.2f} s, "
                f"{times[1] / times[0]:.2f} times"
            )

    def round_trips(self):
        for profile in ("outlook", "netease"):
            box = self.with_new(self.english[:1000], self.english[1000:1500], profile=profile)
            box.relay.round_trips = 1  # the greeting
            box.relay.delay = 0.1
            seconds = timed(box.command("run", "--once"))
            yield (
                f"500 new at 100 ms a round trip ({profile}): {box.relay.round_trips} "
                f"round trips, {seconds:.1f} s"
            )

    def full_model(self):
        mail = self.english + self.chinese[:40_000]
        spam, ham = ([e for e in mail if e.label == label] for label in ("spam", "ham"))
        programs = []
        for size in (1000, 11_000):  # a few are duplicates, and the model keeps 10,000
            program, folder = self.files(spam[:size] + ham[:size])
            timed([*program, "train", "--spam", folder / "spam", "--ham", folder / "ham"])
            programs.append(program)
        yield (
            f"20,000 lessons: {(folder / 'state/default.sqlite3').stat().st_size >> 20} MB on disk"
        )
        for count in (1, 1000):
            paths = [entry.source.path for entry in self.english[-count:]]
            few, full = alternately(
                *(lambda p=p, paths=paths: timed([*p, "classify", *paths]) for p in programs)
            )
            yield (
                f"  classify {count}: {full:.2f} s, {full / few:.2f} times that with 2,000 lessons"
            )

    def evaluation(self):
        ours = len(self.chinese) / stopwatch(lambda: evaluate(self.chinese))
        theirs = 2000 / stopwatch(lambda: Bogofilter(self.folder()).replay(self.chinese[:2000]))
        yield (
            f"evaluate: {ours:.0f} a second; bogofilter {theirs:.0f} on the first 2,000; "
            f"{ours / theirs:.1f} times"
        )


if __name__ == "__main__":
    parts = ["imapfilter", "pass_of_500", "train_and_classify", "isbg"]
    parts += ["large_mailbox", "round_trips", "full_model", "evaluation"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds stitched, trec06p and trec06c")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--storage", choices=["maildir", "mdbox"], default="maildir")
    parser.add_argument(
        "--beside",
        nargs=2,
        metavar=("CHECKOUT", "PYTHON"),
        action="append",
        default=[],
        help="another version to compare with, and a Python that has its dependencies",
    )
    arguments = parser.parse_args()
    with ExitStack() as stack:
        bench = Bench(stack, arguments.corpora, arguments.storage, arguments.beside)
        for part in arguments.only:
            for line in getattr(bench, part)():
                print(line, flush=True)
