"""Servers that are odd, limited or failing, and mail that is."""

import base64
import json
from dataclasses import replace

import pytest

from imapspam.config import Account
from imapspam.imap.folders import Listed, assign_roles
from imapspam.imap.wire import format_set, uid_sets
from imapspam.sync.decide import first_run
from tests.support.box import LONG, Box, peak_megabytes
from tests.support.mail import Mail, good, many, spam
from tests.support.profiles import PROFILES, Profile
from tests.support.relay import Cut
from tests.support.user import DELETED, SEEN


@pytest.mark.parametrize("junk", ["Junk Email", "INBOX/Junk", "垃圾邮件", "SPAM"])
def test_junk_is_found_by_name(new_box, junk):
    box = new_box(Profile(junk=junk, trash="垃圾桶")).train()
    box.user.deliver(spam(1))
    box.user.drag(spam(1000), "junk", "trash")
    box.run()
    assert (box.user.where(spam(1)), box.learned(), box.relay.count("CREATE")) == (
        ["junk"],
        (0, 0),
        0,
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"INBOX.Junk": "", "INBOX.Trash": "", "INBOX.Trash.Old": ""}, "junk trash trash"),
        (
            {"Junk": "", "Odd": "\\junk", "Odd.Sub": "", "Work.Spam": ""},
            "junk junk ignored ignored",
        ),
        ({"Bulk": "", "Spam": "\\junk"}, "ignored junk"),
        ({"&V4NXPnux-": ""}, "trash"),
        ({"&V4NXPnux-": "", "&XfJSIJZk-": ""}, "junk trash"),
        ({"&Xn9USpCuTvY-": "", "R&D x": ""}, "ignored other"),
    ],
)
def test_folder_roles(names, expected):
    roles = assign_roles(
        [Listed(name, ".", frozenset([flag])) for name, flag in names.items()], Account("me")
    )
    assert [roles[name] for name in names] == expected.split()


def test_junk_is_created_only_when_there_is_none(new_box):
    box = new_box()
    box.user.client.delete_folder("Junk")
    box.cli("run", "--once", "--dry-run")
    assert not box.user.client.folder_exists("Junk")
    box.run()
    assert box.user.client.folder_exists("Junk") and box.relay.count("CREATE") == 1


def test_folders_can_be_set_in_the_config(new_box):
    box = new_box(Profile(junk="可疑", trash="Gone"))
    box.configure(junk_folder="可疑", trash_folder="gone")
    box.train().user.empty("junk", into="trash")
    box.run()
    assert box.learned() == (0, 0)
    box.configure(junk_folder="Typo")
    outcome = box.cli("run", "--once")
    assert outcome.status == 1 and "Typo (junk_folder) is not on the server" in outcome.err


def test_a_pass_that_finds_nothing_lists_no_folders(anywhere):
    box = anywhere.train()
    box.once()
    box.relay.commands.clear()
    box.once()
    searches_in_vain = box.relay.profile.useless_search  # so it cannot tell that Junk is unchanged
    assert box.relay.count("LIST") == searches_in_vain


def test_a_renamed_or_deleted_junk_is_noticed_with_no_new_mail(box):
    box.run()
    box.user.client.rename_folder("Junk", "Spam")
    box.user.folders["junk"] = "Spam"
    box.user.drag(good(1000), "inbox", "junk")
    box.run()
    assert (box.learned(), box.relay.count("CREATE")) == ((1, -1), 0)
    box.user.client.select_folder("INBOX")
    box.user.client.delete_folder("Spam")
    box.once()
    assert box.user.client.folder_exists("Junk")


def test_a_better_junk_takes_over_before_anything_is_moved(new_box):
    box = new_box(Profile(junk="Bulk", role_flags="")).train()
    box.run()
    box.user.create("Junk")
    box.user.deliver(spam(2), to="Junk")
    box.user.deliver(spam(1))
    box.run()
    assert (box.user.where(spam(1)), box.learned()) == (["Junk"], (1, 0))
    box.user.drag(good(1000), "inbox", "Junk")
    box.run()
    assert box.learned() == (2, -1)


@pytest.mark.parametrize("profile", ["dovecot", "icloud"])
@pytest.mark.parametrize("refusal", ["NO [OVERQUOTA] full", "NO [TRYCREATE] no such folder"])
def test_a_refused_move_leaves_the_message_and_names_the_folder(new_box, profile, refusal):
    box = new_box(profile).train()
    box.user.deliver(spam(1))
    box.relay.before = lambda command: command.startswith(("UID MOVE", "UID COPY")) and refusal
    outcome = box.cli("run", "--once")
    assert outcome.status == 1 and "put mail into Junk" in outcome.err
    assert box.user.where(spam(1)) == ["inbox"]
    box.relay.before = lambda command: None
    box.run()
    assert box.user.where(spam(1)) == ["junk"]


def test_a_copy_that_never_shows_leaves_the_original(new_box):
    box = new_box("icloud").train()
    box.user.deliver(spam(1))
    box.relay.before = lambda command: command.startswith("UID COPY") and "OK done"
    box.run()
    assert (box.user.where(spam(1)), box.relay.count("UID COPY")) == (["inbox"], 1)


@pytest.mark.parametrize(
    ("profile", "left_flagged"), [("icloud", ["good-1000"]), ("bare", ["good-1000", "spam-1"])]
)
def test_the_users_deleted_mail_is_never_expunged(new_box, profile, left_flagged):
    box = new_box(profile).train()
    box.user.flag(good(1000), DELETED)
    box.user.deliver(spam(1))
    box.run()
    assert [key for _, key, flags in box.user.rows("inbox") if DELETED in flags] == left_flagged
    assert box.user.where(spam(1)) == ["junk"]


def test_mail_read_while_it_is_being_scored_stays(box):
    box.user.deliver(spam(1))
    box.relay.before = lambda command: command.startswith("SELECT") and box.user.flag(spam(1), SEEN)
    box.run()
    assert box.user.where(spam(1)) == ["inbox"]


def test_uids_from_before_a_rebuild_are_never_used(new_box):
    box = new_box("pymap").train()  # Dovecot cannot rebuild an inbox under a live session
    box.user.deliver(spam(1))

    def rebuild_once(command):
        if command.startswith("SELECT") and box.relay.count("SELECT") == 1:
            box.user.destroy(good(1000), "inbox")
            box.user.deliver(good(1))  # takes over the UID that the spam had
            box.rebuild("inbox")

    box.relay.before = rebuild_once
    outcome = box.cli("run", "--once")
    assert box.user.where(good(1)) == ["inbox"]
    assert outcome.status == 1 and "INBOX has just been rebuilt" in outcome.err
    box.run()
    assert (box.user.where(spam(1)), box.user.where(good(1))) == (["junk"], ["inbox"])


def test_another_filter_moving_a_rescue_back_starts_no_fight(box):
    box.user.deliver(spam(1))
    box.run()
    for source, target in (("junk", "inbox"), ("inbox", "junk"), ("junk", "inbox")):
        box.user.drag(spam(1), source, target)
        box.run()
        assert box.user.where(spam(1)) == [target]
    assert box.relay.count("UID MOVE") == 1


def covers(command, uid):
    bounds = [[int(n) for n in part.split(":")] for part in command.split()[2].split(",")]
    return any(part[0] <= uid <= part[-1] for part in bounds)


@pytest.mark.parametrize("item", ["BODY.PEEK[HEADER]", "BODY.PEEK[]"])
@pytest.mark.parametrize("failure", ["NO [UNAVAILABLE] server error", "hang up"])
def test_a_message_that_cannot_be_fetched_is_reported_once(box, item, failure):
    mail = many(spam, 6, start=1)
    box.user.deliver(*mail)
    [broken] = box.user.uids(mail[3], "inbox")

    def fail(command):
        if item in command and covers(command, broken):
            if failure == "hang up":
                raise Cut
            return failure
        return None

    box.relay.before = fail
    assert f"message {broken} in INBOX cannot be read" in box.once().err
    assert [box.user.where(message) for message in mail] == [["junk"]] * 3 + [["inbox"]] + [
        ["junk"]
    ] * 2
    assert [box.once().err for _ in range(3)] == [""] * 3
    box.relay.commands.clear()
    box.once()
    assert box.relay.count("UID FETCH") == 0


@pytest.mark.parametrize("item", ["BODY.PEEK[HEADER]", "BODY.PEEK[]"])
def test_a_passing_fetch_failure_is_made_good(box, item):
    box.user.deliver(spam(1))
    box.relay.before = lambda command: item in command and "NO [UNAVAILABLE] try later"
    box.once()
    box.relay.before = lambda command: None
    box.run()
    assert box.user.where(spam(1)) == ["junk"]


def test_a_folder_that_will_not_open_stops_nothing(box):
    box.relay.before = lambda command: "Archive" in command and "NO [NOPERM] not yours"
    box.user.deliver(spam(1))
    box.run()
    assert box.user.where(spam(1)) == ["junk"]


def test_malformed_mail_is_filtered_and_attachments_alone_are_learned(box):
    odd = spam(1, From="(((" * 600, To='"<@,>', Cc="a@b@c;;:")
    contradicting = spam(
        2,
        body=spam(2).raw[-300:] + "发票".encode("gbk"),
        Content_Type="text/plain; charset=us-ascii",
    )
    box.user.deliver(odd, contradicting)
    only_a_file = {
        "body": "AAAA",
        "Content_Type": "application/zip; name=invoice.zip",
        "From": "x@files.example",
        "Subject": None,
    }
    box.user.deliver(*(spam(n, **only_a_file) for n in range(10, 20)), to="junk")
    box.run()
    box.user.deliver(spam(4, **only_a_file))
    box.run()
    assert [box.user.where(spam(number)) for number in (1, 2, 4)] == [["junk"]] * 3
    assert box.learned() == (10, 0)


def test_mail_sliding_through_a_limited_view_changes_nothing(new_box):
    box = new_box(replace(PROFILES["yahoo"], window=45))
    box.user.deliver(*many(spam, 3, start=1))  # out of view from the start
    before = box.train().export()
    box.user.deliver(*many(good, 5, start=1))
    box.run()
    for message in many(good, 8):
        box.user.destroy(message, "inbox")
    box.user.deliver(spam(9))
    box.run()
    assert [box.user.where(spam(number)) for number in (1, 2, 3, 9)] == [["inbox"]] * 3 + [["junk"]]
    assert box.export() == before


@pytest.mark.parametrize("profile", ["dovecot", "gmail"])
def test_the_first_run_is_topped_up_without_the_users_own_mail(new_box, monkeypatch, profile):
    monkeypatch.setattr(first_run, "LESSONS_OF_EACH_KIND", 20)
    box = new_box(profile)
    box.user.deliver(*many(spam, 25), to="junk")
    box.user.deliver(*many(good, 8))
    box.user.deliver(*many(good, 15, start=1), to="archive")
    box.user.deliver(good(50, From="alias@example.net"), to="sent")
    box.user.deliver(good(51, From="alias@example.net"), good(52, From=box.username), to="archive")
    box.run()
    assert (box.status()["spam"], box.status()["ham"]) == (20, 20)
    senders = {
        json.loads(envelope)["sender"]
        for (envelope,) in box.sql("SELECT envelope FROM messages JOIN lessons USING (identity)")
    }
    assert senders.isdisjoint({"alias@example.net", box.username})


def test_an_old_copy_elsewhere_is_no_rescue_when_junk_is_emptied(box):
    box.user.deliver(spam(1), to="archive")  # a server rule keeps a copy of everything
    box.user.deliver(spam(1))
    box.run()
    box.user.empty("junk")
    box.run()
    assert box.learned() == (0, 0)


def test_a_huge_folder_is_read_in_bounded_batches(new_box):
    box = new_box("yahoo")
    box.user.deliver(*many(good, 15_000 if LONG else 2_300, start=5000), flags=[SEEN])
    box.fill().once()
    box.user.deliver(*(kind(number) for number in range(1, 400) for kind in (spam, good)))
    box.once()  # the relay refuses a line over 1,000 bytes or a range over 1,000 messages
    assert (box.status()["ham"], len(box.user.rows("junk"))) == (2000, 12 + 399)
    box.relay.commands.clear()
    box.once()
    assert len(box.relay.commands) <= 10


def test_uid_sets_stay_short_among_150_000_messages():
    uids = [uid for uid in range(10**9, 10**9 + 225_000) if uid % 3 and uid % 1000 > 3]
    groups = list(uid_sets(uids))
    assert [uid for group in groups for uid in group] == uids
    assert max(len(format_set(group)) for group in groups) < 800


def heavy_mail():
    nested = "".join(
        f"--{n}\r\nContent-Type: multipart/mixed; boundary={n + 1}\r\n\r\n" for n in range(3000)
    )
    attachment = (
        b"--0\r\nContent-Type: application/zip\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    )
    mixed = {"Content_Type": "multipart/mixed; boundary=0"}
    return [
        good(1, body=attachment + base64.encodebytes(bytes(40 << 20)), **mixed),
        good(2, body="a" * 3_000_000),
        good(3, body="啊" * 3_000_000),
        good(4, body="<div>" * 500_000, Content_Type="text/html"),
        good(5, body="--0\r\n\r\npart\r\n" * 50_000, **mixed),
        good(6, body=nested, **mixed),
        good(7, Subject="long " * 210_000),
        good(
            8,
            body="".join(f"<b x={n}>" for n in range(2000)).join(["<p>", "<p>x" * 2000]),
            Content_Type="text/html",
        ),
        Mail("", b"\r\n"),
    ]


def test_heavy_mail_stays_within_memory_and_holds_nothing_up(box):
    box.user.deliver(*heavy_mail(), spam(1))
    assert peak_megabytes(box.command("run", "--once")) < 300
    assert box.user.where(spam(1)) == ["junk"]


def test_another_mailbox_under_the_same_account_name_is_matched_by_identity(box, dovecot, tmp_path):
    with Box.on(dovecot, tmp_path / "other", like=box) as other:  # equal UIDVALIDITY, as at NetEase
        other.user.deliver(spam(1))
        box.user.deliver(good(1))
        box.once()
        box.configure(username=other.username)
        box.once()
        assert other.user.where(spam(1)) == ["junk"]
