"""What one drag or one rescue does, on made-up mail of today's kinds."""

import pytest

from tests.support import today
from tests.support.mail import good, spam
from tests.support.today import firm, forgery, imitation, letter, notice, pitch, scam
from tests.support.user import SEEN

SHOP = firm("shop")
RESULTS = "\r\nAuthentication-Results: "


@pytest.fixture
def box(new_box):
    box = new_box()
    box.user.deliver(*today.spam_mail(30), to="junk")
    box.user.deliver(*today.good_mail(120), flags=[SEEN])
    return box


def drag(box, message, source="inbox", target="junk"):
    box.user.drag(message, source, target)
    box.run()


@pytest.mark.parametrize("address", ["", "hello"])
def test_one_drag_ends_a_shops_offers_but_not_its_receipts(box, address):
    shop = SHOP._replace(local_part=address)
    offers = [notice("offer", number, shop) for number in range(900, 907)]
    box.user.deliver(*offers[:6], notice("receipt", 900, shop), flags=[SEEN])
    box.once()
    drag(box, offers[0])
    assert box.delivered(offers[6], notice("receipt", 901, shop)) == "junk inbox"
    moved = next(i for i in box.cli("review", "--json").json() if i["reason"] == "sender-dragged")
    cause = box.cli("explain", "--json", moved["id"]).json()["cause"]
    assert cause["reason"] == "dragged"
    assert f"you dragged {cause['id']} to Junk" in box.cli("explain", moved["id"]).out


def test_one_drag_of_a_stranger_spares_others_at_a_shared_domain(box):
    pest = today.person("pest")
    box.once()
    assert box.delivered(letter(900, pest)) == "inbox"
    drag(box, letter(900, pest))
    assert box.delivered(letter(901, pest), letter(902), letter(903)) == "junk inbox inbox"


def test_dragging_back_brings_back_what_the_drag_junked(box):
    box.once()
    box.delivered(notice("offer", 900, SHOP))
    drag(box, notice("offer", 900, SHOP))
    assert box.delivered(notice("offer", 901, SHOP), scam(900)) == "junk junk"
    box.configure({"settle_days": 0})
    box.once()
    drag(box, notice("offer", 900, SHOP), "junk", "inbox")
    assert box.places(notice("offer", 901, SHOP), scam(900)) == "inbox junk"
    assert box.status()["last_30_days"]["caught"] == 1


def test_one_rescue_protects_the_sender_but_not_a_forgery(box):
    club = today.throwaway("club", "Rewards Center")
    box.once()
    assert box.delivered(pitch(900, club)) == "junk"
    drag(box, pitch(900, club), "junk", "inbox")
    assert box.delivered(pitch(901, club), forgery("pitch", 902, club)) == "inbox junk"


def test_notices_from_new_firms_stay_while_their_imitations_go(new_box):
    box = new_box()
    box.user.deliver(*(imitation(today.NOTICES[n % 3], n) for n in range(14)), to="junk")
    box.user.deliver(*today.good_mail(80), flags=[SEEN])
    box.once()
    kinds = ("code", "reset", "parcel") * 2
    real = [notice(kind, number) for number, kind in enumerate(kinds, 900)]
    fake = [imitation(kind, number) for number, kind in enumerate(kinds, 900)]
    assert box.delivered(*real).split() == ["inbox"] * 6
    assert box.delivered(*fake).split() == ["junk"] * 6


@pytest.mark.parametrize("good_lessons", [0, 60])
def test_the_first_drag_works_with_an_empty_junk(new_box, good_lessons):
    box, pest = new_box(), today.throwaway("pest", "Rewards Center")
    box.user.deliver(*today.good_mail(good_lessons), flags=[SEEN])
    box.once()
    first = pitch(900, pest, List_Unsubscribe=None)
    box.delivered(first)
    drag(box, first)
    text = first.raw.partition(b"\r\n\r\n")[2].replace(b"Street", b"Road")
    near_copy = spam(1, body=text, Content_Type="text/html")
    arrivals = scam(901, From=f"hello@{pest.domain}"), near_copy, letter(900), notice("code", 900)
    assert box.delivered(*arrivals) == "junk junk inbox inbox"


def test_allowed_mail_that_the_provider_junked_comes_back_once(anywhere):
    box = anywhere.train()
    early, late, read = (good(number, From="pat@far.example") for number in (1, 2, 3))
    forged = good(4, From="pat@far.example", Authentication_Results="mx; dmarc=fail")
    box.user.deliver(early, to="junk")
    box.run()
    box.configure({"allow": ["far.example"]})
    box.user.deliver(late, forged, to="junk")
    box.user.deliver(read, to="junk", flags=[SEEN])
    assert box.run().out.count("moved back to the inbox") == 2
    assert box.places(early, late, read, forged) == "inbox inbox junk junk"
    assert box.learned() == (1, 0)
    drag(box, late)
    assert (box.places(late), box.learned()) == ("junk", (2, 0))


def test_bounces_and_replies_through_a_list_are_replies(new_box):
    box = new_box().train()
    box.user.deliver(good(1, From=box.username, To="pat@far.example"), to="sent")
    report = {"From": "MAILER-DAEMON@mx.example", "Content_Type": "multipart/report; boundary=b"}
    text = spam(1).raw.partition(b"\r\n\r\n")[2].decode()
    mine, not_mine = (
        spam(number, body=f"--b\r\n\r\nMessage-ID: <{quoted}>\r\n{text}--b--", **report)
        for number, quoted in ((1, "1@good.example"), (2, "2@spam.example"))
    )
    broken = {"From": "pat@far.example", "Authentication_Results": "mx; dmarc=fail"}
    reply = spam(3, In_Reply_To="<1@good.example>", List_Id="<talk.example>", **broken)
    assert box.delivered(mine, not_mine, reply, spam(4, **broken)) == "inbox junk inbox junk"


def test_results_in_several_fields_tell_a_contact_from_a_forgery(new_box):
    box = new_box().train()
    box.user.deliver(good(1, From=box.username, To="pat@far.example"), to="sent")
    forged, forwarded = (
        spam(number, From="pat@far.example", Authentication_Results=RESULTS.join(fields))
        for number, fields in enumerate(
            (["mx; dkim=pass", "mx; dmarc=fail"], ["mx; spf=fail", "mx; dmarc=pass"])
        )
    )
    assert box.delivered(forged, forwarded) == "junk inbox"


def test_one_drag_does_not_end_a_friend_whose_new_mail_was_read(box):
    friend = today.person("friend")
    box.once()
    box.delivered(letter(900, friend), letter(901, friend))
    box.user.flag(letter(900, friend), SEEN)
    drag(box, letter(901, friend))
    assert box.delivered(letter(902, friend)) == "inbox"


def test_a_rescue_made_by_mistake_and_dragged_back_leaves_nothing_behind(box):
    club = today.throwaway("club", "Rewards Center")
    box.once()
    assert box.delivered(pitch(900, club), pitch(901, club)) == "junk junk"
    drag(box, pitch(900, club), "junk", "inbox")
    assert box.places(pitch(901, club)) == "inbox"
    drag(box, pitch(900, club))
    assert box.places(pitch(901, club)) == "junk"
