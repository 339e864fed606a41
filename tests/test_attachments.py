"""Attachments stay on the server, and the message still reads as its file does."""

import base64
import random
import re

import pytest

from imapspam.text.mime import thinned
from imapspam.text.tokens import tokenize
from tests.support.direct import mailbox_of
from tests.support.mail import Mail, good

NOISE = base64.encodebytes(random.Random(0).randbytes(2 << 20)).replace(b"\n", b"\r\n")
LINE = 78


def text(words, kind=b"plain"):
    return b"Content-Type: text/%b\r\n\r\n%b" % (kind, words)


def attachment(size, name=b"photo.jpg", kind=b"image/jpeg", content=None):
    return (
        b'Content-Type: %b\r\nContent-Disposition: attachment; filename="%b"\r\n'
        b"Content-Transfer-Encoding: base64\r\n\r\n%b"
    ) % (kind, name, content or NOISE[: size // LINE * LINE])


def multipart(boundary, *parts):
    body = b"".join(b"--%b\r\n%b\r\n" % (boundary, part) for part in parts)
    header = b'Content-Type: multipart/mixed; boundary="%b"' % boundary
    return b"%b\r\n\r\n%b--%b--\r\n" % (header, body, boundary)


def message(content):
    return Mail("", b"From: ann@example.org\r\nSubject: photos\r\nMIME-Version: 1.0\r\n" + content)


def with_photo(size=900_000):
    return message(multipart(b"b", text(b"before"), attachment(size), text(b"behind")))


def read_from_server(box, mail):
    """Asserts that each message reads as its file does. Returns the bytes and round trips."""
    box.user.deliver(*mail)
    with mailbox_of(box) as mailbox:
        uids = mailbox.uids_above(mailbox.open("INBOX"), 0, len(mail))
        sizes = {uid: row.size for got in mailbox.headers(uids) for uid, row in got.rows.items()}
        box.relay.bytes_fetched = box.relay.round_trips = 0
        rows = {uid: row for got in mailbox.bodies(sizes) for uid, row in got.rows.items()}
        cost = box.relay.bytes_fetched, box.relay.round_trips
    for uid, original in zip(uids, mail, strict=True):
        assert tokenize(rows[uid].content) == tokenize(thinned(original.raw)), uid
    return cost


def test_photos_stay_on_the_server_and_text_behind_them_is_read(new_box):
    forwarded = b"Content-Type: message/rfc822\r\n\r\n" + with_photo().raw
    mail = [
        *(with_photo(size) for size in (200_000, 900_000, 2_500_000)),
        message(multipart(b"a", *[attachment(150_000)] * 5, text(b"last"))),
        message(multipart(b"a", text(b"see below"), forwarded)),
        message(attachment(500_000, b"scan.pdf", b"application/pdf")),
    ]
    assert b"behind" in thinned(mail[2].raw)
    fetched, round_trips = read_from_server(new_box(), mail)
    assert fetched < 20_000 and round_trips == 3


def test_ordinary_html_mail_costs_one_round_trip(new_box):
    mail = [good(n, body="<p>news</p>\r\n" * 5400, Content_Type="text/html") for n in range(5)]
    assert read_from_server(new_box(), mail)[1] == 1


def random_part(chance, depth=0):
    word = b"word%c%c " % (chance.randint(97, 122), chance.randint(97, 122))
    kind = chance.choice("ttaaadmf" if depth < 2 else "ta") if depth else "m"
    if kind == "t":
        return text(word * chance.choice([1, 50, 5000]), chance.choice([b"plain", b"html"]))
    if kind == "a":
        return attachment(chance.choice([100, 30_000, 140_000, 140_000, 1_100_000]))
    if kind == "d":  # text in disguise
        page = base64.encodebytes(b" " * 30_000 + word + b" " * 30_000).replace(b"\n", b"\r\n")
        name = chance.choice([b"a.html", b"=?utf-8?B?YS50eHQ=?=", b"a.eml"])
        return attachment(0, name, b"application/octet-stream", page)
    if kind == "f":
        return b"Content-Type: message/rfc822\r\n\r\n" + message(random_part(chance)).raw
    parts = [random_part(chance, depth + 1) for _ in range(chance.randint(1, 3))]
    return multipart(chance.choice([b"b", b"bb", b"c%d" % depth, b"=_x y"]), *parts)


def damaged(chance, raw):
    pattern, replacement = chance.choice(
        [
            (rb"\r\n--[^\r]*--\r\n", b"\r\n"),  # no closing boundary
            (rb"\r\n--[^\r]*--\r\n", rb"\g<0>epilogue words\r\n"),
            (rb"\r\n--[^\r]*", rb"\g<0> junk"),
            (rb"\r\n--", b"\r\n --"),
            (rb'boundary="', b'boundary="other'),
            (rb"; boundary=", b"; x="),
            (rb"\r\n\r\n", b"\r\n"),
            (rb"image/jpeg", b"image"),
            (rb"Content-Type: image", b"Content-Type: text/plain\r\nContent-Type: image"),
            (rb"Content-Type: image/jpeg", rb"\g<0>\r\nContent-Type: text/plain"),
            (rb"AB[^\r]*\r\n", rb"\g<0>--b\r\nContent-Type: text/plain\r\n\r\nhidden words\r\n"),
            (rb"AB[^\r]*\r\n", rb"\g<0>--b--\r\nhidden words\r\n"),
        ]
    )
    if not (places := list(re.finditer(pattern, raw))):
        return raw
    place = chance.choice(places)
    return raw[: place.start()] + place.expand(replacement) + raw[place.end() :]


def generated(seed):
    chance = random.Random(seed)
    raw = message(random_part(chance)).raw
    for _ in range(chance.randint(0, 2)):
        raw = damaged(chance, raw)
    return Mail("", raw)


def test_any_message_however_broken_reads_as_its_file_does(new_box):
    mail = [generated(seed) for seed in range(80)]
    fetched, _ = read_from_server(new_box(), mail)
    assert fetched < sum(len(each.raw) for each in mail) * 0.8  # many are too broken to trust


@pytest.mark.parametrize(
    ("true", "false"),
    [
        (rb'"text" "plain"', b'"image" "png"'),
        (rb'"base64" \d+', b'"base64" 950000'),
        (rb'"7bit" \d+', b'"7bit" 10'),
        (rb"RFC822.SIZE \d+", b"RFC822.SIZE 1200000"),
        (rb"BODYSTRUCTURE .*\)", b"BODYSTRUCTURE NIL)"),
        (rb"BODYSTRUCTURE ", b"BODYSTRUCTURE " + b"(" * 5000),
        (rb"BODY\[\]<[1-9]\d*>", b"BODY[]<7>"),
    ],
    ids=range(7),
)
def test_a_false_description_changes_no_token(new_box, true, false):
    box = new_box()
    box.relay.rewrite = lambda response: re.sub(true, false, response)
    long_text = b" \r\n" * 20_000 + b"middle" + b" \r\n" * 20_000
    read_from_server(box, [message(multipart(b"b", attachment(900_000), text(long_text)))])


def test_text_is_found_between_attachments_that_the_server_takes_for_one(new_box):
    raw = message(multipart(b"b", attachment(90_000), text(b"between"), attachment(90_000))).raw
    first, last = raw.index(NOISE[:LINE]), raw.rindex(b"\r\n--b--")
    one_part = b'BODYSTRUCTURE (("image" "jpeg" NIL NIL NIL "base64" %d) "mixed"))' % (last - first)
    box = new_box()
    box.relay.rewrite = lambda response: re.sub(rb"BODYSTRUCTURE .*\)", one_part, response)
    read_from_server(box, [Mail("", raw)])


def test_a_server_that_ignores_ranges_is_not_asked_for_more_of_them(new_box):
    box = new_box()
    box.relay.ignores_ranges = True
    mail = [with_photo(200_000)] * 6
    fetched, _ = read_from_server(box, mail)
    assert fetched < 7.1 * len(mail[0].raw)


def test_a_server_that_refuses_ranges_sends_the_whole(new_box):
    box = new_box()
    box.relay.before = lambda command: command.count("BODY.PEEK") > 1 and "BAD one section only"
    read_from_server(box, [with_photo(200_000)] * 3)
