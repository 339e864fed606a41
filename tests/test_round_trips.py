"""What a pass costs in round trips, and that asking ahead changes nothing but that."""

import re
from contextlib import closing

import pytest

from imapspam.credentials import Credential
from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap import commands, connection
from imapspam.imap.mailbox import Mailbox
from imapspam.sync import foreseeing
from tests.support.box import Box, eventually
from tests.support.direct import account_of, mailbox_of
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.mail import good, many, spam
from tests.support.relay import Cut
from tests.support.user import SEEN

EVERYDAY = (good(1), spam(1), good(2))
EXAMINE_INBOX, EXAMINE_JUNK = commands.opening("INBOX"), commands.opening("Junk")
[FLAGS] = commands.flags([1, 2, 3])


def settled(box):
    """Trains, and gets the first survey of every folder out of the way."""
    box.train().once()
    return box


def round_trips(box, *mail):
    """Of a pass after this mail has come. The login counts, and the greeting does not."""
    box.user.deliver(*mail)
    box.relay.round_trips = 0
    box.relay.commands.clear()
    box.once()
    return box.relay.round_trips


@pytest.mark.parametrize(
    ("profile", "quiet", "only_good", "everyday"),
    [
        ("dovecot", 2, 4, 7),
        ("outlook", 2, 4, 7),
        ("yahoo", 2, 4, 7),
        ("qq", 5, 7, 10),  # its SEARCH cannot show that Junk is unchanged
        ("netease", 2, 4, 11),  # these two copy, and then remove
        ("icloud", 2, 4, 12),
        ("gmail", 2, 8, 15),  # All Mail changes too
    ],
)
def test_the_round_trips_of_a_pass(new_box, profile, quiet, only_good, everyday):
    box = settled(new_box(profile))
    costs = round_trips(box), round_trips(box, good(9)), round_trips(box, *EVERYDAY)
    assert costs == (quiet, only_good, everyday)
    assert box.places(*EVERYDAY) == "inbox junk inbox"


def test_the_round_trips_of_a_drag_and_of_much_mail(new_box):
    box = settled(new_box())
    box.user.drag(good(1000), "inbox", "junk")
    assert (round_trips(box), box.learned()) == (6, (1, -1))
    assert round_trips(box, *many(spam, 100, start=1), *many(good, 200, start=1)) == 9


@pytest.mark.parametrize("profile", ["dovecot", "outlook"])
def test_many_folders_cost_no_more_round_trips(new_box, profile):
    box = new_box(profile)
    for number in range(60):
        box.user.client.create_folder(f"Project {number}")
    assert (round_trips(settled(box)), box.relay.count("LIST")) == (2, 0)
    assert round_trips(box, *EVERYDAY) == 7


def test_a_large_inbox_is_not_opened_on_a_guess(new_box, monkeypatch):
    monkeypatch.setattr(foreseeing, "LARGE_INBOX", 10)
    box = settled(new_box())
    box.user.drag(good(1000), "inbox", "junk")
    round_trips(box)
    assert (box.relay.count(EXAMINE_INBOX), box.learned()) == (1, (1, -1))


def test_a_wrong_guess_at_the_new_uids_loses_no_mail(new_box):
    box = settled(new_box())
    box.user.deliver(spam(1), good(1), spam(2))
    box.user.destroy(good(1), "inbox")
    assert box.run().err == ""
    assert box.places(spam(1), spam(2)) == "junk junk"


@pytest.mark.parametrize("storage", ["maildir", "mdbox"])
def test_a_server_that_mixes_its_responses_is_understood(dovecot, tmp_path, storage):
    """With no relay to pass commands on singly, Dovecot works on several at once."""
    with Dovecot(storage) as server, Box.on(server, tmp_path / "box") as box:
        box.configure(port=server.port)
        mail = many(spam, 150, start=1)
        settled(box).user.deliver(*mail, good(1))
        assert box.once().err == ""
        marked = [key for _, key, flags in box.user.rows("junk") if b"imapspam-moved" in flags]
        assert marked == [message.key for message in mail]
        assert box.sql("SELECT count(*) FROM messages WHERE state = 'junked'") == [(150,)]


@pytest.fixture
def three(new_box):
    """Has three messages in the inbox and one in Junk."""
    box = new_box()
    box.user.deliver(*many(good, 3))
    box.user.deliver(spam(1), to="junk")
    return box


def flags_in(mailbox, folder):
    mailbox.open(folder)
    return {uid: row.flags - {"\\recent"} for uid, row in mailbox.flags([1, 2, 3]).rows.items()}


def test_each_answer_serves_its_own_folder(three):
    with mailbox_of(three) as mailbox:
        mailbox.ask_ahead([EXAMINE_JUNK, FLAGS, EXAMINE_INBOX, FLAGS])
        before = three.relay.round_trips
        assert [len(flags_in(mailbox, folder)) for folder in ("Junk", "INBOX")] == [1, 3]
        assert three.relay.round_trips == before


def test_a_question_that_was_not_foreseen_goes_to_the_callers_folder(three):
    with mailbox_of(three) as mailbox:
        mailbox.ask_ahead([EXAMINE_JUNK, EXAMINE_INBOX, FLAGS])
        assert len(flags_in(mailbox, "Junk")) == 1


def test_nothing_behind_a_folder_that_did_not_open_is_kept(three):
    with mailbox_of(three) as mailbox:
        mailbox.open("INBOX")
        three.relay.before = lambda command: command == EXAMINE_JUNK and "NO not now"
        mailbox.ask_ahead([EXAMINE_JUNK, FLAGS])  # this server stays in the inbox
        with pytest.raises(ServerError):
            mailbox.open("Junk")
        three.relay.before = lambda command: None
        assert len(flags_in(mailbox, "Junk")) == 1


def test_no_answer_outlives_a_change_of_ours(three):
    with mailbox_of(three) as mailbox:
        mailbox.open("INBOX", writable=True)
        mailbox.ask_ahead([commands.SEARCH_DELETED, FLAGS])
        mailbox.transfer([2], "Junk")
        assert list(mailbox.flags([1, 2, 3]).rows) == [1, 3]


def test_no_answer_is_older_than_the_one_before(three):
    with mailbox_of(three) as mailbox:
        mailbox.ask_ahead([EXAMINE_JUNK, FLAGS, EXAMINE_INBOX, FLAGS])
        three.user.flag(spam(1), SEEN, folder="junk")
        flags_in(mailbox, "INBOX")
        assert flags_in(mailbox, "Junk") == {1: {"\\seen"}}


def test_a_move_whose_pipeline_was_cut_is_not_sent_again(three):
    def cut(command):
        if command.startswith("UID MOVE"):
            raise Cut

    three.relay.after = cut
    with mailbox_of(three) as mailbox, pytest.raises(ConnectionLostError):
        mailbox.open("INBOX", writable=True)
        mailbox.transfer([2], "Junk", "imapspam-moved")
    assert three.relay.count("UID MOVE") == 1


@pytest.mark.parametrize("profile", ["dovecot", "netease"])
@pytest.mark.parametrize("mistreatment", ["cut", "drop", "BAD"])
def test_a_server_that_fails_pipelines_is_filtered_and_soon_gets_none(
    new_box, monkeypatch, profile, mistreatment
):
    monkeypatch.setattr(connection, "PROBE_SECONDS", 1)
    box = settled(new_box(profile))
    box.relay.pipelined = mistreatment
    logins = []
    for number in range(1, 5):
        round_trips(box, spam(number))
        assert box.places(spam(number)) == "junk"
        logins.append(box.relay.count("LOGIN"))
    assert logins == ([1] * 4 if mistreatment == "BAD" else [2, 2, 1, 1])


def test_pipelines_are_tried_again_after_a_day_and_after_a_single_cut(new_box):
    box = settled(new_box())

    def cost(mistreatment=None):
        box.relay.pipelined = mistreatment
        return round_trips(box)

    cost("cut")
    assert cost() == 2
    cost("cut")
    assert cost() == 2
    cost("cut")
    cost("cut")
    assert cost() > 2
    yesterday = "json_set(value, '$[1]', json_extract(value, '$[1]') - 86400)"
    box.sql(f"UPDATE notes SET value = {yesterday} WHERE key = 'lost_pipelines'")
    assert cost() == 2


def test_capabilities_are_asked_for_only_if_the_greeting_has_none(three):
    with mailbox_of(three):
        assert three.relay.count("CAPABILITY") == 0
    three.relay.rewrite = lambda response: re.sub(rb"^\* OK \[CAPA.*\]", b"* OK", response)
    with mailbox_of(three) as mailbox:
        assert three.relay.count("CAPABILITY") == 1 and mailbox.moves_atomically


def test_a_chore_is_done_while_the_reply_is_on_its_way(three):
    with closing(connection.Connection(account_of(three), Credential(PASSWORD))) as signed_in:
        mailbox, done = Mailbox(signed_in), []
        mailbox.open("Junk")
        mailbox.while_waiting(lambda: done.append(eventually(lambda: three.relay.count("SELECT"))))
        mailbox.open("INBOX", writable=True)
        mailbox.open("Junk")
    assert len(done) == 1
