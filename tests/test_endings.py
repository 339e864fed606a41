"""What a drag ends and what it never does, on a real server with made-up mail of today's kinds."""

import pytest

from tests.support import today
from tests.support.mail import make
from tests.support.today import letter, notice, pitch
from tests.support.user import SEEN

WELL_KNOWN = "example.org"
BULK = {"List_Unsubscribe": "<mailto:stop@x.example>, <https://x.example/stop>"}
OFFERS = (
    ("A loan is waiting for you", "You are pre-approved. Apply today and save with our low rate."),
    ("Double points this month", "Shop with our gold card and earn a welcome bonus. Apply now."),
    ("会员专享优惠", "全场五折，限时抢购，立即领取优惠券。"),
)
NOTICES = (
    ("Did you make this payment?", "We have paused a payment of $412.10 from your card."),
    ("Your one-time code", "Enter 481516 to sign in. The code expires in ten minutes."),
    ("Your statement is ready", "Your March statement is ready to view."),
    ("您的验证码", "验证码 271828，十分钟内有效，请勿告诉他人。"),
    ("Ihre Bestellung ist unterwegs", "Ihr Paket wird morgen zugestellt."),
)


def signed(number, sender, subject, body, **headers):
    domain = sender.rpartition("@")[2].strip(">")
    return make(
        "good",
        number,
        body=body,
        From=sender,
        Subject=subject,
        Content_Type="text/plain; charset=utf-8",
        Authentication_Results=f"mx.example.com; dkim=pass header.d={domain}; dmarc=pass",
        **headers,
    )


@pytest.fixture
def box(new_box):
    box = new_box()
    box.user.deliver(*today.spam_mail(30), to="junk")
    box.user.deliver(*today.good_mail(120), flags=[SEEN])
    box.once()
    return box


def arrives_and_is_dragged(box, message, *flags):
    box.user.deliver(message, flags=[SEEN] * (not flags))
    box.once()
    if box.user.where(message) == ["junk"]:  # the filter caught it first
        return ""
    if flags:
        box.user.flag(message, *flags)
    box.user.drag(message, "inbox", "junk")
    return box.run().out


@pytest.mark.parametrize("domain", [WELL_KNOWN, "smallbank.example"])
@pytest.mark.parametrize("headers", [BULK, {}], ids=["notices in bulk", "plain notices"])
def test_a_dragged_offer_ends_the_offers_and_no_notice(new_box, domain, headers):
    box = new_box()  # with no phishing in Junk, which a small bank's notices might score like
    box.user.deliver(*map(pitch, range(15)), *map(today.scam, range(15)), to="junk")
    box.user.deliver(*today.good_mail(120), flags=[SEEN])
    box.once()
    bank = f"Bank <no-reply@{domain}>"
    first, *offers = (signed(n, bank, *text, **BULK) for n, text in enumerate(OFFERS))
    notices = [signed(n, bank, *text, **headers) for n, text in enumerate(NOTICES, 10)]
    assert f"your drag has ended mailings from {bank}" in arrives_and_is_dragged(box, first)
    assert box.delivered(*offers) == "junk junk"
    assert set(box.delivered(*notices).split()) == {"inbox"}


@pytest.mark.parametrize("domain", [WELL_KNOWN, "smallshop.example"])
def test_dragged_notices_never_end_a_firms_notices(box, domain):
    box.configure({"threshold": 9})  # leaves only the rules
    shop = f"Shop <orders@{domain}>"
    for number in range(4):
        arrives_and_is_dragged(box, signed(number, shop, *NOTICES[1]))
    assert box.delivered(signed(9, shop, *NOTICES[1])) == "inbox"


def test_a_big_firms_other_mail_stays_and_only_near_copies_go(box):
    firm = f"Firm <hello@{WELL_KNOWN}>"
    text = " ".join(["Shop our biggest sale and save.", *today.TOPICS.split()])
    assert "has ended" not in arrives_and_is_dragged(box, signed(1, firm, "Sale", text))
    later = signed(2, firm, "Sale", f"{text} today"), signed(3, firm, *OFFERS[1])
    assert box.delivered(*later) == "junk inbox"


CHANNELS = {
    "contact form": lambda who: ("Site <forms@site.example>", {"Reply_To": f"{who}@far.example"}),
    "form on a public mailbox": lambda who: ("site@gmail.com", {"Reply_To": f"{who}@gmail.com"}),
    "alias relay": lambda who: (f"{who} via Mask <relay@mask.example>", BULK),
    "file share": lambda who: (f"{who} <no-reply@share.example>", {}),
    "big platform": lambda who: (f"{who} (via Drive) <drive@{WELL_KNOWN}>", {}),
    "code host": lambda who: (
        f"{who} <updates@code.example>",
        {"List_Id": "<a.code.example>", "List_Post": "<mailto:a@code.example>", **BULK},
    ),
}


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_drag_ends_one_writer_of_a_shared_address(box, channel):
    def sent_by(who, number, text):
        sender, headers = CHANNELS[channel](who)
        return signed(number, sender, *text, **headers)

    for number, who in enumerate(("pest", "other")):
        arrives_and_is_dragged(box, sent_by(who, number, OFFERS[0]))
    assert (
        box.delivered(sent_by("pest", 5, OFFERS[1]), sent_by("joan", 6, OFFERS[0])) == "junk inbox"
    )


def test_spam_through_a_payment_firms_invoices_ends_that_writer_alone(box):
    box.configure({"threshold": 9})

    def invoice(number, **headers):
        text = "Invoice 20931 for $599.00 is due. Call us if you did not make this payment."
        return signed(number, f"Pay <service@{WELL_KNOWN}>", "Your invoice", text, **headers)

    arrives_and_is_dragged(box, invoice(1, Reply_To="desk@scam.example"))
    later = invoice(2, Reply_To="desk@scam.example"), invoice(3, Reply_To="a@plumber.example")
    assert box.delivered(*later, invoice(4)) == "junk inbox inbox"


@pytest.mark.parametrize("is_kept", [True, False], ids=["old newsletter", "new correspondent"])
def test_a_mail_clients_own_filter_ends_nobody(box, is_kept):
    writer = today.person("new")
    mail = [
        notice("newsletter", n, today.firm("paper")) if is_kept else letter(n, writer)
        for n in range(900, 914)
    ]
    box.user.deliver(*mail[:3] * is_kept, flags=[SEEN])
    assert "has ended" not in arrives_and_is_dragged(box, mail[3], b"Junk")
    assert set(box.delivered(*mail[4:]).split()) == {"inbox"}
    assert box.cli("senders", "--json").json() == []


def test_a_friend_ends_only_by_being_dragged_again_and_again(box):
    box.configure({"threshold": 9})
    mail = [letter(number, today.person("friend")) for number in range(900, 909)]
    box.user.deliver(*mail[:5], flags=[SEEN])
    box.once()
    for message in mail[1:5]:  # clearing out what is there counts once
        box.user.drag(message, "inbox", "junk")
        box.once()
    assert "has ended" not in arrives_and_is_dragged(box, mail[5])
    assert "has ended" in arrives_and_is_dragged(box, mail[6])
    assert box.delivered(mail[7]) == "junk"


def post(number, text):
    group = {"List_Id": "Group <group.lists.example>", "List_Post": "<mailto:g@lists.example>"}
    return signed(number, f"Name{number} via Group <g@lists.example>", *text, **group)


@pytest.mark.parametrize(("kept", "place"), [(0, "junk"), (1, "inbox")])
def test_a_flooding_list_ends_unless_some_of_it_was_kept(box, kept, place):
    box.configure({"threshold": 9})
    box.user.deliver(*[post(0, ("Minutes", "Notes from our meeting"))] * kept, flags=[SEEN])
    for number in (1, 2):
        arrives_and_is_dragged(box, post(number, OFFERS[0]))
    assert box.delivered(post(3, OFFERS[1])) == "inbox"
    box.user.drag(post(3, OFFERS[1]), "inbox", "junk")
    box.run()
    assert box.delivered(post(4, NOTICES[1])) == place


def test_block_names_a_list_and_covers_tagged_addresses(box):
    box.configure({"threshold": 9, "block": ["list:group.lists.example", "pest@far.example"]})
    mail = post(1, NOTICES[1]), letter(901, From="pest+x1@far.example")
    assert box.delivered(*mail, letter(902, From="pests@far.example")) == "junk junk inbox"


def test_dragged_helpdesk_tickets_leave_first_codes_and_resets(box):
    for number in range(8):
        text = "We have received your request, and will answer soon. Your ticket is 55012."
        sender = f"Help <support@desk{number}.{WELL_KNOWN}>"
        arrives_and_is_dragged(box, signed(number, sender, "Request received", text))
    firms = [today.firm(n)._replace(domain=f"firm{n}.example.net") for n in range(6)]
    codes = [notice(("code", "reset")[n % 2], 900 + n, firm) for n, firm in enumerate(firms)]
    assert set(box.delivered(*codes).split()) == {"inbox"}


def test_all_that_a_mistaken_rescue_brought_back_goes_back(new_box):
    box = new_box().train()
    campaign = [make("novel", number) for number in range(1, 9)]
    box.delivered(*campaign)
    for source, target, place in (("inbox", "junk", "junk"), ("junk", "inbox", "inbox")) * 2:
        box.user.drag(campaign[0], source, target)
        box.run()
        assert set(box.places(*campaign).split()) == {place}


def test_what_a_rule_junks_against_a_good_score_is_doubtful(box):
    paper = today.firm("paper")._replace(domain=f"paper.{WELL_KNOWN}")
    arrives_and_is_dragged(box, notice("offer", 900, paper))
    assert box.delivered(notice("offer", 901, paper)) == "junk"
    listed = box.cli("review", "--json").json()
    assert [item["doubt"] for item in listed if item["reason"] == "sender-dragged"] == [
        "looks good"
    ]
    box.cli("report", box.folder / "report.html")
    assert "looks good" in (box.folder / "report.html").read_text()


def test_senders_lists_the_ended_and_the_trusted_and_clears_them(box):
    bank, club = f"Bank <no-reply@{WELL_KNOWN}>", today.throwaway("club", "Rewards Center")
    offers = [signed(number, bank, *text, **BULK) for number, text in enumerate(OFFERS)]
    before = box.export()
    arrives_and_is_dragged(box, offers[0])
    assert box.delivered(offers[1], pitch(900, club)) == "junk junk"
    box.user.drag(pitch(900, club), "junk", "inbox")
    box.run()
    trusted, ended = box.cli("senders", "--json").json()
    assert (trusted["status"], trusted["from"]) == ("trusted", f"hello@{club.domain}")
    assert (ended["status"], ended["scope"]) == ("ended", "mailing")
    assert ended["unsubscribe"] == "https://x.example/stop"
    text = box.cli("senders").out
    assert "https://x.example/stop" in text and OFFERS[0][0] in text

    assert box.cli("senders", "--clear", ended["id"], "--clear", "no@body.example").status == 2
    assert len(box.cli("senders", "--json").json()) == 2
    assert "cleared" in box.cli("senders", "--clear", ended["id"], "--clear", trusted["from"]).out
    assert (box.cli("senders", "--json").json(), box.export()) == ([], before)
    assert box.delivered(offers[2]) == box.places(offers[1]) == "inbox"
    assert box.places(offers[0]) == "junk"


def test_one_drag_ends_a_salesman_though_he_writes_of_appointments(box):
    salesman = "Sam Vale <sam@pitch.example>"
    arrives_and_is_dragged(box, signed(1, salesman, "Quick question", "Who buys your software?"))
    reminder = signed(2, salesman, "Reminder", "Can you confirm a call with me at 10:30?")
    box.configure({"threshold": 9})
    assert box.delivered(reminder, signed(3, salesman, *NOTICES[1])) == "junk inbox"


def test_a_whole_stretch_dragged_by_accident_ends_nobody_and_sways_no_score(box):
    friends = [today.person(f"friend {n}") for n in range(4)]
    strangers = [today.person(f"stranger {n}") for n in range(8)]
    box.user.deliver(*(letter(300 + n, who) for n, who in enumerate(friends)), flags=[SEEN])
    stretch = [letter(400 + n, who) for n, who in enumerate(friends + strangers)]
    box.user.deliver(*stretch, flags=[SEEN])
    box.once()
    for message in stretch:
        box.user.drag(message, "inbox", "junk")
    box.once()
    later = [letter(500 + n, who) for n, who in enumerate(friends + strangers)]
    box.user.deliver(*later)
    box.once()
    assert {tuple(box.user.where(message)) for message in later} == {("inbox",)}
    assert box.cli("senders", "--json").json() == []
    assert len(box.sql("SELECT * FROM lessons WHERE source = 'slip' AND contested")) == 12


@pytest.mark.parametrize(("wrapper", "count"), [(today.invitation, 1), (today.scan, 2)])
def test_a_dragged_invitation_or_bare_file_junks_no_other(box, wrapper, count):
    for number in range(count):
        arrives_and_is_dragged(box, wrapper(number, "Your unclaimed fund"))
    real = [wrapper(100 + n, topic) for n, topic in enumerate(today.TOPICS.split()[:10])]
    box.user.deliver(*real)
    box.once()
    assert [box.user.where(message) for message in real] == [["inbox"]] * 10


def test_an_alias_relays_good_name_does_not_cover_scams(new_box):
    def relayed(mail, number):
        sender = f'"w{number}@far.example via Alias" <relay@{WELL_KNOWN}>'
        return mail(number, From=sender, Authentication_Results="mx.example.com; dmarc=pass")

    box = new_box()
    box.user.deliver(*map(pitch, range(15)), *map(today.scam, range(15)), to="junk")
    box.user.deliver(
        *today.good_mail(120), *(relayed(letter, n) for n in range(200, 210)), flags=[SEEN]
    )
    box.once()
    scams = [relayed(today.scam, n) for n in range(300, 306)]
    letters = [relayed(letter, n) for n in range(310, 316)]
    box.user.deliver(*scams, *letters)
    box.once()
    assert [box.user.where(message) for message in scams + letters] == [["junk"]] * 6 + [
        ["inbox"]
    ] * 6
