"""Every command on a mailbox of the usual size and on one of ten times that, and drags."""

import argparse
import resource
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import as_delivered, entries, timed, write_index
from benchmarks.speed import keep_bytecode_in
from tests.support.box import PROGRAM, Box
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.user import SEEN

FIRST_RUN = 2000  # messages that are there before the filter; the rest arrive later


def seconds(command, **options):
    """Returns a command's wall time and CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall = timed(command, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def repeated(corpus, label, count):
    """A corpus may have too few messages, so they come again under another Received field."""
    chosen = islice(cycle(entry for entry in corpus if entry.label == label), count)
    return [
        as_delivered(entry, f"Received: by mx.example.com id {number}\n")
        for number, entry in enumerate(chosen)
    ]


def fill(box, corpus, size):
    """Gives the inbox `size` read messages, and learns as many of them as the model holds."""
    inbox, spam = repeated(corpus, "ham", size), repeated(corpus, "spam", size // 4)
    box.configure({"settle_days": 0}, port=box.server.port)
    for part in (slice(FIRST_RUN), slice(FIRST_RUN, None)):
        box.user.deliver(*spam[part], to="junk")
        box.user.deliver(*inbox[part], flags=[SEEN])
        timed(box.command("run", "--once"))
    timed(box.command("run", "--once"))
    box.configure({"settle_days": 3})


def measure(box, corpus, size):
    yield "run --once", seconds(box.command("run", "--once"))
    for name, source, target in (("a drag", "INBOX", "Junk"), ("a rescue", "Junk", "INBOX")):
        box.user.client.select_folder(source)
        box.user.client.move(box.user.client.search("*"), target)
        box.user.client.select_folder("INBOX")  # so that the server's rescan is not counted
        yield name, seconds(box.command("run", "--once"))
    box.user.deliver(as_delivered(next(e for e in reversed(corpus) if e.label == "spam")))
    yield "one new spam", seconds(box.command("run", "--once"))
    listed = box.cli("review", "--json", "--limit", 5000).json()
    junked = next(item["id"] for item in listed if item["state"] == "junked")
    for command in (
        ["status"],
        ["review"],
        ["review", "--search", "the"],
        ["explain", junked],
        ["undo", junked],
        ["sweep"],
        ["sweep"],
        ["report", box.folder / "report.html"],
        ["doctor"],
        ["allow", "example.org"],
        ["block", "example.net"],
        ["service", "cron"],
        ["export"],
        ["backup", box.folder / "copy"],
        ["restore", box.folder / "copy"],
        ["classify", corpus[-1].source.path],
        ["tokens", corpus[-1].source.path],
        ["train", f"--{corpus[-2].label}", corpus[-2].source.path],
        ["evaluate", write_index(box.folder, islice(cycle(corpus), size))],
    ):
        yield command[0], seconds(box.command(*command))
    yield "login", seconds(box.command("login"), input=PASSWORD, text=True)
    init = [*PROGRAM, "--config", box.folder / "new/config.toml", "init", box.username]
    init += ["--host", "127.0.0.1", "--port", str(box.server.port), "--security", "none"]
    init += ["--runs-as", "cron", "--state-dir", box.folder / "new"]
    yield "init", seconds(init, input=PASSWORD, text=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--size", type=int, default=500, help="messages in the smaller inbox")
    arguments = parser.parse_args()
    corpus, columns = entries(arguments.corpus), []
    with Dovecot(in_memory=False) as dovecot, tempfile.TemporaryDirectory() as folder:
        keep_bytecode_in(Path(folder, "bytecode"))
        # The first round only compiles the modules that the commands load.
        for number, size in enumerate((arguments.size, arguments.size, 10 * arguments.size)):
            with Box.on(dovecot, Path(folder, str(number))) as box:
                fill(box, corpus, size)
                print(f"{size} messages: {box.status()['spam'] + box.status()['ham']} lessons")
                columns.append(list(measure(box, corpus, size)))
    rows = [
        (large_cpu / cpu, name, wall, large_wall)
        for (name, (wall, cpu)), (_, (large_wall, large_cpu)) in zip(*columns[1:], strict=True)
    ]
    for growth, name, wall, large_wall in sorted(rows, reverse=True):
        print(f"{name:14}{wall:6.2f} s {large_wall:6.2f} s {growth:5.1f} times the CPU")
