"""A kill or a cut connection, at every command of a pass that moves and learns."""

import multiprocessing
import os
import re
import signal
import subprocess
from itertools import product

import pytest

from imapspam.cli.app import invoke
from tests.support.box import LONG, Box
from tests.support.direct import asks_for
from tests.support.mail import good, many, novel, spam
from tests.support.relay import Cut
from tests.support.user import DELETED, SEEN
from tests.test_upgrading import FORMER_IDENTITY, ODD, as_in_the_fixture, restore

WITH_AND_WITHOUT_MOVE = ["dovecot", "icloud"]
# Forks from a process that has already imported everything, which is much the fastest.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["imapspam.cli.run", "imapspam.sync.learning", "imapspam.sync.downloading", __name__]
)


OFFER = spam(1, From="shop@far.example")
VOUCHED = {"Authentication_Results": "mx.example.com; dmarc=pass"}
FRIEND = "friend@far.example"


def busy_mailbox(box):
    """Returns where its mail must end, and the lessons that must be learned."""
    user = box.train().user
    user.deliver(OFFER, novel(1), novel(2))
    user.deliver(good(1), to="junk")
    box.once()
    user.drag(OFFER, "junk", "archive")
    user.drag(good(1), "junk", "inbox", "copy")
    user.drag(novel(1), "inbox", "junk")
    user.flag(good(1000), DELETED)  # the user's own, which must never be expunged
    user.deliver(spam(2), good(2), spam(3))
    user.deliver(spam(4), to="junk")
    return {spam(3): "junk", novel(2): "junk"}, (2, 2)


def mailbox_with_more_folders(box):
    """It has a watched folder, a second Junk folder, and a folder for unsure mail."""
    user = box.user
    for name in ("Shops", "Spam", "Unsure"):
        user.create(name)
    user.deliver(*many(spam, 12), to="junk")
    user.deliver(*(good(number, **VOUCHED) for number in range(1000, 1045)), flags=[SEEN])
    user.deliver(good(1, From=box.username, To=FRIEND), to="sent")
    # With this threshold, what is not blocked is at most unsure. No reply is a near copy.
    settings = {"threshold": 9, "block": ["spam.example"]}
    box.configure(settings, watch_folders=["Shops"], unsure_folder="Unsure")
    box.once()
    unwanted, wanted, doubtful = (
        spam(number, From=f"new{number}@far.example", In_Reply_To="<1@far.example>")
        for number in (1, 2, 3)
    )
    dragged, ended = (good(number, From="pest@far.example") for number in (2, 3))
    user.deliver(unwanted, wanted, dragged)
    box.once()
    user.drag(dragged, "inbox", "Spam")
    user.deliver(ended, to="Shops")
    box.once()
    assert box.places(unwanted, wanted, ended) == "Unsure Unsure junk"
    user.drag(unwanted, "Unsure", "junk")
    user.drag(wanted, "Unsure", "inbox", "copy")
    user.drag(dragged, "Spam", "inbox")
    letter = good(4, From=FRIEND, **VOUCHED)
    user.deliver(letter, to="Spam")
    user.deliver(doubtful)
    user.deliver(spam(4), to="Shops")
    return {ended: "Shops", letter: "inbox", doubtful: "Unsure", spam(4): "junk"}, (1, 2)


def upgraded_mailbox(box):
    """Its lessons are to be read again, and one has a former identity."""
    as_in_the_fixture(restore(box, 1), ODD)
    [(identity,)] = box.sql("SELECT identity FROM messages WHERE state = 'rescued'")
    for table in ("messages", "copies", "lessons", "documents"):
        box.sql(f"UPDATE {table} SET identity = ? WHERE identity = ?", FORMER_IDENTITY, identity)
    box.configure({"block": ["spam.example"]})
    box.user.deliver(spam(2))
    return {ODD: "inbox", spam(2): "junk"}, (1, 0)


def state(box):
    def plain(flag):  # a new installation draws its keyword at random
        return re.sub(rb"^imapspam-[0-9a-f]{4}$", b"imapspam-own", flag)

    contents = {
        folder: sorted((key, sorted(map(plain, flags))) for _, key, flags in rows)
        for folder, rows in box.user.snapshot().items()
    }
    return contents, box.model(), box.sql("SELECT identity, state FROM messages ORDER BY 1")


def interrupted_pass(box, fault, moment, position):
    process = PROCESSES.Process(
        target=invoke, args=(["--config", str(box.config), "run", "--once"],)
    )
    struck = []

    def strike(command):
        if len(box.relay.commands) == position and not struck:
            struck.append(command)
            if fault == "kill":
                os.kill(process.pid, signal.SIGKILL)
            raise Cut

    setattr(box.relay, moment, strike)
    if fault == "kill":
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    else:
        outcome = box.cli("run", "--once")
        assert outcome.status in (0, 1) and "unexpected" not in outcome.err
    assert struck


KILL, CUT = ("kill", "before"), ("cut", "after")
SHORT_RUN = [
    *product([busy_mailbox], WITH_AND_WITHOUT_MOVE, [KILL, CUT]),
    (mailbox_with_more_folders, "icloud", CUT),
    (upgraded_mailbox, "dovecot", KILL),
]
EVERY_FAULT = list(product(["kill", "cut"], ["before", "after"]))
MORE_PROFILES = [*WITH_AND_WITHOUT_MOVE, "bare", "netease", "gmail"]
LONG_RUN = [
    *product([busy_mailbox, mailbox_with_more_folders], MORE_PROFILES, EVERY_FAULT),
    *product([upgraded_mailbox], WITH_AND_WITHOUT_MOVE, EVERY_FAULT),
]


@pytest.mark.parametrize(
    ("prepare", "profile", "fault", "moment"),
    [(prepare, profile, *fault) for prepare, profile, fault in (LONG_RUN if LONG else SHORT_RUN)],
)
def test_the_next_pass_reaches_the_undisturbed_state(
    new_box, dovecot, tmp_path, prepare, profile, fault, moment
):
    start = new_box(profile)
    places, learned = prepare(start)
    with Box.on(dovecot, tmp_path / "calm", profile, like=start) as calm:
        calm.once()
        expected, commands = state(calm), len(calm.relay.commands)
        assert (calm.places(*places), calm.learned()) == (" ".join(places.values()), learned)
    for position in range(1, commands + 1):
        with Box.on(dovecot, tmp_path / str(position), profile, like=start) as box:
            interrupted_pass(box, fault, moment, position)
            box.once()
            assert state(box) == expected, box.relay.commands[position - 1]
    print(f"{commands} crash points")


def test_an_interrupted_first_run_keeps_what_it_fetched(new_box):
    box = new_box().fill()

    def cut_at_junk(command):
        if box.relay.count("UID FETCH 1:45 (UID BODY") and command.startswith("EXAMINE"):
            raise Cut

    box.relay.before = cut_at_junk
    assert box.cli("run", "--once").status == 1
    box.relay.before = lambda command: None
    box.run()
    assert box.learned() == (0, 0)
    assert box.relay.count("UID FETCH 1:45 (UID BODY") == 1


@pytest.mark.parametrize("profile", WITH_AND_WITHOUT_MOVE)
@pytest.mark.parametrize("target", ["inbox", "archive"])
def test_a_rescue_between_our_move_and_its_confirmation(new_box, profile, target):
    box = new_box(profile).train()
    box.user.deliver(spam(1))

    def cut_after_moving(command):
        if command.startswith(("UID MOVE", "UID COPY")):
            raise Cut

    box.relay.after = cut_after_moving
    box.cli("run", "--once")
    box.relay.after = lambda command: None
    box.user.drag(spam(1), "junk", target)
    box.run()
    assert target in box.user.where(spam(1)) and "junk" not in box.user.where(spam(1))
    # With the original still in the inbox, a copy in the archive may be a server rule's.
    assert box.learned() == (0, int((profile, target) != ("icloud", "archive")))


@pytest.mark.parametrize("part", ["BODY.PEEK[HEADER]", "BODY.PEEK[]"])
def test_a_message_that_kills_passes_is_set_aside(box, part):
    box.user.deliver(spam(1), good(1), spam(2))
    [deadly] = box.user.uids(good(1), "inbox")

    def outcome():
        def kill(command):
            if part in command and asks_for(command, deadly):
                process.kill()
                raise Cut

        box.relay.before = kill
        process = subprocess.Popen(box.command("run", "--once"), stderr=subprocess.PIPE, text=True)
        return process.communicate()[1] or process.returncode

    *deaths, warning, quiet = (outcome() for _ in range(5))
    assert (deaths, quiet) == ([-signal.SIGKILL] * 3, 0)
    assert f"message {deadly} in INBOX cannot be read" in warning
    assert box.places(spam(1), good(1), spam(2)) == "junk inbox junk"
    assert (box.status()["state"], box.status()["unreadable"]) == ("filtering", 1)
    box.sql("UPDATE unreadable SET retry_at = retry_at - 86400")  # its next try costs one pass
    assert [outcome(), outcome()] == [-signal.SIGKILL, 0]
