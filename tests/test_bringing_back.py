"""Mail that the provider junked by mistake, on real servers."""

import pytest

from tests.support.mail import good, many, spam
from tests.support.user import SEEN

VOUCHED = {"Authentication_Results": "mx.example.com; dmarc=pass"}
FORGED = {"Authentication_Results": "mx.example.com; dmarc=fail"}
BULK = {"List_Unsubscribe": "<https://far.example/stop>"}
FRIEND, KEPT, UNREAD = "friend@far.example", "shop@far.example", "unread@far.example"


def prepared(box):
    box.user.deliver(*many(spam, 12), to="junk")
    box.user.deliver(*(good(number, **VOUCHED) for number in range(1000, 1043)), flags=[SEEN])
    box.user.deliver(good(900, From=KEPT, **VOUCHED), flags=[SEEN])
    box.user.deliver(good(901, From=UNREAD, **VOUCHED))
    box.user.deliver(good(902, From=box.username, To=FRIEND), to="sent")
    box.once()
    return box


@pytest.fixture
def box(new_box):
    return prepared(new_box())


def junked_by_provider(box, *mail, flags=()):
    box.user.deliver(*mail, to="junk", flags=flags)
    box.run()
    return box.places(*mail)


def test_a_contacts_mail_comes_back_once_and_is_counted(anywhere):
    box, letter = prepared(anywhere), spam(1, From=FRIEND, **VOUCHED)
    assert junked_by_provider(box, letter) == "inbox"
    assert (box.learned(), box.status()["brought_back"]) == ((0, 0), 1)
    assert "brought back:  1" in box.cli("status").out
    box.cli("report", box.folder / "report.html")
    assert "1</b>brought back" in (box.folder / "report.html").read_text()
    box.user.drag(letter, "inbox", "junk")  # the provider or the user insists
    box.run()
    assert box.places(letter) == "junk"


def test_mail_that_is_put_back_before_we_have_seen_it_return_can_still_be_rescued(box):
    letter = good(1, From=FRIEND, **VOUCHED)

    def put_back(command):
        if command.startswith("UID MOVE"):
            box.user.drag(letter, "inbox", "junk")

    box.relay.after = put_back
    assert (junked_by_provider(box, letter), box.learned()) == ("junk", (1, 0))
    box.user.drag(letter, "junk", "inbox")
    box.run()
    assert (box.places(letter), box.learned()) == ("inbox", (0, 1))


def test_what_is_unproven_forged_read_or_passed_on_stays(box):
    unproven, forged = spam(1, From=FRIEND), spam(2, From=FRIEND, **FORGED)
    passed_on = spam(3, From=f"Pest via Friends <{FRIEND}>", **VOUCHED)
    reply = spam(4, In_Reply_To="<902@good.example>", **VOUCHED)
    assert junked_by_provider(box, unproven, forged, passed_on, reply) == "junk junk junk junk"
    assert junked_by_provider(box, spam(5, From=FRIEND, **VOUCHED), flags=[SEEN]) == "junk"


def test_a_drag_never_comes_back(box):
    letter = good(1, From=FRIEND, **VOUCHED)
    box.delivered(letter)
    box.user.drag(letter, "inbox", "junk")
    box.run()
    assert box.places(letter) == "junk"


def test_a_rescue_brings_back_that_writers_other_mail_and_their_next(box):
    club = [spam(number, From="club@spam.example", **VOUCHED, **BULK) for number in (1, 2, 3)]
    junked_by_provider(box, *club[:2])
    box.user.drag(club[0], "junk", "inbox")
    assert junked_by_provider(box, club[2]) == box.places(club[1]) == "inbox"
    assert box.learned() == (0, 1)


def test_of_kept_writers_only_letters_and_notices_that_are_no_spam_come_back(box):
    letter = good(1, From=KEPT, **VOUCHED)
    notice = good(2, From=KEPT, Subject="Your receipt for order 481516", **VOUCHED, **BULK)
    assert junked_by_provider(box, letter, notice) == "inbox inbox"
    others = (
        good(3, From=KEPT, **VOUCHED, **BULK),
        spam(4, From=KEPT, **VOUCHED),
        good(5, From=KEPT),
        good(6, From=UNREAD, **VOUCHED),
    )
    assert junked_by_provider(box, *others) == "junk junk junk junk"


def test_other_mail_that_is_clearly_good_is_doubtful_and_teaches_nothing(box):
    assert junked_by_provider(box, good(1, From="new@far.example"), spam(1)) == "junk junk"
    assert box.learned() == (1, 0)
    first = box.cli("review", "--json").json()[0]
    assert (first["from"], first["doubt"]) == ("new@far.example", "looks good")


@pytest.mark.parametrize("profile", ["dovecot", "netease"])
def test_two_machines_that_disagree_do_not_fight(new_box, profile):
    box = prepared(new_box(profile))
    other = box.second_machine()
    other.settings = {**box.settings, "filter": {"block": [FRIEND]}}
    other.configure()
    letter = good(1, From=FRIEND, **VOUCHED)
    box.user.deliver(letter, to="junk")
    for machine in (box, other) * 4:
        machine.once()
    assert len(box.user.where(letter)) == 1
    assert box.relay.count(("UID MOVE", "UID COPY")) <= 2
