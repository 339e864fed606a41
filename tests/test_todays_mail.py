"""What the scores make of signed mail from firms, and of the spam that imitates it."""

import pytest

from imapspam.scoring.senders import Fact
from tests.support import today
from tests.support.mail import good, many, novel, spam
from tests.support.models import documents, junked, model_of

KINDS = ("code", "reset", "parcel")
PHISHING = [today.imitation(KINDS[n % 3], n) for n in range(14)]
LETTERS = [today.letter(n, today.person(n % 9)) for n in range(50)]
FIRST_NOTICES = [today.notice(kind, n) for kind in KINDS for n in range(100, 105)]
IMITATIONS = [today.imitation(kind, n) for kind in KINDS for n in range(100, 105)]


@pytest.mark.parametrize(
    ("sender", "fact"),
    [
        ("Harbour Books <a@mail.harbourbooks.co.uk>", Fact.NAME_MATCHES_DOMAIN),
        ("=?utf-8?q?Caf=C3=A9_Nero?= <a@cafe-nero.example>", Fact.NAME_MATCHES_DOMAIN),
        ("Pat at UPX <a@upx.example>", Fact.NAME_MATCHES_DOMAIN),
        ("Harbour Books <a@harbourbooks.other.co.uk>", Fact.NAME_DIFFERS),
        ("Harbour Books <a@harbourbooks-verify.example>", Fact.NAME_DIFFERS),
        ("Mail Support <a@mailsupport24.example>", Fact.NAME_DIFFERS),
        ("Outlook Team <a@outlook.com>", Fact.NAME_DIFFERS),
        ("Pat Jones <pat.jones@gmail.com>", Fact.NAME_MATCHES_ADDRESS),
        ("a@harbourbooks.example", Fact.NO_NAME),
        ('"a@harbourbooks.example" <a@harbourbooks.example>', Fact.NO_NAME),
    ],
)
def test_names_are_compared_with_registered_domains(sender, fact):
    [document] = documents([today.notice("code", 1, From=sender)])
    assert fact in document.provenance.facts


def test_name_signature_and_links_must_all_agree():
    firm = today.firm(1)
    senders = [
        firm,
        firm._replace(link_host=""),
        firm._replace(link_host=f"not{firm.domain}"),
        firm._replace(signer="service.example"),
        firm._replace(forged=True),
        firm._replace(name="Somebody Else"),
    ]
    mail = [today.notice("code", 1, sender) for sender in senders]
    mail.append(today.notice("code", 1, firm, Authentication_Results=None))
    assert [d.self_consistent for d in documents(mail)] == [True, True, *[False] * 5]


@pytest.mark.parametrize("kept", [LETTERS, today.good_mail(60), today.good_mail(400)], ids=len)
def test_first_notices_from_firms_stay_while_their_imitations_go(kept):
    model = model_of(PHISHING, kept)
    assert junked(model, FIRST_NOTICES) == []
    assert len(junked(model, IMITATIONS)) >= 0.8 * len(IMITATIONS)


@pytest.mark.parametrize("count", [3, 20])
def test_dragged_newsletters_take_no_protection_from_codes_and_receipts(count):
    model = model_of(PHISHING + [today.notice("newsletter", n) for n in range(count)], LETTERS)
    assert junked(model, [*FIRST_NOTICES, today.notice("receipt", 100)]) == []


def test_self_consistent_spam_goes_once_junk_shows_that_it_is_spam():
    pitches = [today.pitch(n, today.firm(n)) for n in range(40)]
    assert junked(model_of(PHISHING + pitches[:2], LETTERS), pitches[30:]) == []
    assert len(junked(model_of(PHISHING + pitches[:30], LETTERS), pitches[30:])) == 10


@pytest.mark.parametrize("local_part", ["", "hello"], ids=["two addresses", "one address"])
def test_a_dragged_offer_does_not_junk_the_shops_receipts(local_part):
    shop = today.firm("shop")._replace(local_part=local_part)
    model = model_of([*PHISHING, today.notice("offer", 1, shop)], LETTERS)
    assert junked(model, [today.notice("receipt", n, shop) for n in range(5)]) == []


@pytest.mark.parametrize("headers", [{}, {"Authentication_Results": None}])
def test_nor_those_of_a_shop_that_is_not_self_consistent(headers):
    shop = today.firm("shop")._replace(name="Deals For You")
    model = model_of([*many(spam, 12), today.notice("offer", 1, shop, **headers)], many(good, 45))
    offer, receipt = (today.notice(kind, 2, shop, **headers) for kind in ("offer", "receipt"))
    assert junked(model, [offer, receipt]) == [offer.key]


def test_a_known_sender_is_protected_and_its_forgery_is_not():
    bank = today.firm("bank")._replace(name="Customer Care")
    model = model_of(
        PHISHING, [*LETTERS, today.notice("receipt", 1, bank._replace(local_part="a"))]
    )
    real = today.notice("reset", 2, bank._replace(local_part="a"))
    fake = today.forgery("reset", 2, bank._replace(local_part="a"))
    assert junked(model, [real, fake]) == [fake.key]


def test_one_correction_leaves_unrelated_mail_where_it_was():
    junk, kept = today.spam_mail(60), today.good_mail(150)
    others = [*today.good_mail(100, start=500), *many(spam, 20), *map(today.scam, range(500, 520))]
    before = junked(model_of(junk, kept), others)
    assert junked(model_of(junk, [*kept, today.pitch(900)]), others) == before
    assert junked(model_of([*junk, kept[-1]], kept[:-1]), others) == before


@pytest.mark.parametrize(("dragged", "caught"), [(20, 70), (150, 50)])
def test_wrong_drags_lose_no_later_mail(dragged, caught):
    junk, kept = today.spam_mail(100), today.good_mail(500)
    model = model_of(junk + kept[:dragged], kept[dragged:])
    assert len(junked(model, today.good_mail(300, start=600))) <= 1
    assert len(junked(model, today.spam_mail(100, start=600))) >= caught


def test_one_drag_of_a_new_kind_catches_its_campaign():
    junk, kept, campaign = many(spam, 12), many(good, 45), many(novel, 5, start=1)
    assert junked(model_of(junk, kept), campaign) == []
    assert len(junked(model_of([*junk, novel(99)], kept), campaign)) == 5


def test_a_mailbox_with_one_sender_of_each_kind_works():
    junk = [spam(n, From="a@spam.example") for n in range(12)]
    model = model_of(junk, [good(n, From="b@good.example") for n in range(45)])
    assert junked(model, [spam(99), good(99), novel(99)]) == ["spam-99"]
