"""What each event in a mailbox means, end to end on every server.

`box.run()` also checks that a second pass changes nothing.
"""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.mail import good, many, novel, spam
from tests.support.user import DELETED, SEEN, STYLES


@pytest.fixture
def box(anywhere):
    return anywhere.train()


def ago(**period):
    return datetime.now(UTC) - timedelta(**period)


def junked(box, *mail):
    box.user.deliver(*mail)
    box.once()
    assert all(box.user.where(message) == ["junk"] for message in mail)


def test_first_run_learns_what_is_there_and_moves_nothing(anywhere):
    box, user = anywhere.fill(), anywhere.user
    user.deliver(spam(1), spam(2))
    user.deliver(good(3, From=box.username), to="sent")
    before = user.snapshot()
    assert "learned 12 spam and 45 good" in box.run().out
    assert user.snapshot() == before


def test_too_few_lessons_move_nothing_and_say_what_is_missing(anywhere):
    box, user = anywhere, anywhere.user
    user.deliver(*many(spam, 9), to="junk")
    user.deliver(*many(good, 38))
    assert "1 more spam" in box.run().out
    user.deliver(spam(1))
    assert box.run().out == ""
    assert user.where(spam(1)) == ["inbox"]
    assert not box.status()["ready"]
    assert "2 more good" in box.cli("status").out


def test_new_spam_moves_and_nothing_is_learned_or_marked(box):
    box.user.deliver(good(1), spam(1), novel(1), spam(2))
    assert box.run().out.count("moved to Junk") == 2
    places = box.user.places()
    assert [places[key] for key in ("spam-1", "spam-2")] == [["junk"], ["junk"]]
    assert [places[key] for key in ("good-1", "novel-1")] == [["inbox"], ["inbox"]]
    new = [row for rows in box.user.snapshot().values() for row in rows if len(row[1]) < 8]
    assert all(SEEN not in flags for _, _, flags in new)
    assert box.learned() == (0, 0)


def test_old_or_handled_mail_is_left(box):
    box.user.deliver(spam(1), date=ago(days=3))
    box.user.deliver(spam(2), date=ago(days=1))
    for number, flag in enumerate((SEEN, b"\\Answered", b"\\Flagged"), 3):
        box.user.deliver(spam(number), flags=[flag])
    box.run()
    places = box.user.places()
    assert [number for number in range(1, 6) if places[f"spam-{number}"] == ["junk"]] == [2]


@pytest.mark.parametrize("trace", ["a deleted copy", "its date", "being read"])
def test_a_rescue_between_two_runs_is_left_if_it_leaves_a_trace(box, trace):
    date = ago(hours=1) if trace == "its date" else None
    box.user.deliver(spam(1), to="junk", date=date, flags=[SEEN] * (trace == "being read"))
    box.user.deliver(spam(2))
    box.user.drag(spam(1), "junk", "inbox", "copy" if trace == "a deleted copy" else "move")
    box.user.deliver(spam(3, From="other@spam.example"))
    box.run()
    assert box.places(spam(1), spam(3)) == "inbox junk"


def test_a_rescue_that_leaves_no_trace_is_junked_once_more_and_the_second_is_final(box):
    box.user.deliver(spam(1), to="junk")
    for place in ("junk", "inbox"):
        box.user.drag(spam(1), "junk", "inbox")
        box.run()
        assert box.places(spam(1)) == place


def test_a_drag_into_junk_is_learned_in_every_style(box):
    for number, style in enumerate(STYLES, 1):
        box.user.drag(good(1000 + number), "inbox", "junk", style)
        box.run()
        assert box.learned() == (number, -number)


def test_the_providers_junk_is_learned_unless_the_sender_is_trusted(box):
    box.user.deliver(good(1, From=box.username, To="friend@far.example"), to="sent")
    junked(box, spam(1, From="shop@far.example"))
    box.user.drag(spam(1), "junk", "inbox")
    box.run()
    trusted = spam(2, From="friend@far.example"), spam(3, From="shop@far.example")
    box.user.deliver(*trusted, spam(4), to="junk")
    box.run()
    assert box.learned() == (1, 1)


@pytest.mark.parametrize("target", ["inbox", "archive"])
def test_a_rescue_is_learned_once_and_never_moved_again(box, target):
    mail = many(spam, 3, start=1)
    junked(box, *mail)
    for number, (message, style) in enumerate(zip(mail, STYLES, strict=True), 1):
        box.user.drag(message, "junk", target, style)
        box.run()
        assert box.learned() == (0, number)
        assert box.user.where(message) == [target]


@pytest.mark.parametrize("target", ["inbox", "archive"])
def test_the_halves_of_a_rescue_may_fall_in_different_runs(box, target):
    first, second = spam(1000), spam(1001)
    box.user.copy(first, "junk", target, "append")
    box.user.destroy(second, "junk")
    box.run()
    assert box.learned() == (0, 0)
    box.user.deliver(second, to=target)
    box.run()
    assert box.learned() == (-1, 1)
    box.user.flag(first, DELETED, folder="junk")
    box.run()
    assert box.learned() == (-2, 2)
    assert box.user.where(first) == box.user.where(second) == [target]


def test_leaving_junk_for_anywhere_unwanted_is_no_rescue(box):
    before = box.export()
    box.user.create("Drafts")
    box.user.create("Quarantine")
    junked(box, spam(1))
    # All Mail would show what lies in these, and so make it a rescue.
    targets = () if box.relay.profile.all_mail else ("sent", "Drafts", "Quarantine")
    for number, target in enumerate(targets):
        box.user.drag(spam(1000 + number), "junk", target)
    box.user.destroy(spam(1005), "junk")
    box.user.empty("junk", into="trash")
    box.run()
    box.user.empty("trash")
    box.run()
    assert box.export() == before


def test_a_rescue_may_go_by_way_of_trash(box):
    box.user.empty("junk", into="trash")
    box.run()
    box.user.drag(spam(1000), "trash", "inbox")
    box.user.drag(spam(1001), "trash", "archive", "copy")
    box.run()
    assert box.learned() == (-2, 2)


def test_deleting_from_the_inbox_and_keywords_teach_nothing(box):
    before = box.export()
    box.user.destroy(good(1000), "inbox")
    box.user.drag(good(1001), "inbox", "trash")
    box.user.flag(good(1002), b"$Junk", b"Junk")
    box.user.flag(spam(1000), b"$NotJunk", b"NonJunk", folder="junk")
    box.run()
    assert box.export() == before


def test_mail_settles_as_it_lies_after_three_days(box, monkeypatch):
    kept, filed, unread, deleted = many(good, 4, start=1)
    box.user.deliver(kept, filed, unread, deleted, spam(1), spam(2))
    box.user.deliver(spam(3), flags=[SEEN])  # read and kept, yet plainly spam
    box.once()
    for message in (kept, filed, deleted):
        box.user.flag(message, SEEN)
    box.user.drag(filed, "inbox", "archive")
    box.user.drag(deleted, "inbox", "trash")
    box.user.drag(spam(2), "junk", "trash")
    now = time.time
    for days, expected in ((2.9, (0, 0)), (3.1, (1, 2))):
        monkeypatch.setattr(time, "time", lambda days=days: now() + days * 86400)
        box.run()
        assert box.learned() == expected


def test_with_no_settle_days_mail_settles_on_the_next_run(box):
    box.configure({"settle_days": 0})
    box.user.deliver(spam(1), good(1))
    box.once()
    assert box.learned() == (0, 0)
    box.user.flag(good(1), SEEN)
    box.run()
    assert box.learned() == (1, 1)


def test_a_rebuilt_mailbox_teaches_nothing_and_is_still_filtered(box):
    junked(box, spam(1), spam(2))
    box.user.drag(spam(1), "junk", "inbox")
    box.run()
    before = box.export()
    box.rebuild("inbox", "junk", "archive", "trash")
    box.user.deliver(spam(3))
    box.run()
    assert box.export() == before
    assert (box.user.where(spam(1)), box.user.where(spam(3))) == (["inbox"], ["junk"])
    box.user.drag(spam(2), "junk", "archive")
    box.run()
    assert box.learned() == (0, 2)


def test_a_message_counts_once_under_its_latest_label(box):
    before = box.export()
    box.user.drag(good(1000), "inbox", "junk")
    box.run()
    assert box.export() != before
    box.user.drag(good(1000), "junk", "inbox")
    box.run()
    assert box.export() == before


def test_a_copied_message_id_or_resent_spam_is_another_message(box):
    box.configure({"block": ["spam.example"]})  # so that only identity can spare a message
    junked(box, spam(1))
    box.user.drag(spam(1), "junk", "inbox")
    box.run()
    resent = spam(1, Received="from mail.spam.example by mx.example.com id again", X_Key="resent")
    junked(box, resent, spam(2, Message_ID="<1000@good.example>"), spam(3, Message_ID=None))
    assert box.learned() == (0, 1)
