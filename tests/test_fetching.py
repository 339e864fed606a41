"""Mail that the server cannot send, servers that can send nothing, and pipelines."""

import gzip
import random
from contextlib import closing, contextmanager

import pytest

from imapspam.credentials import Credential
from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap import connection
from imapspam.imap.dialogue import MAX_RECONNECTIONS, Dialogue
from imapspam.imap.fetching import Fetched
from imapspam.imap.wire import Response, parse_rows
from tests.support.direct import account_of, asks_for, mailbox_of
from tests.support.dovecot import PASSWORD
from tests.support.mail import good, many, spam
from tests.support.relay import Cut, CutAfter

UIDS = range(1, 31)
TROUBLE = [
    "NO [UNAVAILABLE] UID FETCH Server error while fetching messages",
    "NO Server Unavailable. 15",
    "BAD Request is throttled. Suggested Backoff Time: 299961 milliseconds",
    "NO [OVERQUOTA] Account exceeded command or bandwidth limits.",
    "NO [LIMIT] slow down",
]


@pytest.fixture
def thirty(new_box):
    box = new_box()
    box.user.deliver(*many(good, len(UIDS)))
    return box


def fetch(box, uids=UIDS):
    """Returns the UIDs that came, those refused and those postponed."""
    fetched = Fetched()
    with mailbox_of(box) as mailbox:
        mailbox.open("INBOX")
        for batch in mailbox.bodies(dict.fromkeys(uids, 1000)):
            fetched.add(batch)
        assert mailbox.flags([1]).rows  # the pass can go on
    return sorted(fetched.rows), sorted(fetched.refused), sorted(fetched.postponed)


def but(*uids):
    return [uid for uid in UIDS if uid not in uids]


def cut_inside(*uids, times=1000):
    left = [times]

    def rewrite(response):
        if left[0] and any(b"(UID %d BODY" % uid in response[:40] for uid in uids):
            left[0] -= 1
            return CutAfter(response[:200])
        return response

    return rewrite


@pytest.mark.parametrize("broken", [(1,), (17,), (30,), (5, 6, 7, 21)])
def test_a_hang_up_inside_a_message_blames_only_that_message(thirty, broken):
    thirty.relay.rewrite = cut_inside(*broken)
    assert fetch(thirty) == (but(*broken), list(broken), [])
    assert thirty.relay.count("LOGIN") <= 2 + 2 * len(broken)


@pytest.mark.parametrize("uids", [UIDS, [17]])
def test_one_cut_blames_no_message(thirty, uids):
    thirty.relay.rewrite = cut_inside(17, times=1)
    assert fetch(thirty, uids) == (list(uids), [], [])


def test_a_stall_inside_a_message_blames_only_that_message(thirty, monkeypatch):
    def stall(response):
        if b"(UID 17 BODY" in response[:40]:
            thirty.relay.links[-1].silent = True
        return response

    monkeypatch.setattr(connection, "READ_SECONDS", 1)
    thirty.relay.rewrite = stall
    assert fetch(thirty) == (but(17), [17], [])


def test_many_hang_ups_cost_a_bounded_number_of_logins(thirty):
    thirty.relay.rewrite = cut_inside(*UIDS[1::2])
    came, refused, postponed = fetch(thirty)
    assert refused and postponed and set(refused) <= set(UIDS[1::2])
    assert sorted(came + refused + postponed) == list(UIDS)
    assert thirty.relay.count("LOGIN") == 1 + MAX_RECONNECTIONS


def test_a_server_that_hangs_up_on_everything_blames_no_message(thirty):
    thirty.relay.rewrite = cut_inside(*UIDS)
    with pytest.raises(ServerError, match="would not send the mail in INBOX"):
        fetch(thirty)
    assert thirty.relay.count("LOGIN") <= 7


def test_uids_are_not_used_after_reconnecting_to_a_rebuilt_folder(thirty):
    cut = cut_inside(17, times=1)

    def rebuild(response):
        is_later = thirty.relay.count("LOGIN") > 1
        return response.replace(b"UIDVALIDITY ", b"UIDVALIDITY 1") if is_later else cut(response)

    thirty.relay.rewrite = rebuild
    with pytest.raises(ConnectionLostError):
        fetch(thirty)
    assert thirty.relay.count("UID FETCH") == 1


@pytest.mark.parametrize("reply", TROUBLE)
def test_passing_trouble_postpones_a_message_and_holds_up_no_other(thirty, reply):
    thirty.relay.before = lambda command: asks_for(command, 11) and reply
    assert fetch(thirty) == (but(11), [], [11])
    assert fetch(thirty, [11]) == ([], [], [11])


@pytest.mark.parametrize("reply", [*TROUBLE, "NO [SERVERBUG] Internal error occurred"])
def test_a_server_that_refuses_everything_is_an_error_and_is_not_hammered(thirty, reply):
    thirty.relay.before = lambda command: "BODY" in command and reply
    with pytest.raises(ServerError, match="would not send the mail"):
        fetch(thirty)
    assert thirty.relay.count("UID FETCH") <= 4


def test_a_long_run_of_refused_messages_holds_up_no_other(thirty):
    broken = list(range(2, 21))
    thirty.relay.before = lambda command: any(asks_for(command, u) for u in broken) and "NO corrupt"
    assert fetch(thirty) == (but(*broken), broken, [])


def test_a_truncated_compressed_file_stops_nothing(box):
    words = random.Random(1).randbytes(100_000).hex(" ")
    damaged = spam(2, body=words)
    box.user.deliver(spam(1), damaged, spam(3))
    mail = box.server.home(box.username) / "mail"
    [file] = [file for file in mail.glob("[cn][ue][rw]/*") if file.stat().st_size > len(words)]
    file.write_bytes(gzip.compress(file.read_bytes())[:80_000])
    assert "cannot be read" in box.once().err
    assert [box.user.where(spam(number)) for number in (1, 3)] == [["junk"]] * 2
    assert box.relay.count("LOGIN") > 2  # the server did hang up


def test_a_cut_while_reading_flags_never_looks_like_missing_mail(thirty):
    def cut(command):
        if "FLAGS" in command:
            raise Cut

    thirty.relay.before = cut
    with mailbox_of(thirty) as mailbox, pytest.raises(ConnectionLostError):
        mailbox.open("INBOX")
        mailbox.flags(UIDS)


def test_rows_are_read_in_any_order_of_items():
    rows = parse_rows(
        [
            Response(b"* 1 FETCH (BODY[]<0> \0 UID 7 FLAGS (UID 8))", [b"UID 9"]),
            Response(b"* 7 FETCH (FLAGS (\\Seen))"),
            Response(b'* 2 FETCH (X-LABEL "UID 3" UID 8 BODY[]<0> "")'),
        ]
    )
    assert {uid: row.content for uid, row in rows.items()} == {7: b"UID 9", 8: b""}
    assert "\\seen" not in rows[7].flags


@pytest.mark.parametrize(("profile", "kept"), [("dovecot", True), ("netease", False)])
def test_a_keyword_is_set_only_where_it_is_kept(new_box, profile, kept):
    box = new_box(profile)
    box.user.deliver(spam(1))
    with mailbox_of(box) as mailbox:
        mailbox.open("INBOX")
        assert not mailbox.keeps_keywords
        mailbox.open("INBOX", writable=True)
        mailbox.add_keyword([1], "imapspam-3fa9")
        box.relay.before = lambda command: "STORE" in command and "NO [LIMIT] too many keywords"
        mailbox.add_keyword([1], "imapspam-0000")
        assert mailbox.keeps_keywords == kept
    assert box.user.rows("inbox")[0][2] == ({b"imapspam-3fa9"} if kept else set())


@contextmanager
def dialogue_in_the_inbox(account):
    with closing(connection.Connection(account, Credential(PASSWORD))) as signed_in:
        dialogue = Dialogue(signed_in)
        dialogue.send(['SELECT "INBOX"'])
        yield dialogue


@pytest.mark.parametrize("mistreatment", ["no relay", None, "cut", "drop", "BAD"])
def test_each_command_of_a_pipeline_gets_the_responses_of_its_own_folder(
    new_box, monkeypatch, mistreatment
):
    monkeypatch.setattr(connection, "PROBE_SECONDS", 2)
    box = new_box()
    for count, place in enumerate(("inbox", "junk", "trash"), 1):
        box.user.deliver(*many(spam, count), to=place)
    account, flags = account_of(box), "UID FETCH 1:9 (UID FLAGS)"
    if mistreatment == "no relay":  # the relay would pass the commands on one at a time
        account.port = box.server.port
    box.relay.pipelined = mistreatment
    with dialogue_in_the_inbox(account) as dialogue:
        replies = dialogue.send([flags, 'EXAMINE "Junk"', flags, 'EXAMINE "Trash"', flags])
    assert [len(parse_rows(reply.responses)) for reply in replies] == [1, 0, 2, 0, 3]
    assert (dialogue.folder.name, dialogue.folder.view.size) == ("Trash", 3)


def test_a_refused_pipeline_starts_again_in_the_folder_where_it_began(thirty):
    thirty.relay.before = lambda command: command == "NOOP" and "BAD no"
    with dialogue_in_the_inbox(account_of(thirty)) as dialogue:
        flags, *_ = dialogue.send(["UID FETCH 1 (UID FLAGS)", 'EXAMINE "Junk"', "NOOP"])
    assert list(parse_rows(flags.responses)) == [1]


@pytest.mark.parametrize("mistreatment", ["cut", "BAD"])
def test_a_failed_pipeline_copies_nothing_twice(thirty, mistreatment):
    thirty.relay.pipelined = mistreatment
    with dialogue_in_the_inbox(account_of(thirty)) as dialogue:
        assert all(reply.ok for reply in dialogue.send(['UID COPY 1 "Junk"', "NOOP", "NOOP"]))
    assert len(thirty.user.rows("junk")) == 1
