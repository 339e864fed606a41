"""Moves that mean nothing, folders that may be Trash, and mail that stops nothing."""

import base64
import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.mail import Mail, good, many, novel, spam
from tests.support.profiles import Profile
from tests.support.user import SEEN


def days_pass(monkeypatch, days):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + days * 86400)


@pytest.mark.parametrize("flagged_beside", [False, True])
@pytest.mark.parametrize("name", ["Éléments supprimés", "Gerümpel 7"])
def test_deleting_spam_into_an_unflagged_trash_changes_no_lesson(new_box, name, flagged_beside):
    box = new_box(Profile(role_flags="LIST") if flagged_beside else Profile(trash=name))
    if flagged_beside:
        box.user.create(name)
    bin_ = name if flagged_beside else "trash"
    box.train()
    for message in many(good, 10):  # so it holds good mail, as any Trash does
        box.user.drag(message, "inbox", bin_)
    box.run()
    before = box.export()
    for message in many(spam, 3):
        box.user.drag(message, "junk", bin_)
        box.run()
    box.user.empty("junk", into=bin_)
    box.run()
    assert box.export() == before


@pytest.mark.parametrize("target", ["Spam 2026", "Old", "archive"])
def test_filing_junk_away_changes_no_lesson(box, target):
    before = box.export()
    if target != "archive":
        box.user.create(target)
    box.user.empty("junk", into=target)
    box.run()
    assert box.export() == before


@pytest.mark.parametrize("name", ["Old", "Spam", "Archive/2026"])
def test_renaming_junk_changes_no_lesson(box, name):
    box.user.deliver(spam(1))
    box.run()
    before = box.export()
    box.user.client.select_folder("INBOX")
    box.user.client.rename_folder("Junk", name)
    box.once()
    box.once()
    assert box.export() == before


def test_clearing_junk_out_undoing_that_and_clearing_it_again_changes_no_lesson(box):
    before = box.export()
    for source, target in (("junk", "archive"), ("archive", "junk"), ("junk", "archive")):
        box.user.empty(source, into=target)
        box.run()
    assert box.export() == before


def test_a_gmail_label_for_spam_takes_no_rescues(new_box):
    box = new_box("gmail").train()
    box.user.create("Spam 2026")
    box.user.drag(spam(1000), "junk", "Spam 2026")
    box.run()
    assert box.learned() == (0, 0)


def test_unknown_old_mail_dragged_to_junk_and_back_to_its_folder_is_rescued(box):
    box.user.create("Work")
    box.user.deliver(good(1), to="Work", date=datetime.now(UTC) - timedelta(days=200))
    box.user.deliver(spam(1), to="junk")
    box.run()
    for source, target in (("Work", "junk"), ("junk", "Work")):
        box.user.drag(good(1), source, target)
        box.run()
    assert box.learned() == (1, 1)


def test_a_rescue_that_leaves_too_few_spam_lessons_brings_nothing_back(box):
    box.delivered(spam(1, From="other@spam.example"))
    for message in many(spam, 3):
        box.user.drag(message, "junk", "inbox")
    box.run()
    assert not box.status()["ready"]
    assert box.places(spam(1)) == "junk"


def test_a_rescue_to_a_folder_that_holds_good_mail(new_box):
    box = new_box()
    box.user.create("Projects")
    box.user.deliver(*many(good, 6, start=1), to="Projects", flags=[SEEN])
    box.user.deliver(good(50), to="trash")
    box.fill().once()
    box.user.drag(spam(1000), "junk", "Projects")
    box.run()
    assert box.learned() == (-1, 7)


def test_a_rescue_is_learned_though_the_server_copies_expunged_mail_to_trash(box):
    box.user.copy(spam(1000), "junk", "inbox")
    box.user.drag(spam(1000), "junk", "trash")
    box.run()
    assert box.learned() == (-1, 1)


def test_many_messages_dragged_back_to_their_folder_are_all_rescued(new_box):
    box = new_box()
    box.user.deliver(*many(good, 20, start=1), to="archive", flags=[SEEN])
    box.fill().once()
    before = box.export()
    box.user.empty("archive", into="junk")
    box.once()
    for message in many(good, 20, start=1):
        box.user.drag(message, "junk", "archive")
    box.run()
    assert box.export() == before


def test_good_mail_is_learned_from_own_folders_but_not_from_one_like_trash(new_box):
    box = new_box()
    for name in ("Work", "Mixed", "Unread"):
        box.user.create(name)
    box.user.deliver(*many(spam, 12), to="junk")
    box.user.deliver(*many(good, 45), to="Work", flags=[SEEN])
    box.user.deliver(*many(good, 8, 1), *many(spam, 4, 1), to="Mixed", flags=[SEEN])
    box.user.deliver(*many(novel, 8), to="Unread")
    box.run()
    assert box.learned() == (0, 0)


def test_presumed_lessons_are_withdrawn(new_box):
    box = new_box()
    box.user.deliver(*many(novel, 2, start=1), *many(good, 3, start=1))
    box.fill().once()
    assert box.learned() == (0, 5)
    box.user.flag(good(1), SEEN)
    box.user.drag(good(1), "inbox", "trash")
    box.user.drag(good(2), "inbox", "trash")
    box.user.drag(good(3), "inbox", "archive")
    box.run()
    assert box.learned() == (0, 4)
    box.delivered(*many(novel, 6))
    for message in many(novel, 6):
        box.user.drag(message, "inbox", "junk")
    box.run()
    assert box.learned() == (6, 2)


def test_mail_read_in_junk_and_left_there_is_no_lesson(box):
    box.user.deliver(spam(1), spam(2))
    box.once()
    box.user.flag(spam(1), SEEN, folder="junk")
    box.configure({"settle_days": 0})
    box.run()
    assert box.learned() == (1, 0)


def test_a_correspondents_old_message_is_relabelled(box, monkeypatch):
    letter = good(1, From="friend@far.example")
    box.user.deliver(good(2, From=box.username, To="friend@far.example"), to="sent")
    box.user.deliver(letter, flags=[SEEN])
    for days in (0, 4, 100):
        days_pass(monkeypatch, days)
        box.once()
    assert box.learned() == (0, 1)
    box.user.drag(letter, "inbox", "junk")
    box.run()
    assert box.learned() == (1, 0)


def test_a_possible_rescue_survives_settling_and_a_sweep(box):
    box.user.deliver(spam(1), to="junk", date=datetime.now(UTC) - timedelta(hours=1))
    box.user.deliver(good(1))
    box.user.drag(spam(1), "junk", "inbox")
    box.once()
    box.user.flag(spam(1), SEEN)
    box.configure({"settle_days": 0})
    box.once()
    assert box.cli("sweep", "--yes").status == 0
    assert box.user.where(spam(1)) == ["inbox"]


@pytest.mark.parametrize("days", [3, 400, -3])
def test_a_wrong_clock_stops_no_filtering(new_box, monkeypatch, days):
    days_pass(monkeypatch, days)
    box = new_box().train()
    box.user.deliver(spam(1))
    box.run()
    assert box.user.where(spam(1)) == ["junk"]


def test_mail_that_the_server_withholds_for_hours_is_filtered_in_the_end(box, monkeypatch):
    box.user.deliver(spam(1))
    box.relay.before = lambda command: "BODY.PEEK[]" in command and "NO Server Unavailable. 15"
    for _ in range(8):
        box.cli("run", "--once")
        days_pass(monkeypatch, 1 / 48)
    assert [item["reason"] for item in box.cli("review", "--json").json()] == ["unreadable"]
    box.relay.before = lambda command: None
    days_pass(monkeypatch, 1 / 8)
    box.run()
    assert box.user.where(spam(1)) == ["junk"]


def test_half_a_character_in_a_header_stops_nothing(box):
    half = "=?utf-7?Q?x+2D0-?="
    box.user.deliver(spam(1, Subject=half, List_Id=half, From=f"{half} <a@spam.example>"), spam(2))
    box.run()
    assert box.user.where(spam(1)) == box.user.where(spam(2)) == ["junk"]


SPLICES = (
    *(b"=?utf-7?Q?+2D0-?=", b"=?x?B?====?=", b"=?utf-16?b?2D0=?=", b"=?unicode_escape?q?\\ud800?="),
    *(b"\xff\xfe", b"\xed\xa0\x80", b"\x1b$B", b"~{", b'"', b"(((", b"<", b"\\", b"\r", b"\r\n "),
    *(b"; boundary*=utf-8''%0A%0A", b"; charset*0*=idna''x", b"\r\n\r\n--b\r\n", b"9" * 5000),
    *(b"<style>*{color:", b"xn--", b"@", b"%00", b"&#xD800;", b"http://[", b"{99}\r\n"),
)


def mutated(chance, number):
    body = (
        "--b\r\nContent-Type: text/html; charset=gbk\r\nContent-Transfer-Encoding: base64\r\n\r\n"
        + base64.b64encode(
            '<p style="color:red">发票 <a href="//a.example">x'.encode("gbk")
        ).decode()
        + "\r\n--b\r\nContent-Type: text/plain; name=a.txt\r\n\r\nplain http://b.example\r\n--b--"
    )
    raw = good(
        number,
        body=body,
        Content_Type="multipart/mixed; boundary=b",
        Authentication_Results="mx; dkim=pass header.d=good.example",
        List_Id="News <news.good.example>",
        Return_Path="<>",
    ).raw
    for _ in range(chance.randint(1, 8)):
        place = chance.randrange(len(raw))
        raw = raw[:place] + chance.choice(SPLICES) + raw[place + chance.choice((0, 0, 3, 40)) :]
    return Mail("", raw)


def test_mutated_mail_stops_no_stage_of_a_pass(box):
    chance = random.Random(7)
    for folder in ("inbox", "junk", "sent"):
        box.user.deliver(*(mutated(chance, number) for number in range(100)), to=folder)
    box.user.deliver(spam(1))
    assert box.once().err == ""
    assert box.user.where(spam(1)) == ["junk"]
    assert box.learned()[0] > 90
    for command in ("review", "export", "status", "sweep"):
        assert box.cli(command).status == 0
