"""Identity and addresses, which must read the same on every Python."""

import email.utils
import sys
from email._parseaddr import AddressList

import pytest

from imapspam.store.former_identities import former_identities
from imapspam.text.addresses import addresses_in
from imapspam.text.envelope import read_envelope
from imapspam.text.headers import split_message


def message(sender=b"a@example.org", subject=b"Hello", date=b"Thu, 1 Jan 2026 10:00:00 +0100"):
    fields = b"Message-ID: <1@example.org>\r\nDate: %s\r\nFrom: %s\r\nSubject: %s\r\n\r\nText\r\n"
    return fields % (date, sender, subject)


@pytest.fixture(params=["strict", "lenient"])
def any_python(request, monkeypatch):
    """Newer Pythons give up on a sloppy address list, and older ones make the best of it."""

    def getaddresses(values, strict=True):
        found = AddressList(", ".join(values)).addresslist
        is_sloppy = any(mark in values[0] for mark in "();")
        return [("", "")] if strict and is_sloppy and request.param == "strict" else found

    monkeypatch.setattr(email.utils, "getaddresses", getaddresses)
    for module in list(sys.modules.values()):  # one that imported the function keeps it
        if module.__name__.startswith("imapspam") and hasattr(module, "getaddresses"):
            monkeypatch.setattr(module, "getaddresses", getaddresses)
    monkeypatch.setattr(
        email.utils, "supports_strict_parsing", request.param == "strict", raising=False
    )


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("shop@far.example (Smith, Jane)", "shop@far.example"),
        ("Sale :) <a@example.org>", "a@example.org"),
        ("Sale :( <A@Example.org> :)", "a@example.org"),
        ("<a@example.org>; <b@example.org>", "a@example.org b@example.org"),
        ('"Smith, J (b@x.example)" <a@example.org>, c@example.org,', "a@example.org c@example.org"),
        ('"open quote <a@example.org>', "a@example.org"),
        ("friend@x.example <a@example.org>", "a@example.org"),
        ("a@example.org (<friend@x.example>)", "a@example.org"),
        ("=?utf-8?q?friend@x.example,?= <a @example.org>", "a@example.org"),
        ("Team: a@example.org, b@example.org;", "a@example.org b@example.org"),
        ("undisclosed-recipients:;", ""),
        ("(" * 3000 + '"' * 999, ""),
    ],
)
def test_sloppy_addresses(any_python, value, expected):
    assert addresses_in(value) == expected.split()


@pytest.mark.parametrize("sender", [b"a@example.org (Smith, Jane)", b"Sale :) <a@example.org>"])
def test_a_sloppy_sender_is_the_same_sender(any_python, sender):
    assert read_envelope(message(sender)).identity == read_envelope(message()).identity
    assert read_envelope(message(sender)).sender == "a@example.org"


GOLDEN = {
    message(): "45c514066e780b8adf1ada8556851c69",
    message(sender=b"shop@far.example (Smith, Jane)"): "601897707d835e6bd7dd1375ca055806",
    message(sender=b"Sale :) <b@example.org>"): "769d48b1a6c57e7037623914072b214e",
    message(subject=b"=?gb2312?B?t6LGsQ==?="): "73b45aa3431d017dbd132a4b2bc9f4f2",
    message(subject="发票".encode("gbk")): "18e408e7ebc97a3152ebc4835bf58980",
    message(
        subject=b"=?windows-31j?Q?=83Z?= =?utf-7?Q?x+2D0-?="
    ): "075cd56e1349ab84f3a289e625c61c5d",
    message(date=b"1/1/26 10h"): "a4d00759ee0cc41010b9141c0f636729",
    "café notes, never mailed".encode(): "6dc5a237dc000da4d1f3452452c22f8a",
}


@pytest.mark.parametrize("raw", GOLDEN)
def test_identities_never_change(any_python, raw):
    assert read_envelope(raw).identity == GOLDEN[raw]


def test_identity_survives_refolding_and_re_encoding():
    variants = [
        message(subject="发票 now".encode()),
        message(subject=b"=?GBK?B?t6LG?=\r\n =?GBK?B?sQ==?= now"),
        message(
            b'"A" <A@example.org>',
            b"=?utf-8?q?=E5=8F=91=E7=A5=A8_now?=",
            b"01 Jan 2026 10:00 +0100 (CET)",
        ),
    ]
    assert len({read_envelope(raw).identity for raw in variants}) == 1


@pytest.mark.parametrize(
    ("raw", "stored"),
    [
        (message(subject="本公司代开各类发票".encode("gbk")), "068ab6c34b7d55fbe0ce9f870a66a38c"),
        (message(sender=b"b@example.org (Smith, Jane)"), "bb22a72840c783112e9c6d920b25555f"),
        (message(sender=b'x@example.org" <b@example.org>'), "8805e172644c7f8bf3443c3554ccd40b"),
    ],
)
def test_identities_of_format_1_are_recognised(any_python, raw, stored):
    """The second was stored under a strict Python, and the third under a lenient one."""
    assert stored != read_envelope(raw).identity
    assert stored in former_identities(*split_message(raw))
