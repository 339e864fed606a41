"""What the scores make of signed mail from firms, and of the spam that imitates it."""

import pytest

from tests.support import today
from tests.support.mail import good, make, many, novel, spam
from tests.support.models import junked, model_of

KINDS = ("code", "reset", "parcel")
PHISHING = [today.imitation(KINDS[n % 3], n) for n in range(14)]
LETTERS = [today.letter(n, today.person(n % 9)) for n in range(50)]
SCAMS = [*map(today.scam, range(10)), *map(today.pitch, range(10))]
KEPT = today.good_mail(150)
FIRST_NOTICES = [today.notice(kind, n) for kind in KINDS for n in range(100, 105)]
IMITATIONS = [today.imitation(kind, n) for kind in KINDS for n in range(100, 105)]


@pytest.mark.parametrize("kept", [LETTERS, today.good_mail(60), today.good_mail(400)], ids=len)
def test_first_notices_from_firms_stay_while_their_imitations_go(kept):
    model = model_of(PHISHING, kept)
    assert junked(model, FIRST_NOTICES) == []
    assert len(junked(model, IMITATIONS)) >= 0.8 * len(IMITATIONS)


@pytest.mark.parametrize("count", [3, 20])
def test_dragged_newsletters_take_no_protection_from_codes_and_receipts(count):
    model = model_of(PHISHING + [today.notice("newsletter", n) for n in range(count)], LETTERS)
    assert junked(model, [*FIRST_NOTICES, today.notice("receipt", 100)]) == []


@pytest.mark.parametrize("domain", ["mail.alipay.com", "jd.com", "service.12306.cn"])
def test_a_chinese_firms_code_stays_while_its_imitations_go(domain):
    def code(number, domain):
        return make(
            "novel",
            number,
            f"您的验证码是 {number:06}，十分钟内有效。请勿向任何人泄露，如非本人操作请修改密码。",
            From=f"安全中心 <service@{domain}>",
            Subject="您的登录验证码",
            Authentication_Results=f"mx.example.com; dkim=pass header.d={domain}",
        )

    model = model_of([code(n, f"anquan{n}.example") for n in range(14)], today.good_mail(80))
    mail = [code(100, domain), code(101, "anquan99.example"), code(102, "qq.com")]
    assert junked(model, mail) == ["novel-101", "novel-102"]


def test_a_cheap_domain_earns_nothing_by_agreeing_with_its_name_and_links():
    spammers = [today.throwaway(n, "Rewards Center") for n in range(14)]
    junk = [today.pitch(n, spammer) for n, spammer in enumerate(spammers)]

    def word_for_word(number):
        text = junk[number].raw.decode()
        for old, new in zip(spammers[number][:3], today.small_firm(number), strict=False):
            text = text.replace(old, new)  # the name, the domain and the host of the links
        return junk[number]._replace(raw=text.encode())

    model = model_of(junk, today.good_mail(80))
    assert len(junked(model, list(map(word_for_word, range(10))))) == 10


def test_being_established_is_no_veto():
    proven = {"From": "a@example.net", "Authentication_Results": "mx.example.com; dmarc=pass"}
    from_broken_account = [spam(number, **proven) for number in range(205)]
    model = model_of([*PHISHING, *from_broken_account[:200]], today.good_mail(200))
    assert len(junked(model, from_broken_account[200:])) >= 4
    assert junked(model, FIRST_NOTICES) == []


def test_being_obscure_condemns_nobody():
    model = model_of(today.spam_mail(60), today.good_mail(150))
    news = [today.notice("newsletter", n, today.small_firm(n)) for n in range(500, 520)]
    assert junked(model, news) == []


@pytest.mark.parametrize("server", ["mx.example.com", "mx.google.com"])
def test_results_that_a_spammer_wrote_count_for_nothing(server):
    unchecked = {"Authentication_Results": None}
    kept = [today.letter(n, **unchecked) for n in range(50)]
    forwarded = {"Authentication_Results": "mx.google.com; dmarc=pass"}
    kept += [today.letter(n, **forwarded) for n in range(50, 65)]
    model = model_of([today.imitation("code", n, **unchecked) for n in range(14)], kept)
    fakes = [
        today.notice("code", n, Authentication_Results=f"{server}; dmarc=pass") for n in range(5)
    ]
    assert len(junked(model, fakes)) == 5


def test_a_firm_stays_and_its_forgery_goes():
    bank = today.firm("bank")
    real, fake = today.notice("reset", 2, bank), today.forgery("reset", 2, bank)
    model = model_of(PHISHING, [*LETTERS, today.notice("receipt", 1, bank)])
    assert junked(model, [real, fake]) == [fake.key]


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(
    ("firm", "kept"),
    [(today.firm, LETTERS), (today.firm, KEPT), (today.small_firm, KEPT)],
    ids=["among letters", "among all kinds", "a small shop"],
)
def test_dragged_offers_do_not_junk_the_same_addresss_notices(firm, kept, count):
    shop = firm("shop")._replace(local_part="hello")
    model = model_of(SCAMS + [today.notice("offer", n, shop) for n in range(count)], kept)
    notices = [
        today.notice(kind, n, shop, List_Unsubscribe=unsubscribe)
        for kind in today.NOTICES
        for n, unsubscribe in enumerate([None, "<https://shop.example>"] * 3)
    ]
    assert junked(model, notices) == []


def test_a_relays_good_name_does_not_cover_its_writers():
    def relayed(mail, number):
        sender = f'"w{number}@far.example via Alias" <relay@example.net>'
        return mail(number, From=sender, Authentication_Results="mx.example.com; dmarc=pass")

    model = model_of(SCAMS, KEPT + [relayed(today.letter, n) for n in range(10)])
    assert len(junked(model, [relayed(today.scam, n) for n in range(100, 106)])) == 6
    assert junked(model, [relayed(today.letter, n) for n in range(100, 106)]) == []


@pytest.mark.parametrize(
    ("firm", "kept"),
    [(today.firm, LETTERS), (today.small_firm, KEPT)],
    ids=["established", "small"],
)
def test_dragged_confirmations_from_real_helpdesks_do_not_junk_first_codes(firm, kept):
    tickets = [
        today.notice("code", n, today.firm(f"desk {n}"), Subject=f"Request {n} received")
        for n in range(8)
    ]
    first = [today.notice(kind, n, firm(n)) for kind in ("code", "reset") for n in range(3)]
    assert junked(model_of(SCAMS + tickets, kept), first) == []


@pytest.mark.parametrize(("wrapper", "count"), [(today.invitation, 1), (today.scan, 2)])
def test_a_template_or_file_type_alone_junks_nothing(wrapper, count):
    dragged = [wrapper(n, "Your unclaimed fund") for n in range(12)]
    real = [wrapper(100 + n, topic) for n, topic in enumerate(today.TOPICS.split()[:10])]
    assert junked(model_of(SCAMS + dragged[:count], KEPT), real) == []
    assert junked(model_of(SCAMS + dragged[:11], KEPT), dragged[11:]) == ["novel-11"]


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


def test_dragging_a_whole_discussion_does_not_make_its_language_spam():
    on_list = {"List_Id": "<talk.far.example>", "In_Reply_To": "<1@far.example>"}
    posts = [today.letter(n, today.person(n), **on_list) for n in range(1000, 1060)]
    notices = [today.notice(KINDS[n % 3], n) for n in range(40)]
    model = model_of(SCAMS + posts, notices + LETTERS[:5])
    assert junked(model, [today.letter(n, today.person(n)) for n in range(2000, 2020)]) == []


def test_one_drag_of_a_new_kind_catches_its_campaign():
    junk, kept, campaign = many(spam, 12), many(good, 45), many(novel, 5, start=1)
    assert junked(model_of(junk, kept), campaign) == []
    assert len(junked(model_of([*junk, novel(99)], kept), campaign)) == 5


def test_a_mailbox_with_one_sender_of_each_kind_works():
    junk = [spam(n, From="a@spam.example") for n in range(12)]
    model = model_of(junk, [good(n, From="b@good.example") for n in range(45)])
    assert junked(model, [spam(99), good(99), novel(99)]) == ["spam-99"]
