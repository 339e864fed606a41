"""The daemon's memory when idle, its delay, and its logins on a quiet mailbox. Linux only."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.common import as_delivered, entries, stopwatch
from tests.support.box import Box, eventually
from tests.support.dovecot import Dovecot
from tests.support.user import SEEN

# The first run learns the newest 2,000 messages of a folder at most.
LESSONS_OF_EACH_KIND = 1500
NEW_MESSAGES, IN_A_BURST = 1000, 50
TIMED_MESSAGES = 7
QUIET_SECONDS, WATCHED_SECONDS = 1.5, 60


def family(pid):
    children = [
        int(child)
        for listing in Path(f"/proc/{pid}/task").glob("*/children")
        for child in listing.read_text().split()
    ]
    return [pid, *(descendant for child in children for descendant in family(child))]


def megabytes(pid):
    pages = sum(int(Path(f"/proc/{p}/statm").read_text().split()[1]) for p in family(pid))
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def wait_until_idle(box, daemon):
    """Until a pass has ended since now, and no other has for a moment."""
    health, started = box.database.with_suffix(".health"), time.time()

    def is_idle():
        written = health.stat().st_mtime if health.exists() else 0
        return started < written < time.time() - QUIET_SECONDS and family(daemon.pid) == [
            daemon.pid
        ]

    eventually(is_idle, seconds=600)


def seconds_to_junk(box, message):
    def junk_size():
        return box.user.client.folder_status(box.user.folders["junk"], ["MESSAGES"])[b"MESSAGES"]

    before = junk_size()
    box.user.deliver(message)
    seconds = stopwatch(lambda: eventually(lambda: junk_size() > before))
    time.sleep(QUIET_SECONDS)
    return seconds


def measure(box, corpus):
    spam, good = ([entry for entry in corpus if entry.label == label] for label in ("spam", "ham"))
    taught = LESSONS_OF_EACH_KIND
    box.user.deliver(*map(as_delivered, spam[:taught]), to="junk")
    box.user.deliver(*map(as_delivered, good[:taught]), flags=[SEEN])
    new = [*good[taught:][: NEW_MESSAGES * 3 // 4], *spam[taught:][: NEW_MESSAGES // 4]]
    daemon = subprocess.Popen(box.command("run"), stdout=subprocess.DEVNULL)
    try:
        wait_until_idle(box, daemon)
        status = box.status()
        yield f"idle with {status['spam'] + status['ham']} lessons: {megabytes(daemon.pid):.1f} MB"
        for start in range(0, len(new), IN_A_BURST):
            box.user.deliver(*map(as_delivered, new[start : start + IN_A_BURST]))
            wait_until_idle(box, daemon)
            if (done := start + IN_A_BURST) % (NEW_MESSAGES // 4) == 0:
                yield f"after {done} new messages: {megabytes(daemon.pid):.1f} MB"
        assert box.status()["last_error"] is None
        # Known spam under a new Message-ID, since only mail that is moved can be timed.
        again = [
            as_delivered(entry, f"Message-ID: <{number}@again.example>\n")
            for number, entry in enumerate(spam[:TIMED_MESSAGES])
        ]
        yield f"from delivery to Junk: {median(seconds_to_junk(box, m) for m in again):.2f} s"
        box.settings["poll_seconds"] = 1
        box.configure(port=box.relay.port)  # the relay counts the commands
        wait_until_idle(box, daemon)
        before = box.relay.count("LOGIN")
        time.sleep(WATCHED_SECONDS)
        logins = box.relay.count("LOGIN") - before
        yield f"logins in {WATCHED_SECONDS} quiet seconds, looking every second: {logins}"
    finally:
        daemon.terminate()
        daemon.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="folders that hold full/index")
    for corpus in parser.parse_args().corpora:
        with (
            tempfile.TemporaryDirectory() as folder,
            Dovecot(in_memory=False) as server,
            Box.on(server, Path(folder)) as box,
        ):
            box.configure(port=server.port)  # no relay in the way
            for line in measure(box, entries(corpus)):
                print(f"{Path(corpus).name}: {line}", flush=True)


if __name__ == "__main__":
    main()
