"""Trusted senders, corrections, and the commands for looking and taking back."""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from imapspam.review import by_hand
from tests.support.box import PROGRAM
from tests.support.mail import good, many, novel, spam
from tests.support.relay import Cut
from tests.support.terminal import converse
from tests.support.user import SEEN

FORGED = "mx.example.com; spf=fail smtp.mailfrom=far.example; dmarc=fail"


def test_people_you_write_to_are_safe_unless_forged(box):
    box.user.deliver(
        good(1, From=box.username, To=f"A <Friend@far.example>, {box.username}"), to="sent"
    )
    friend = {"From": "friend@far.example"}
    added_below = f"{FORGED}\r\nAuthentication-Results: x; dmarc=pass"
    safe = (
        spam(1, **friend),
        spam(2, In_Reply_To="<1@good.example>"),
        spam(3, **friend, Authentication_Results="mx; spf=fail; dkim=pass"),
    )
    unsafe = (
        spam(4, **friend, Authentication_Results=added_below),
        spam(5, From=box.username),
        spam(6, From='"friend@far.example" <x@spam.example>'),
        spam(7, In_Reply_To="<1000@good.example>"),
    )
    assert box.delivered(*safe, *unsafe) == "inbox inbox inbox junk junk junk junk"


def test_allow_and_block_and_a_drag_outranks_them(box):
    box.configure(
        {
            "allow": ["Shop.example", "boss@bad.example"],
            "block": ["@bad.example", "ads@shop.example"],
        }
    )
    allowed = spam(1, From="a@mail.shop.example"), spam(2, From="boss@bad.example")
    others = (
        good(3, From="x@bad.example"),
        good(4, From="ads@shop.example"),
        spam(5, From="a@notshop.example"),
    )
    assert box.delivered(*allowed, *others) == "inbox inbox junk junk junk"
    box.user.drag(allowed[0], "inbox", "junk")
    box.user.drag(others[0], "junk", "inbox")
    box.run()
    assert (box.user.where(allowed[0]), box.user.where(others[0]), box.learned()) == (
        ["junk"],
        ["inbox"],
        (1, 1),
    )


def test_the_rest_of_a_campaign_follows_a_drag(anywhere):
    box = anywhere.train()
    assert box.delivered(novel(1), novel(2), novel(3), good(1)) == "inbox inbox inbox inbox"
    box.user.flag(novel(3), SEEN)
    box.user.drag(novel(1), "inbox", "junk")
    box.run()
    assert [box.user.where(m) for m in (novel(2), novel(3), good(1))] == [
        ["junk"],
        ["inbox"],
        ["inbox"],
    ]
    assert box.status()["last_30_days"] == {"caught": 1, "missed": 1, "rescued": 0}


def test_a_dry_run_prints_the_real_plan_and_changes_nothing(new_box):
    box = new_box().fill()
    assert "would learn 12 spam and 45 good" in box.cli("run", "--once", "--dry-run").out
    assert not (box.folder / "state").exists()
    box.once()
    box.user.deliver(spam(1), good(1))
    box.user.drag(good(1000), "inbox", "junk")
    before = box.user.snapshot(), box.database.read_bytes()
    plan = box.cli("run", "--once", "--dry-run").out
    assert (box.user.snapshot(), box.database.read_bytes()) == before
    done = box.once().out
    assert "would leave (ham" in plan and done.count("\n") == 2
    assert all(
        line in plan
        for line in done.replace("moved", "would move")
        .replace("learned", "would learn")
        .splitlines()
    )


def test_review_puts_the_doubtful_first_and_explain_says_why(box):
    half_and_half = good(
        2, body=spam(2).raw[-330:], From="x@spam.example", Subject="cheap notes", Received=None
    )
    box.user.deliver(spam(1), good(1), half_and_half)
    box.once()
    box.user.deliver(good(3, Subject="wanted"), to="junk")
    box.configure({"threshold": 9})
    box.user.deliver(spam(4))
    box.once()
    listing = box.cli("review", "--json").json()
    assert (listing[0]["subject"], listing[0]["doubt"], listing[0]["place"]) == (
        "wanted",
        "looks good",
        "junk",
    )
    assert (listing[1]["doubt"], listing[1]["place"]) == ("unsure", "inbox")
    assert listing[-1]["doubt"] is None
    moved = next(item for item in listing if item["state"] == "junked")
    text = box.cli("explain", moved["id"]).out
    assert "In Junk" in text and "because of its score" in text and "Clues for spam" in text
    box.user.empty("junk")
    gone = box.cli("explain", moved["id"])
    assert gone.status == 0 and "In Junk" in gone.out and "no longer" in gone.err
    assert box.cli("explain", "abcdef12").status == 2


def test_undo_puts_back_the_last_moves_for_good_and_teaches_nothing(anywhere):
    box = anywhere.train()
    assert box.delivered(spam(1)) == "junk"
    assert box.delivered(spam(2), spam(3), spam(4)) == "junk junk junk"
    box.user.drag(spam(4), "junk", "trash")
    before = box.export()
    assert box.cli("undo").status == 2
    assert "put 2 back" in box.cli("undo", "--yes").out
    assert box.cli("undo", "--yes").out == "nothing to undo\n"
    box.run()
    assert box.export() == before
    box.user.deliver(spam(5), to="junk")  # makes it look at recent mail again
    box.run()
    assert [box.user.where(spam(number))[0] for number in (1, 2, 3, 4)] == [
        "junk",
        "inbox",
        "inbox",
        "trash",
    ]


def test_an_interrupted_undo_is_finished_by_the_next_pass(new_box):
    box = new_box("icloud").train()
    box.delivered(spam(1))

    def cut(command):
        if command.startswith("UID COPY"):
            raise Cut

    box.relay.after = cut
    assert box.cli("undo", "--yes").status == 1
    box.relay.after = lambda command: None
    box.run()
    assert (box.user.where(spam(1)), box.learned()) == (["inbox"], (0, 0))


@pytest.mark.parametrize("profile", ["pymap", "netease"])
def test_sweep_moves_old_spam_only_after_confirmation(new_box, profile):
    box = new_box(profile)
    box.user.deliver(spam(1), spam(2), flags=[SEEN])
    box.user.deliver(spam(3), flags=[b"\\Flagged"])
    box.train()
    assert len(box.cli("sweep", "--json").json()) == 2
    assert "add --yes" in box.cli("sweep").out and box.user.where(spam(1)) == ["inbox"]
    assert "moved 2" in box.cli("sweep", "--yes").out
    box.run()
    assert [box.user.where(message)[0] for message in many(spam, 3, start=1)] == [
        "junk",
        "junk",
        "inbox",
    ]
    box.cli("undo", "--yes")
    assert box.user.where(spam(1)) == ["inbox"] and box.cli("sweep", "--json").json() == []


def test_search_and_undo_by_id(box):
    box.delivered(spam(1, Subject="Große cheap pills"), spam(2, From="x@pills.example"), spam(3))
    [first] = box.cli("review", "--json", "--search", "GROSSE").json()
    [second] = box.cli("review", "--json", "--search", "@pills.").json()
    assert box.cli("undo", first["id"], "abcdef12").status == 2
    assert box.places(spam(1)) == "junk"
    assert "put 2 back" in box.cli("undo", first["id"], second["id"].upper()).out
    assert box.places(spam(1), spam(2), spam(3)) == "inbox inbox junk"
    assert box.status()["last_30_days"]["caught"] == 1
    assert "is not in Junk" in box.cli("undo", first["id"]).err


def test_mail_that_was_passed_over_is_listed_with_the_reason(box):
    box.user.deliver(good(1), date=datetime.now(UTC) - timedelta(days=5))
    box.user.deliver(good(2), flags=[SEEN])
    box.run()
    assert {item["reason"] for item in box.cli("review", "--json").json()} == {
        "old",
        "already-read",
    }


def test_explain_adds_up_and_agrees_with_review(box):
    box.delivered(good(1))
    box.user.flag(good(1), b"Junk")  # as a mail client's filter does, which leaves it in doubt
    box.user.drag(good(1), "inbox", "junk")
    box.run()
    listed = box.cli("review", "--json").json()[0]
    found = box.cli("explain", "--json", listed["id"]).json()
    assert sum(part["effect"] for part in found["parts"]) == pytest.approx(found["score"], abs=1e-5)
    assert found["score_without_lesson"] == listed["score"]
    text = box.cli("explain", listed["id"]).out
    assert f"scores {listed['score']:+.2f}, which `review` goes by" in text
    assert 'the word "' in text and "order:" not in text


def test_sweep_lets_the_user_pick(new_box):
    box, mail = new_box(), many(spam, 4, start=1)
    box.user.deliver(*mail)
    box.train()
    offered = [item["id"] for item in box.cli("sweep", "--json").json()]
    converse(box.command("sweep"), [("Move which", "9"), ("Move which", "１， 3－４")])
    assert [item["id"] for item in box.cli("sweep", "--json").json()] == offered[1:2]
    assert "moved 1" in box.cli("sweep", offered[1]).out
    assert box.places(*mail) == "junk junk junk junk"


def test_sweep_offers_mail_that_was_read_and_kept_only_if_it_is_clearly_spam(box, monkeypatch):
    monkeypatch.setattr(by_hand, "CLEAR_MARGIN", 9)
    box.user.deliver(spam(1), flags=[SEEN])
    box.user.deliver(spam(2, Subject="unread"), date=datetime.now(UTC) - timedelta(days=5))
    box.run()
    assert [item["subject"] for item in box.cli("sweep", "--json").json()] == ["unread"]


def in_a_terminal(command, **environment):
    script = "import pty, sys; pty.spawn(sys.argv[1:])"
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80", **environment}
    return subprocess.run(
        [sys.executable, "-c", script, *command],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    ).stdout


def test_escape_codes_and_markup_in_a_subject_stay_text(box):
    box.user.deliver(
        spam(1, Subject="=?utf-8?q?[red]x=1B[2J=C2=9B=E2=80=AE=0Ay?= 发票" + "优惠" * 60)
    )
    box.user.deliver(good(1), to="junk")
    piped = box.once().out + box.cli("review", "--all").out + box.cli("undo").out
    piped += box.cli("explain", box.cli("review", "--json").json()[-1]["id"]).out
    coloured, plain = (
        in_a_terminal(box.command("review", "--all"), **extra) for extra in ({}, {"NO_COLOR": "1"})
    )
    for text in (piped, coloured):
        assert "[red]x\\x1b[2J" in text and not any(
            code in text for code in ("\x1b[2J", "\x9b", "\u202e")
        )
    assert "\x1b[33m" in coloured and "\x1b[33m" not in plain and "\x1b" not in piped


def test_an_idle_pass_loads_nothing_heavy(box):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *box.command("run", "--once")[1:]],
        capture_output=True,
        text=True,
    )
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "imapclient" in loaded
    assert loaded.isdisjoint(
        {"jieba", "rjieba", "apscheduler", "numpy", "keyring", "rich", "chardet"}
    )


def test_the_demo_tells_its_story_and_leaves_nothing(tmp_path):
    done = subprocess.run(
        [*PROGRAM, "demo"],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])
    outcomes = [line.split()[0] for line in done.stdout.splitlines() if line.startswith(" ")]
    assert (
        " ".join(outcomes) == "learned moved moved left left left learned moved moved learned left"
    )


def test_review_shows_the_doubtful_and_the_rest_on_request(box):
    box.user.deliver(good(1, Subject="wanted"), to="junk")
    box.delivered(spam(1, Subject="cheap pills"))
    brief, whole, found = (
        box.cli("review", *options).out for options in ([], ["--all"], ["--search", "pills"])
    )
    assert "wanted" in brief and "cheap pills" not in brief and "--all" in brief
    assert "cheap pills" in whole and "cheap pills" in found
    assert len(box.cli("review", "--json").json()) == 2


def test_explain_leaves_out_punctuation_and_filler_words(new_box, tmp_path):
    box = new_box()
    text = "this is the : jackpot ; 这 是 发票"
    box.user.deliver(*(spam(number, body=text) for number in range(12)), to="junk")
    box.user.deliver(*many(good, 45), flags=[SEEN])
    box.once()
    (tmp_path / "a.eml").write_bytes(spam(99, body=text, Subject="is the").raw)
    words = re.findall(r'"(.+)"', box.cli("explain", tmp_path / "a.eml").out)
    assert {"jackpot", "发票"} <= set(words)
    assert set(words).isdisjoint({"this", "is", "the", "is the", ":", ";", "这", "是"})
