"""The rules about senders: whom a drag ends, whom a rescue trusts, and what outranks them."""

from collections import defaultdict

from imapspam.store.records import Lesson, Mover, Origin
from imapspam.sync.decide.senders import (
    Senders,
    corrections_behind,
    drags_set_aside,
    follows_original,
    is_correction,
    is_kept,
    is_providers_mistake,
    is_slip,
    rule_after,
    rule_for,
    sources_of,
)
from tests.support.cases import SENDER, mail, record, table

PROVEN, FORGED = {"authenticated": True}, {"forged": True}
BULK, POST = {"audience": "bulk"}, {"audience": "discussion", "list_id": "club.example"}
BIG_FIRM = {"domain_kind": "well-known", **PROVEN}
PLATFORM = {"relayed": True, **PROVEN}
WEBMAIL = {"domain_kind": "public-mailbox"}
NOTICE = {"is_notice": True}
NEWS = {"list_id": "news.far.example", **BULK}
ROBOT = {"sender": "no-reply@far.example"}


def message(is_notice=False, is_reply=False, **headers):
    return record("waiting", envelope=mail(**headers), is_notice=is_notice, is_reply=is_reply)


def _on_day(day, name, headers, **fields):
    """It arrived on that day, and the user dealt with it half a day later."""
    fields = {"identity": f"{name}{day}", "seen_at": day, "changed_at": day + 0.5, **fields}
    return message(**headers)._replace(**fields)


def drag(day=1, mover=Mover.USER, **headers):
    return _on_day(day, "drag", headers, state="junk", mover=mover)


def three_drags(**headers):
    return [drag(day, **headers) for day in (1, 2, 3)]


def under_three_names(**headers):
    return [drag(day, name=f"Name {day}", **headers) for day in (1, 2, 3)]


def rescue(day=1, **headers):
    return _on_day(day, "rescue", headers, state="rescued", mover=Mover.USER)


def kept(day=0, state="kept", was_read=True, watched=False, **headers):
    return _on_day(day, "kept", headers, state=state, was_read=was_read, watched=watched)


def after(*history, **config):
    """What is known of senders after these drags, rescues and kept messages."""
    good, corrections = defaultdict(list), defaultdict(list)
    for past in sorted(history, key=lambda past: -past.changed_at):
        for source in sources_of(past.envelope):
            if past.state != "junk":
                good[source].append(past)
            if past.state in ("junk", "rescued"):
                corrections[source].append(past)
    return Senders(kept=dict(good), corrections=dict(corrections), **config)


def in_words(rule):
    if not rule:
        return None
    words = [{True: "goes", False: "stays"}[rule.is_spam], rule.reason]
    return " ".join(words + [rule.cause, rule.scope] * bool(rule.cause))


def ended(day=1, scope="writer"):
    return f"goes sender-dragged drag{day} {scope}"


def check_rule(row):
    incoming, senders, expected = row
    assert in_words(rule_for(incoming, senders)) == expected


BLOCKED, ALLOWED, CONTACT = "goes blocked", "stays allowed", "stays contact"
TRUSTED = "stays sender-rescued rescue1 writer"
WRITTEN_TO = {"written_to": {SENDER}}


@table(
    {
        "a domain": (message(), after(block=["@far.example"]), BLOCKED),
        "a subdomain": (
            message(sender="a@mail.far.example"),
            after(block=["far.example"]),
            BLOCKED,
        ),
        "a domain that only ends alike": (message(), after(block=["ar.example"]), None),
        "an address with a tag": (
            message(sender="shop+1@far.example"),
            after(block=[SENDER]),
            BLOCKED,
        ),
        "a list": (message(**POST), after(block=["list:club.example"]), BLOCKED),
        "a leaked alias": (
            message(to=("me+shop@example.com",)),
            after(block=["to:me+shop@example.com"]),
            BLOCKED,
        ),
        "an alias with any tag": (
            message(to=("old+1@example.com",)),
            after(block=["to:old@example.com"]),
            BLOCKED,
        ),
        "a domain in its own letters": (
            message(sender="a@xn--bcher-kva.example"),
            after(block=["a@bücher.example"]),
            BLOCKED,
        ),
        "the same, listed as ASCII": (
            message(sender="a@bücher.example"),
            after(block=["xn--bcher-kva.example"]),
            BLOCKED,
        ),
        "a domain that only looks international": (
            message(sender="a@xn--0.example"),
            after(block=["xn--0.example"]),
            BLOCKED,
        ),
        "an allowed address in a blocked domain": (
            message(),
            after(allow=[SENDER], block=["far.example"]),
            ALLOWED,
        ),
        "a blocked address in an allowed domain": (
            message(),
            after(allow=["far.example"], block=[SENDER]),
            BLOCKED,
        ),
        "an allowed sender who writes to a blocked alias": (
            message(to=("old@example.com",)),
            after(allow=["far.example"], block=["to:old@example.com"]),
            ALLOWED,
        ),
        "both lists have it": (message(), after(allow=[SENDER], block=[SENDER]), ALLOWED),
        "a forgery of an allowed sender": (message(**FORGED), after(allow=[SENDER]), None),
        "`allow` outranks drags": (message(), after(*three_drags(), allow=[SENDER]), ALLOWED),
        "`block` outranks a reply from a rescued contact": (
            message(is_reply=True),
            after(rescue(), block=[SENDER], **WRITTEN_TO),
            BLOCKED,
        ),
    }
)
def test_allow_and_block(row):
    check_rule(row)


@table(
    {
        "a stranger": (message(), after(), None),
        "a reply, even from an ended writer": (
            message(is_reply=True),
            after(drag()),
            "stays reply",
        ),
        "a forged reply": (message(is_reply=True, **FORGED), after(), None),
        "a reply that a list has altered": (
            message(is_reply=True, **FORGED, **POST),
            after(),
            "stays reply",
        ),
        "a contact": (message(), after(**WRITTEN_TO), CONTACT),
        "a forgery of a contact": (message(**FORGED), after(**WRITTEN_TO), None),
        "a stranger, by way of a list that the user writes to": (
            message(name="Pest via Club"),
            after(**WRITTEN_TO),
            None,
        ),
        "the user's own address": (message(), after(own={SENDER}, **WRITTEN_TO), None),
        "a rescued writer": (message(), after(rescue()), TRUSTED),
        "a rescued writer, now with proof": (message(**PROVEN), after(rescue()), TRUSTED),
        "a rescued writer, without the proof that they had": (
            message(),
            after(rescue(**PROVEN)),
            None,
        ),
        "a forgery of a rescued writer": (message(**FORGED), after(rescue(**FORGED)), None),
        "another writer on a rescued writer's platform": (
            message(name="Pest", **PLATFORM),
            after(rescue(name="Pat", **PLATFORM)),
            None,
        ),
        "a rescue after drags": (message(), after(drag(0), rescue(1)), TRUSTED),
        "a rescue and a drag in one pass": (message(), after(rescue(1), drag(1)), TRUSTED),
        "a drag after a rescue": (message(), after(rescue(1), drag(2)), None),
    }
)
def test_who_is_trusted(row):
    check_rule(row)


@table(
    {
        "a stranger": (message(), after(drag()), ended()),
        "a stranger, twice": (message(), after(drag(1), drag(2)), ended(2)),
        "a stranger under a new name": (message(name="Sam"), after(drag(name="Pat")), ended()),
        "someone else at that domain": (message(sender="pat@far.example"), after(drag()), None),
        "the user's own address": (message(), after(drag(), own={SENDER}), None),
        "the mail client's filter, once": (message(), after(drag(mover=Mover.CLIENT)), None),
        "the mail client's filter, again and again": (
            message(),
            after(*three_drags(mover=Mover.CLIENT)),
            ended(3),
        ),
        "a forgery, and then the real sender": (message(), after(drag(**FORGED)), None),
        "a forgery, and then another": (message(**FORGED), after(drag(**FORGED)), ended()),
        "unproven mail, and then proven": (message(**PROVEN), after(drag()), None),
        "a big firm": (message(**BIG_FIRM), after(drag(**BIG_FIRM)), None),
        "a contact, twice": (message(), after(drag(1), drag(2), **WRITTEN_TO), CONTACT),
        "a contact, again and again": (message(), after(*three_drags(), **WRITTEN_TO), ended(3)),
        "a contact's old mail, cleared out bit by bit": (
            message(),
            after(*(d._replace(seen_at=0.5) for d in three_drags()), **WRITTEN_TO),
            CONTACT,
        ),
        "a contact's old mail that we first see in Junk": (
            message(),
            after(*(d._replace(seen_at=1, changed_at=1) for d in three_drags()), **WRITTEN_TO),
            CONTACT,
        ),
        "a writer whose mail was kept": (message(), after(kept(0), drag(1)), None),
        "a writer whose next mail was only opened": (
            message(),
            after(drag(1), kept(2, "waiting"), drag(3)),
            ended(3),
        ),
        "a writer whose mail was read in the same pass": (
            message(),
            after(drag(1), kept(1.5, "waiting")),
            None,
        ),
        "a writer whose next mail was kept": (message(), after(*three_drags(), kept(4)), None),
        "a writer whose kept mail came no later than the drags": (
            message(),
            after(*three_drags(), kept(1.5)),
            ended(3),
        ),
        "a stranger's notice from a public mailbox": (
            message(**NOTICE, **WEBMAIL),
            after(drag(**WEBMAIL)),
            ended(),
        ),
        "a firm's notice": (message(**NOTICE), after(*three_drags(**NOTICE)), None),
        "a post that reads like a notice": (
            message(**NOTICE, **POST),
            after(drag(**POST)),
            ended(),
        ),
        "another writer's post": (
            message(sender="pat@far.example", **POST),
            after(drag(**POST)),
            None,
        ),
    }
)
def test_a_drag_of_a_writer(row):
    check_rule(row)


def another_name(*history, **headers):
    return message(name="Pat", **headers), after(drag(name="Pest", **headers), *history)


@table(
    {
        "a relay": (*another_name(**PLATFORM), None),
        "a no-reply address": (*another_name(**ROBOT), None),
        "a well-known domain": (*another_name(domain_kind="well-known"), None),
        "an address whose mail was kept under a third name": (
            message(name="Pat"),
            after(kept(name="Sam"), *three_drags(name="Pest")),
            None,
        ),
        "an address whose mail was kept under its present name": (
            message(name="Pat"),
            after(kept(name="Pat"), *three_drags(name="Pest")),
            ended(3),
        ),
        "a public mailbox is one person's": (
            *another_name(sender="noreply@mail.example", **WEBMAIL),
            ended(),
        ),
        "a form, which tells writers apart by Reply-To": (
            message(reply_to="pat@near.example"),
            after(drag(reply_to="pest@spam.example")),
            None,
        ),
        "only the dragged message showed that it is a relay": (
            message(name="Pat"),
            after(drag(name="Pest", relayed=True)),
            None,
        ),
        "the same writer on a relay": (
            message(name="PEST", **PLATFORM),
            after(drag(name="Pest", **PLATFORM), kept(name="Pat", **PLATFORM)),
            ended(),
        ),
        "the same writer at a big firm that sends for others": (
            message(name="Pest", **BIG_FIRM),
            after(drag(name="Pest", **BIG_FIRM), kept(name="Pat", **BIG_FIRM)),
            ended(),
        ),
        "the same writer's invoices through a platform": (
            message(**NOTICE, **PLATFORM),
            after(drag(**NOTICE, **PLATFORM)),
            ended(),
        ),
        "an invoice through a platform, after other mail was dragged": (
            message(**NOTICE, **PLATFORM),
            after(drag(**PLATFORM)),
            None,
        ),
    }
)
def test_an_address_that_sends_for_many_writers(row):
    check_rule(row)


MAILING_ENDED = ended(scope="mailing")
OTHER_ADDRESS = {"sender": "deals@far.example"}


@table(
    {
        "its next issue, however many were kept": (
            message(**BULK, **BIG_FIRM),
            after(kept(**BULK), drag(**BULK, **BIG_FIRM)),
            MAILING_ENDED,
        ),
        "a receipt with List-Unsubscribe": (
            message(**BULK, **NOTICE),
            after(*three_drags(**BULK)),
            None,
        ),
        "a letter from that address": (message(), after(drag(**BULK)), None),
        "another list from that address": (message(**NEWS), after(drag(**BULK)), None),
        "that list from another address": (
            message(**NEWS, **OTHER_ADDRESS),
            after(drag(**NEWS)),
            MAILING_ENDED,
        ),
        "that list under another name": (
            message(name="Pat", **NEWS, **OTHER_ADDRESS),
            after(drag(**NEWS)),
            None,
        ),
        "that List-Id from another firm": (
            message(sender="a@near.example", **NEWS),
            after(drag(**NEWS)),
            None,
        ),
        "the mail client's filter, once": (
            message(**BULK),
            after(drag(mover=Mover.CLIENT, **BULK)),
            None,
        ),
        "the mail client's filter, again and again": (
            message(**BULK),
            after(*three_drags(mover=Mover.CLIENT, **BULK)),
            ended(3, "mailing"),
        ),
    }
)
def test_a_drag_of_a_mailing(row):
    check_rule(row)


LIST_ENDED = ended(3, "list")
FLOOD = [drag(day, sender=f"pest{day}@spam.example", **POST) for day in (1, 2, 3)]


def new_name(**headers):
    return message(name="New", **headers), after(*under_three_names(**headers))


@table(
    {
        "a spammer's group": (message(**POST), after(*FLOOD), LIST_ENDED),
        "the same after only two drags": (message(**POST), after(*FLOOD[:2]), None),
        "a list of which a post was kept": (message(**POST), after(*FLOOD, kept(**POST)), None),
        "a list whose posts lay unread at the first run": (
            message(**POST),
            after(*FLOOD, kept(watched=True, **POST)),
            LIST_ENDED,
        ),
        "a list whose dragged posts were unproven": (
            message(**POST, **PROVEN),
            after(*FLOOD),
            None,
        ),
        "a shop's offers": (*new_name(**BULK, **ROBOT), LIST_ENDED),
        "a shop's offers, where its receipts are kept": (
            message(name="New", **BULK, **ROBOT),
            after(*under_three_names(**BULK, **ROBOT), kept(**NOTICE, **ROBOT)),
            LIST_ENDED,
        ),
        "a relay's mailings": (*new_name(**BULK, **PLATFORM), None),
        "a contact form": (*new_name(**ROBOT), None),
    }
)
def test_drags_of_mail_under_ever_new_names(row):
    check_rule(row)


@table(
    {
        "a stranger's letter": (drag(is_reply=True), {}, ended()),
        "an offer that reads like a notice": (drag(**BULK, **NOTICE), {}, MAILING_ENDED),
        "an invoice through a platform": (drag(**BULK, **NOTICE, **PLATFORM), {}, ended()),
        "a contact's letter": (drag(), WRITTEN_TO, None),
        "a rescue": (rescue(), {}, TRUSTED),
    }
)
def test_what_a_correction_is_said_to_have_done(row):
    correction, config, expected = row
    assert in_words(rule_after(correction, after(correction, **config))) == expected


@table(
    {
        "a writer's": (
            message(**ROBOT),
            [drag(1, **ROBOT), drag(2, name="Pat", **ROBOT)],
            ["drag1"],
        ),
        "a list's": (message(**POST), FLOOD, ["drag3", "drag2", "drag1"]),
        "a shop's": (
            message(**BULK, **ROBOT),
            under_three_names(**BULK, **ROBOT),
            ["drag3", "drag2", "drag1"],
        ),
    }
)
def test_the_drags_that_must_be_cleared_to_clear_a_rule(row):
    incoming, history, expected = row
    senders = after(*history)
    behind = corrections_behind(rule_for(incoming, senders), incoming.envelope, senders)
    assert [past.identity for past in behind] == expected


@table(
    {
        "a dragged offer, for the bank's code": (message(**NOTICE), after(drag(**BULK)), "drag1"),
        "a dragged offer that reads like a notice": (
            message(**NOTICE),
            after(drag(**BULK, **NOTICE)),
            "drag1",
        ),
        "a dragged letter, for a notice": (message(**NOTICE), after(drag()), "drag1"),
        "a big firm's dragged notice": (
            message(**NOTICE, **BIG_FIRM),
            after(drag(**NOTICE, **BIG_FIRM)),
            "drag1",
        ),
        "not a stranger's imitation of a notice": (message(**NOTICE), after(drag(**NOTICE)), ""),
        "not for a forgery": (message(**FORGED), after(drag()), ""),
        "not for mail from the user's own address": (message(), after(drag(), own={SENDER}), ""),
        "not a rescue": (message(), after(rescue()), ""),
        "nothing, for an unknown sender": (message(), after(), ""),
        "two spam through a contact form": (
            message(name="Name 1", **ROBOT),
            after(*under_three_names(**ROBOT)),
            "drag3 drag2 drag1",
        ),
        "not three, but still the writer's own": (
            message(**ROBOT),
            after(*under_three_names(**ROBOT), drag(4, **ROBOT)),
            "drag4",
        ),
    }
)
def test_the_drags_that_do_not_count_toward_a_score(row):
    incoming, senders, expected = row
    assert " ".join(past.identity for past in drags_set_aside(incoming, senders)) == expected


ELSEWHERE = {"sender": "pest@spam.example"}


@table(
    {
        "from one stranger to the next": (message(), drag(**ELSEWHERE), {}, True),
        "a contact's copy": (message(), drag(**ELSEWHERE), WRITTEN_TO, False),
        "a copy of a contact's mail": (message(**ELSEWHERE), drag(), WRITTEN_TO, False),
        "a reply that quotes it": (message(replies_to=("<1>",)), drag(**ELSEWHERE), {}, False),
        "a post that quotes it": (message(**POST), drag(**ELSEWHERE), {}, False),
        "a big firm sends it again": (message(**BIG_FIRM), drag(**BIG_FIRM), {}, True),
        "a big firm's next receipt": (message(**NOTICE, **BIG_FIRM), drag(**BIG_FIRM), {}, False),
        "a big firm's template, for another writer": (
            message(name="Pat", **BIG_FIRM),
            drag(**BIG_FIRM),
            {},
            False,
        ),
        "a small sender's template": (message(), drag(), {}, False),
    }
)
def test_which_near_copies_follow_a_drag(row):
    incoming, original, config, expected = row
    assert follows_original(incoming, original, "unsure", after(**config)) == expected


@table(
    {
        "a contact": (message(**PROVEN), after(**WRITTEN_TO), True),
        "a contact, unproven": (message(), after(**WRITTEN_TO), False),
        "an allowed sender, unproven": (message(), after(allow=[SENDER]), True),
        "a forgery of an allowed sender": (message(**FORGED), after(allow=[SENDER]), False),
        "a blocked sender": (message(**PROVEN), after(kept(), block=[SENDER]), False),
        "a stranger's reply": (message(is_reply=True, **PROVEN), after(), False),
        "a rescued writer's mailing": (message(**BULK, **PROVEN), after(rescue(**BULK)), True),
        "a kept writer's letter": (message(**PROVEN), after(kept()), True),
        "a kept writer's notice": (message(**NOTICE, **BULK, **PROVEN), after(kept()), True),
        "a kept writer's mailing": (message(**BULK, **PROVEN), after(kept()), False),
        "a kept writer, unproven": (message(), after(kept()), False),
        "a kept writer who was dragged too": (
            message(**PROVEN),
            after(kept(), drag(**PROVEN)),
            False,
        ),
        "a writer whose mail lies unread": (message(**PROVEN), after(kept(was_read=False)), False),
        "another writer on a kept platform": (
            message(name="Pest", **PLATFORM),
            after(kept()),
            False,
        ),
        "the user's own address": (message(**PROVEN), after(kept(), own={SENDER}), False),
    }
)
def test_which_of_the_providers_junk_is_surely_wanted(row):
    incoming, senders, expected = row
    assert is_providers_mistake(incoming, "unsure", senders) == expected


@table(
    {
        "a drag": (drag(), "spam", True),
        "the mail client's move": (drag(mover=Mover.CLIENT), "spam", True),
        "the provider's junking": (drag(mover=Mover.PROVIDER), "spam", False),
        "a drag whose lesson is forgotten": (drag(), None, False),
        "a drag since trained as good": (drag(), "ham", False),
        "a rescue": (rescue(), "ham", True),
        "a rescue since trained as spam": (rescue(), "spam", False),
    }
)
def test_what_counts_as_a_correction(row):
    past, label, expected = row
    assert is_correction(past, label and Lesson("id", label, Origin.USER)) == expected


@table(
    {
        "learned as good, and deleted since": (kept(), "ham", set(), True),
        "learned as spam": (kept(), "spam", {"inbox"}, False),
        "read, and still there": (kept(state="waiting"), None, {"inbox"}, True),
        "read, and deleted": (kept(), None, {"trash"}, False),
        "read in Junk": (kept(state="junk"), None, {"junk"}, False),
        "unread": (kept(was_read=False), None, {"inbox"}, False),
        "a suspect of the first run": (kept()._replace(presumed=True), None, {"inbox"}, False),
    }
)
def test_what_counts_as_kept(row):
    past, label, places, expected = row
    assert is_kept(past, label and Lesson("id", label, Origin.SETTLED), places) == expected


def test_mail_without_a_sender_or_a_list_has_nothing_in_common():
    assert sources_of(mail(sender="")) == set()


FRIENDS = ("ann@far.example", "bob@far.example", "cy@far.example")
WRITTEN_TO = after(written_to=set(FRIENDS))


def heap(size, people=FRIENDS, **headers):
    """So many drags at once: a letter from each of these people, and the rest from strangers."""
    letters = [drag(day, sender=person, **headers) for day, person in enumerate(people)]
    return letters + [drag(day, sender=f"{day}@spam.example") for day in range(len(people), size)]


@table(
    {
        "ten, with three friends' letters": (heap(10), WRITTEN_TO, True),
        "from people whose mail is kept": (
            heap(10),
            after(*(kept(sender=f) for f in FRIENDS)),
            True,
        ),
        "only the dragged mail was kept": (
            heap(10),
            after(*(letter._replace(state="kept") for letter in heap(10))),
            False,
        ),
        "just a quarter from friends": (heap(12), WRITTEN_TO, True),
        "under a quarter": (heap(13), WRITTEN_TO, False),
        "too few": (heap(9), WRITTEN_TO, False),
        "from two friends": (heap(10, FRIENDS[:2] * 2), WRITTEN_TO, False),
        "their mailings": (heap(10, **BULK), WRITTEN_TO, False),
        "forgeries of them": (heap(10, **FORGED), WRITTEN_TO, False),
        "strangers alone": (heap(10), after(), False),
    }
)
def test_what_is_a_slip(row):
    drags, senders, expected = row
    assert is_slip(drags, senders) == expected


def test_a_slip_says_nothing_of_its_sender():
    assert not is_correction(drag(), Lesson("id", "spam", Origin.SLIP))
