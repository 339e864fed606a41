"""What is taken for a drag, on a real server."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.mail import good, many, novel, spam
from tests.support.profiles import Profile
from tests.support.user import SEEN

OFFERS = {"From": "Shop <news@shop.example>", "List_Unsubscribe": "<https://shop.example/stop>"}


def ago(**period):
    return datetime.now(UTC) - timedelta(**period)


def days_pass(monkeypatch, days):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + days * 86400)


def drag(box, message, source="inbox", target="junk"):
    box.user.drag(message, source, target)
    return box.run().out


def skip_uids(box, folder, count):
    for message in many(good, count, start=7000):
        box.user.deliver(message, to=folder)
        box.user.destroy(message, folder)


@pytest.mark.parametrize("profile", ["dovecot", "netease"])
def test_gaps_in_the_uids_spare_no_spam_and_make_no_drag(new_box, profile):
    box = new_box(profile).train()
    skip_uids(box, "junk", 3)
    skip_uids(box, "inbox", 3)
    box.user.deliver(good(1, **OFFERS), to="junk")
    assert box.delivered(spam(1), spam(2)) == "junk junk"
    assert box.status()["last_30_days"]["missed"] == 0


@pytest.mark.parametrize("folder", ["Newsletters", "archive"])
@pytest.mark.parametrize("evidence", ["it was seen there", "its date"])
def test_a_drag_from_another_folder_is_a_drag(new_box, folder, evidence):
    box = new_box()
    box.user.create("Newsletters")
    box.train()
    if evidence == "its date":
        box.user.deliver(good(1, **OFFERS), to=folder, date=ago(hours=1))
    else:
        box.user.deliver(good(1, **OFFERS), to=folder)
        box.once()
    drag(box, good(1), folder)
    assert [(i["reason"], i["doubt"]) for i in box.cli("review", "--json").json()] == [
        ("dragged", None)
    ]
    assert box.delivered(good(2, **OFFERS)) == "junk"


def test_mail_that_a_server_rule_files_is_learned_once_it_has_been_read(new_box, monkeypatch):
    box = new_box()
    box.user.create("Work")
    box.train().user.deliver(good(1), good(2), to="Work")
    box.run()
    box.user.flag(good(1), SEEN, folder="Work")
    days_pass(monkeypatch, 4)
    box.run()
    assert box.learned() == (0, 1)


@pytest.mark.parametrize("is_hourly", [False, True])
def test_a_drag_reaches_three_days_back_whatever_the_hour(box, monkeypatch, is_hourly):
    box.delivered(novel(1))
    days_pass(monkeypatch, 2)
    box.delivered(novel(2))
    days_pass(monkeypatch, 2)
    box.delivered(novel(3))
    days_pass(monkeypatch, 0.1 * is_hourly)
    box.configure({"block": ["novel.example"]})
    drag(box, novel(3))
    assert box.places(novel(1), novel(2)) == "inbox junk"


def test_drags_to_either_junk_folder_count(new_box):
    box = new_box(Profile(junk="Spam", role_flags="LIST"))
    box.user.create("Junk")
    box.train()
    drag(box, good(1000), target="Junk")
    drag(box, good(1001))
    assert (box.learned(), box.delivered(spam(1))) == ((2, -2), "junk")
    drag(box, good(1000), "Junk", "inbox")
    drag(box, good(1001), "junk", "Junk")
    assert box.learned() == (1, -1)


@pytest.mark.parametrize(
    ("header", "place"),
    [
        ({"Auto_Submitted": "auto-replied"}, "junk"),
        ({"Precedence": "auto_reply"}, "junk"),
        ({"Auto_Submitted": "no"}, "inbox"),
    ],
)
def test_an_automatic_reply_makes_no_contact(box, header, place):
    box.user.deliver(good(1, From=box.username, To="pest@spam.example", **header), to="sent")
    later = spam(1, From="pest@spam.example"), spam(2, In_Reply_To="<1@good.example>")
    assert box.delivered(*later) == f"{place} {place}"
