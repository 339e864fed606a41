"""Who sent a message: what is proven, by whose word, and how well the domain is known."""

import pytest

from imapspam.text import domains
from imapspam.text.envelope import read_envelope
from imapspam.text.provenance import ANY_SERVER, find_own_servers
from tests.support.mail import good
from tests.support.models import documents
from tools.established import downloaded_list, table_of


def envelope(sender="a@far.example", results="mx.home.example; dmarc=pass", **headers):
    """Also checks that the score is given the same facts as the rules."""
    mail = good(1, From=sender, Authentication_Results=results, **headers)
    found = read_envelope(mail.raw)
    assert found.provenance == documents([mail])[0].provenance
    return found


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["mx; dkim=pass header.d=bulk.example", "mx; dmarc=fail", "mx; spf=pass"], "forged"),
        (
            ["mx; spf=fail smtp.mailfrom=far.example", "mx; dkim=pass header.d=far.example"],
            "proven",
        ),
        (["mx; spf=fail", "other; dmarc=pass", "mx; dmarc=pass"], "forged"),
        (["mx; spf=fail\r\nReceived: by mx", "mx; dkim=pass header.d=far.example"], "forged"),
        (["mx; spf=none", "other; dmarc=pass"], "unknown"),
        (["mx; spf=fail; dkim=pa\r\n\tss header.i=@fa\r\n\tr.example header.s=k"], "proven"),
        (["mx; spf=pass smtp.mail=a@bulk.example; dma\r\n\trc=fail"], "forged"),
        (["bimi.mx.example; bimi=none", "dmarc.mx.example; dmarc=fail"], "forged"),
        (["spf=fail (sender IP is 192.0.2.1) smtp.mailfrom=far.example;", "dmarc=pass"], "forged"),
        (['mx; spf=pass (x; dmarc=pass) smtp.mailfrom="; dmarc=pass "@bulk.example'], "unknown"),
        (["mx; spf=pass smtp.mailfrom=<a@mail.far.example>"], "proven"),
        (["mx; dkim=pass header.d=notfar.example"], "unknown"),
        (["mx; dkim=fail header.d=far.example"], "unknown"),
        (["dkim=fail; dmarc=fail action=none; compauth=pass reason=130"], "unknown"),
        (["dkim=fail; dmarc=fail action=none; compauth=fail reason=001"], "forged"),
        (["mx; dkim=pass header.d=mail.far.example"], "proven"),
        (['mx; spf=pass smtp.mailfrom="bounce=me=x@far.example"'], "proven"),
        (['mx; spf=pass smtp.mailfrom="a@far.example"@bulk.example'], "unknown"),
        (["mx; dmarc=pass header.from=bulk.example"], "unknown"),
        (
            ["dmarc.mx.example; dmarc=none", "spf.mx.example; spf=pass smtp.mail=far.example"],
            "proven",
        ),
    ],
)
def test_the_providers_results_are_read_as_a_whole(fields, expected):
    found = envelope("a@news.far.example", "\r\nAuthentication-Results: ".join(fields))
    assert (found.forged, found.authenticated) == (expected == "forged", expected == "proven")


@pytest.mark.parametrize(
    ("sender", "headers", "is_established"),
    [
        ("Bank <a@mail.example.org>", {}, True),
        ("支付宝 <a@mail.alipay.com>", {}, True),
        ('"a@example.org" <a@example.org>', {"Reply_To": "help@desk.example.org"}, True),
        ("Bank <a@example.org>", {"results": "mx; dkim=pass header.d=far.example"}, False),
        ("Bank <a@example.org.far.example>", {}, False),
        ("Bank <a@gmail.com>", {}, False),
        ("Bank <a@vip.163.com>", {}, False),
        ("Bank <a@bank.onmicrosoft.com>", {}, False),
        ("Bank <a@bank.firebaseapp.com>", {}, False),
        ("Sam via Relay <a@example.org>", {}, False),
        ("\"Sam 'sam@pitch.example'\" <a@example.org>", {}, False),
        ("Form <a@example.org>", {"Reply_To": "sam@pitch.example"}, False),
        ("Sam <a@example.org>", {"List_Post": "<mailto:talk@example.org>"}, False),
    ],
)
def test_who_is_established(sender, headers, is_established):
    assert envelope(sender, **headers).established == is_established


@pytest.mark.parametrize(
    ("headers", "audience"),
    [
        ({}, "person"),
        ({"Precedence": "Bulk"}, "bulk"),
        ({"List_Unsubscribe": "<https://far.example>"}, "bulk"),
        ({"Precedence": "bulk", "Sender": "owner-talk@far.example"}, "discussion"),
        ({"Precedence": "bulk", "Sender": "TALK-owner@far.example"}, "discussion"),
        ({"List_Id": "<news.far.example>", "List_Post": "NO"}, "bulk"),
        ({"List_Id": "<talk.far.example>", "In_Reply_To": "<1@far.example>"}, "discussion"),
    ],
)
def test_whom_mail_is_written_for(headers, audience):
    assert envelope(**headers).audience == audience


@pytest.mark.parametrize(
    ("kept", "believed", "ignored"),
    [
        (
            {"mx1.home.example;": 10, "mx2.home.example 1;": 2},
            ["mx7.home.example/4F2;"],
            ["", "x;"],
        ),
        ({"gzmx13;": 8, "gzmx2;": 8}, ["gzmx5;"], ["mx.google.com;"]),
        ({"": 20}, [""], ["mx.google.com;"]),
        (
            {"old.example;": 40, "new.example;": 3, "odd.example;": 1},
            ["new.example;"],
            ["odd.example;"],
        ),
        ({None: 20, "mx.google.com;": 12}, [], ["mx.google.com;", ""]),
        ({None: 3}, ["mx.google.com;"], []),
    ],
    ids=["numbered", "no domain", "Microsoft", "new provider", "forwarded", "too early to tell"],
)
def test_the_good_mail_tells_which_server_to_believe(kept, believed, ignored):
    def checked_by(start, sender="a@example.org"):
        return envelope(sender, None if start is None else f"{start} dmarc=pass")

    starts = [start for start, count in kept.items() for _ in range(count)]
    servers = find_own_servers(
        checked_by(start, f"a@firm{n}.example").provenance for n, start in enumerate(starts)
    )
    assert all(checked_by(start).believing(servers).established for start in believed)
    assert not any(checked_by(start).believing(servers).authenticated for start in ignored)


def test_a_lists_server_is_not_the_mailboxs_own():
    post = envelope(results="lists.example; dmarc=pass", List_Post="<mailto:a@lists.example>")
    direct = envelope(results=None)
    assert find_own_servers([post.provenance] * 90 + [direct.provenance] * 10) == ()


@pytest.mark.parametrize("servers", [(), (ANY_SERVER,)])
def test_a_failure_is_believed_from_any_server(servers):
    assert envelope(results="mx; dmarc=fail").believing(servers).forged


def test_the_table_is_small_and_seldom_wrong():
    size = domains.TABLE.stat().st_size
    entries = size // domains.DIGEST_BYTES
    assert entries > 900_000 and size <= 8_000_000
    assert entries / 256**domains.DIGEST_BYTES < 1e-6
    assert not any(domains.is_well_known(f"firm{n}.example") for n in range(2000))


def test_a_rebuilt_table_holds_the_registered_domains_of_a_list(tmp_path, monkeypatch):
    path = tmp_path / "top.csv"
    path.write_bytes(b"\xef\xbb\xbf1,One.example\r\n2,two.example\r\n\r\n3,www.three.example\r\n")
    monkeypatch.setattr(domains, "_table", lambda: table_of(downloaded_list(path)))
    names = ["one.example", "two.example", "www.three.example", "four.example"]
    assert list(map(domains.is_well_known.__wrapped__, names)) == [True, True, False, False]
