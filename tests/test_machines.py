"""A second machine on the same mailbox, and an old backup."""

import subprocess

import pytest

from tests.support.mail import good, many, spam
from tests.support.relay import Cut
from tests.support.user import SEEN

WITH_AND_WITHOUT_KEYWORDS = ["dovecot", "icloud", "outlook", "netease"]


def rescue(box, message):
    """Without a keyword, only its having been read shows that the user has dealt with it."""
    if not box.relay.profile.keywords:
        box.user.flag(message, SEEN, folder="junk")
    box.user.drag(message, "junk", "inbox")


@pytest.mark.parametrize("profile", WITH_AND_WITHOUT_KEYWORDS)
@pytest.mark.parametrize("batch", [[spam(1)], [spam(2), good(1), spam(1), spam(3), good(2)]])
def test_a_rescue_holds_on_a_second_machine(new_box, profile, batch):
    box = new_box(profile).train()
    other = box.second_machine()
    box.user.deliver(*batch)
    box.once()
    rescue(box, spam(1))
    other.once()
    assert box.user.where(spam(1)) == ["inbox"]
    box.user.deliver(spam(9, From="new@spam.example"))
    other.once()
    assert box.user.where(spam(9)) == ["junk"]


@pytest.mark.parametrize("profile", WITH_AND_WITHOUT_KEYWORDS)
def test_a_rescue_holds_after_a_backup_replaces_a_damaged_database(new_box, profile):
    box = new_box(profile).train()
    box.cli("backup", box.folder / "copy")
    box.user.deliver(spam(1))
    box.once()
    rescue(box, spam(1))
    box.once()
    box.database.write_bytes(b"garbage" * 999)
    assert box.cli("restore", box.folder / "copy").status == 0
    box.run()
    if box.relay.profile.keywords:
        box.cli("sweep", "--yes")
    assert box.user.where(spam(1)) == ["inbox"]


def test_another_machines_move_is_no_drag(box):
    other = box.second_machine()
    box.user.deliver(spam(1))
    box.once()
    other.once()
    assert (other.learned(), other.status()["last_30_days"]["missed"]) == ((0, 0), 0)


@pytest.mark.parametrize("profile", ["icloud", "netease"])
def test_two_passes_at_once_double_nothing(new_box, profile):
    """The first machine makes its pass at each step of the second one's move in turn."""
    box = new_box(profile).train()
    other = box.second_machine()
    for number, verb in enumerate(["SELECT", "UID STORE", "UID COPY"], 1):
        box.user.deliver(spam(number))
        box.while_paused_after(verb, other)
        for machine in (box, other, box):
            machine.once()
        assert box.user.where(spam(number)) == ["junk"]


def test_a_second_machine_does_not_copy_what_the_first_is_about_to(new_box):
    box = new_box("icloud").train()
    other = box.second_machine()
    box.user.deliver(spam(1))

    def cut_after_copying(command):
        if command.startswith("UID COPY"):
            raise Cut

    def let_the_other_go_first(command):
        if command.startswith("UID COPY"):
            box.relay.before, box.relay.after = (lambda command: None), cut_after_copying
            subprocess.run(other.command("run", "--once"), capture_output=True)
            box.relay.after = lambda command: None

    box.relay.before = let_the_other_go_first
    for machine in (box, other, box):
        machine.once()
    assert (box.places(spam(1)), other.learned()) == ("junk", (0, 0))


def test_two_claims_at_once_are_settled_at_the_next_pass(new_box):
    box = new_box("icloud").train()
    box.user.deliver(spam(1))
    box.relay.after = lambda c: "imapspam-" in c and box.user.flag(spam(1), b"imapspam-zzzz")
    box.once()
    assert box.user.where(spam(1)) == ["inbox"]
    box.relay.after = lambda command: None
    box.run()
    assert box.user.where(spam(1)) == ["junk"]


@pytest.mark.parametrize("profile", ["dovecot", "netease"])
def test_mail_deleted_unseen_is_no_rescue_and_no_drag(new_box, profile):
    box = new_box(profile).train()
    box.user.deliver(good(1))
    box.user.drag(good(1), "inbox", "trash")
    box.user.deliver(*many(good, 2, start=2), to="junk")
    assert box.delivered(spam(1)) == "junk"
    assert box.status()["last_30_days"]["missed"] == 0


@pytest.mark.parametrize("profile", ["dovecot", "netease"])
def test_a_quick_drag_spares_no_later_spam(new_box, profile):
    box = new_box(profile).train()
    box.user.deliver(spam(1))
    box.user.drag(spam(1), "inbox", "junk")
    box.once()
    box.user.deliver(spam(2))
    box.once()
    assert box.user.where(spam(2)) == ["junk"]


def test_a_sweep_on_a_second_machine_leaves_a_rescue(new_box):
    box = new_box()
    box.user.deliver(spam(1))
    other = box.train().second_machine()
    box.cli("sweep", "--yes")
    box.user.drag(spam(1), "junk", "inbox")
    assert other.cli("sweep", "--json").json() == []


def test_a_copy_that_cannot_be_read_at_once_still_confirms_our_move(new_box):
    box = new_box("icloud").train()
    box.user.deliver(spam(1))
    box.relay.before = lambda c: (
        box.relay.count("UID COPY") and "HEADER" in c and "NO [UNAVAILABLE]"
    )
    box.once()
    box.relay.before = lambda command: None
    box.run()
    assert (box.places(spam(1)), box.learned()) == ("junk", (0, 0))
