"""Whole commands, start-up included, beside the peers on the same mail in the same run."""

import argparse
import itertools
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.common import Bogofilter, as_delivered, entries, evaluate, stopwatch, timed
from benchmarks.isbg import isbg
from tests.support.box import PROGRAM, Box, peak_megabytes
from tests.support.dovecot import Dovecot
from tests.support.mail import good
from tests.support.user import SEEN

REPEATS = 5
WITHOUT_FAST = "import sys; sys.modules['rjieba'] = None; import imapspam.cli as c; c.main()"


def alternately(*measurements, repeats=REPEATS):
    """The median of each, taken in turns so that a noisy machine treats them alike."""
    rounds = [[measure() for measure in measurements] for _ in range(repeats)]
    return [median(column) for column in zip(*rounds, strict=True)]


class Bench:
    def __init__(self, stack, english, chinese, recent, storage):
        self.stack, self.english, self.chinese = stack, entries(english), entries(chinese)
        self.recent = [entry for corpus in recent for entry in entries(corpus)]
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.dovecot = stack.enter_context(Dovecot(storage, in_memory=False))
        self.numbers = itertools.count()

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

    def with_500_new(self, corpus, profile="dovecot"):
        box = self.filled(corpus[:1000], profile)
        box.once()
        box.user.deliver(*map(as_delivered, corpus[1000:1500]))
        return box

    def files(self, mail):
        """A config, and arguments that name the mail by label."""
        folder = self.folder()
        (folder / "config").write_text('state_dir = "state"')
        for label in ("spam", "ham"):
            (folder / label).mkdir()
        for number, entry in enumerate(mail):
            os.symlink(entry.source.path, folder / entry.label / str(number))
        return [*PROGRAM, "--config", folder / "config"], folder

    def filtering(self):
        english, chinese = self.with_500_new(self.english), self.with_500_new(self.chinese)

        def run(template, program=PROGRAM):
            return timed([*program, "--config", self.box(like=template).config, "run", "--once"])

        def run_peer(*options):
            box = self.box()
            box.user.deliver(*map(as_delivered, self.english[1000:1500]))
            seconds = run_isbg(self.dovecot.port, box.username, *options)
            assert box.user.rows("junk"), "isbg moved nothing"
            return seconds

        def thrice(*arguments):
            return lambda: median(run(*arguments) for _ in range(3))

        with isbg(self.folder()) as run_isbg:
            usual, ours, lean, fast, slow = alternately(
                run_peer,
                thrice(english),
                lambda: run_peer("--noreport"),
                thrice(chinese),
                thrice(chinese, [sys.executable, "-c", WITHOUT_FAST]),
                repeats=2,
            )
        yield (
            f"500 new English: {ours:.2f} s; isbg {usual:.1f} s, {usual / ours:.0f} times its rate"
        )
        yield f"  isbg --noreport: {lean:.1f} s, {lean / ours:.0f} times its rate"
        yield f"500 new Chinese: {fast:.2f} s, {ours / fast:.2f} of our English rate"
        yield f"  without `fast`: {slow:.2f} s, {ours / slow:.2f} of it"

    def train_and_classify(self):
        for kind, mail in (("recent", self.recent), ("old English", self.english[:5000])):
            for name, ours, theirs in self._beside_bogofilter(mail):
                yield (
                    f"{name} {len(mail)} {kind} files: {ours:.2f} s; bogofilter {theirs:.2f} s; "
                    f"{theirs / ours:.2f} of its rate"
                )

    def _beside_bogofilter(self, mail):
        state = {}

        def our_train():
            state["program"], state["folder"] = program, folder = self.files(mail)
            return timed([*program, "train", "--spam", folder / "spam", "--ham", folder / "ham"])

        def their_train():
            state["peer"] = Bogofilter(self.folder())
            return stopwatch(lambda: state["peer"].learn(mail))

        times = alternately(
            our_train,
            their_train,
            lambda: timed(
                [*state["program"], "classify", state["folder"] / "spam", state["folder"] / "ham"]
            ),
            lambda: stopwatch(lambda: state["peer"].classify(mail)),
        )
        return ("train", *times[:2]), ("classify", *times[2:])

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
            box = self.with_500_new(self.english, profile)
            box.relay.commands.clear()
            box.relay.delay = 0.1
            seconds = timed(box.command("run", "--once"))
            yield (
                f"500 new at 100 ms a round trip ({profile}): {len(box.relay.commands) + 1} "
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
    parts = [
        "filtering",
        "train_and_classify",
        "large_mailbox",
        "round_trips",
        "full_model",
        "evaluation",
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("english", type=Path)
    parser.add_argument("chinese", type=Path)
    parser.add_argument("recent", type=Path, nargs="+")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--storage", choices=["maildir", "mdbox"], default="maildir")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        bench = Bench(
            stack, arguments.english, arguments.chinese, arguments.recent, arguments.storage
        )
        for part in arguments.only:
            for line in getattr(bench, part)():
                print(line, flush=True)
