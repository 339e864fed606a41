"""Reading mail as it is really sent."""

import base64
import binascii
import quopri
import random
import re
import subprocess
import sys
from email.header import Header

import pytest
import trustme
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs7
from cryptography.x509 import load_pem_x509_certificate
from hypothesis import given, settings
from hypothesis import strategies as st

from imapspam.demo import samples
from imapspam.scoring.document import make_document, make_documents
from imapspam.text import segmenting
from imapspam.text.envelope import read_envelope
from imapspam.text.limits import MAX_MESSAGE_BYTES
from imapspam.text.mime import thinned
from imapspam.text.tokens import tokenize
from tests.support.mail import good, spam

CHINESE = "感谢您订阅我们的电子杂志，本期介绍网络安全与软件开发。"
TRADITIONAL = "感謝您訂閱我們的電子雜誌，本期介紹網絡安全與軟件開發。"
ENGLISH = "Renew your magazine subscription today"


def message(body, content_type="text/plain", encoding="8bit", subject=b"hi"):
    head = (
        f"From: a@example.org\nContent-Type: {content_type}\nContent-Transfer-Encoding: "
        f"{encoding}\n"
    )
    return (
        head.encode()
        + b"Subject: "
        + subject
        + b"\n\n"
        + (body.encode() if isinstance(body, str) else body)
    )


def multipart(*parts, boundary="cut", declared='; boundary="cut"', closed=True):
    body = b"".join(f"--{boundary}\n".encode() + part + b"\n" for part in parts)
    return message(body + f"--{boundary}--\n".encode() * closed, f"multipart/mixed{declared}")


def words(raw):
    return tokenize(raw).words


@pytest.mark.parametrize("label", ["", "cp936", "nonsense", "hex"])
@pytest.mark.parametrize(
    ("text", "charset"),
    [(CHINESE, "gbk"), (CHINESE, "utf-8"), (TRADITIONAL, "big5"), (TRADITIONAL, "gbk")],
    ids=["gbk", "utf-8", "big5", "traditional gbk"],
)
def test_chinese_is_read_without_a_label_that_browsers_know(text, charset, label):
    data = text.encode(charset)
    encoded_word = f"=?{label}?B?".encode() + base64.b64encode(data) + b"?="
    for subject in (data, encoded_word):
        tokens = tokenize(message(data, f"text/plain; charset={label}", subject=subject))
        assert {"订阅", "网络安全"} <= tokens.words
        assert "subject:订阅" in tokens.headers


@pytest.mark.parametrize(
    ("text", "charset", "label", "word"),
    [
        ("朱镕基总理的讲话全文如下", "gbk", "gb2312", "朱镕基"),
        (CHINESE, "utf-16", "utf-16", "订阅"),
        (CHINESE, "utf-8-sig", "iso-8859-1", "订阅"),
        ("Un café crème, s'il vous plaît", "cp1252", "us-ascii", "café"),
        ("I don’t know", "cp1252", "iso-8859-1", "don't"),
        ("Viele Grüße aus Köln", "cp1252", "default", "grüße"),
        ("本日のセールの案内です", "iso2022_jp", "", "セール"),
        ("Добрый день, высылаю отчёт за месяц", "koi8-r", "", "высылаю"),
    ],
)
def test_other_charsets(text, charset, label, word):
    body = base64.encodebytes(text.encode(charset))
    assert word in words(message(body, f"text/plain; charset={label}", "base64"))


@pytest.mark.parametrize("charset", ["utf-8", "gb2312"])
def test_damaged_bytes_are_read_without_complaint(capfd, charset):
    body = CHINESE.encode(charset)[:-4] + b"\x81\x00\xff " + ENGLISH.encode()
    assert {"magazine", "订阅"} <= words(message(body, f"text/plain; charset={charset}"))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("data", "label", "word"),
    [
        ("贷款".encode("gbk"), "gb2312", "贷款"),
        ("賺錢".encode("gbk"), "GB2312", "赚钱"),
        ("ฟรี".encode("cp874"), "windows-874", "ฟรี"),
        ("חינם".encode("iso8859-8"), "iso-8859-8-i", "חינם"),
        # The circled digit one is an extension that Python's codec lacks.
        (b"\x1b$B-!" + "これからの予定です".encode("iso2022_jp")[3:], "iso-2022-jp", "予定"),
    ],
)
def test_short_text_is_read_as_its_label_says(data, label, word):
    subject = f"=?{label}?B?".encode() + base64.b64encode(data) + b"?="
    tokens = tokenize(message(data, f"text/plain; charset={label}", subject=subject))
    assert word in tokens.words and f"subject:{word}" in tokens.headers


@pytest.mark.parametrize(
    "subject",
    [
        b"=?utf-8?B?"
        + base64.b64encode("订阅".encode()[:4])
        + b"?=\n =?UTF-8?b?"
        + base64.b64encode("订阅".encode()[4:])
        + b"?=",
        "=?gbk?Q?请_订阅?=".encode("gbk"),
        "=?utf-8?B?请 订阅?=".encode(),
        b"Re:=?utf-8?Q?=E8=AE=A2=E9=98=85?=now",
        b"=?utf-8*zh?B?" + base64.b64encode("订阅x".encode()).rstrip(b"=") + b"?=",
        "你 ".encode() + b"=?gbk?B?" + base64.b64encode("订阅杂志".encode("gbk")) + b"?=",
    ],
)
def test_encoded_words(subject):
    assert "subject:订阅" in tokenize(message("", subject=subject)).headers


ENCODED = base64.encodebytes((ENGLISH + " and read on. " * 9).encode())
TEXT_PART = f"Content-Type: text/plain\n\n{ENGLISH}".encode()
HEAVY_PART = b"Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n" + base64.encodebytes(
    bytes(600_000)
)
FORMS = {
    "base64 cut short": message(ENCODED[:101], encoding="base64"),
    "base64 with a footer": message(ENCODED + b"\n-- \nlist footer", encoding="BASE64"),
    "base64 with a stray character": message(ENCODED[:9] + b"!" + ENCODED[9:], encoding="base64"),
    "base64 in padded pieces": message(
        b"\n".join(base64.b64encode(f"{w} ".encode()) for w in ENGLISH.split()), encoding="base64"
    ),
    "base64 already decoded": message(f"Hello\n\n{ENGLISH}", encoding="base64"),
    "quoted-printable": message(b"maga= \nzine subscri=70tion =ZZ", encoding="Quoted-Printable"),
    "no closing boundary": multipart(TEXT_PART, closed=False),
    "undeclared boundary": multipart(
        b"Content-Transfer-Encoding: base64\n\n" + ENCODED, declared=""
    ),
    "wrong boundary": multipart(
        b"Content-Transfer-Encoding: base64\n\n" + ENCODED, boundary="other"
    ),
    "boundary never used": message(ENGLISH, "multipart/mixed; boundary=cut"),
    "inner boundary like the outer": multipart(
        multipart(
            b"Content-Transfer-Encoding: base64\n\n" + ENCODED,
            boundary="cut2",
            declared="; boundary=cut2",
        )
    ),
    "part with indented headers": multipart(b" Content-Transfer-Encoding: base64\n\n" + ENCODED),
    "forwarded": multipart(
        b"Content-Type: message/rfc822\n\n" + message(ENCODED, encoding="base64")
    ),
    "an untyped part of a digest": multipart(b"\n" + message(ENCODED, encoding="base64")).replace(
        b"/mixed", b"/digest"
    ),
    "forwarded as a file": multipart(
        message(
            base64.encodebytes(message(ENGLISH)), "application/octet-stream; name=a.eml", "base64"
        )
    ),
    "an HTML file of no type": multipart(
        message(f"<p>{ENGLISH}", 'application/octet-stream; name="Invoice.HTM"')
    ),
    "a text file of no type": multipart(
        message(ENCODED, "application/octet-stream; name=a.txt", "base64")
    ),
    "an invitation": message(
        "BEGIN:VEVENT\nSUMMARY;LANGUAGE=en:Our maga\n zine\n"
        'DESCRIPTION;ALTREP="cid:a":<b>Renew</b>\\nsubscrip\n\ttion\nEND:VEVENT',
        "application/ics",
    ),
    "inside false armour": message(f"-----BEGIN PGP MESSAGE-----\n\n{'Ab1' * 22}\n{ENGLISH}"),
    "behind an attachment": multipart(HEAVY_PART, TEXT_PART),
    "behind a style sheet": message(
        f"<style>{'p{color:red}' * 9000}</style><p>{ENGLISH}", "text/html"
    ),
    "behind white space": message(" " * 200_000 + ENGLISH),
    "no blank line after the headers": f"From: a@example.org\n{ENGLISH}\n".encode(),
    "no headers": f"Note: {ENGLISH}\n\nthanks".encode(),
    "BOM, CRLF and an mbox line": b"\xef\xbb\xbfFrom a@b Thu Jan  1 10:00:00 2026\r\n"
    + message(ENCODED, encoding="base64").replace(b"\n", b"\r\n"),
    "words split by markup": message(
        "<div>maga<!-- -->z<b>ine</b></div><div>subscr&#105;ption</div>", "text/html"
    ),
    "hidden filler": message(
        '<td>maga<i style="DISPLAY: none">x</i>zine<td>subs<s style="font-size:0px">y</s>cription',
        "text/html",
    ),
    "a zero-size wrapper": message(
        f'<div style="font-size:0"><p style="font-size:14px">{ENGLISH}</div>', "text/html"
    ),
    "full width and invisible": message("ｍａｇａｚｉｎｅ sub\u200bscrip\u00adtion"),
    "other alphabets": message("m\u0430g\u0430z\u0456ne subscripti\u03bfn"),
    "styled and accented letters": message("𝐦𝐚𝐠𝐚𝐳𝐢𝐧𝐞 sübscríption"),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_is_found(form):
    assert {"magazine", "subscription"} <= words(FORMS[form])


def test_what_a_reader_cannot_see_is_not_read():
    page = "<title>alpha</title><script>beta</script><p hidden>gamma<p><a href='http://x@a.shop.example/'>delta</a>"
    found = words(message(page, "text/html"))
    assert {"delta", "link:shop.example", "tag:script"} <= found
    assert found.isdisjoint({"alpha", "beta", "gamma"})


def test_the_bookkeeping_of_an_invitation_is_not_read():
    event = "BEGIN:VEVENT\nUID:serial\nORGANIZER;CN=Ada:mailto:a@b\nURL:https://a.exam\n ple/"
    found = words(message(event, "text/calendar"))
    assert {"ada", "link:a.example"} <= found and found.isdisjoint({"vevent", "serial"})


def test_a_message_inside_its_signature_is_read():
    authority = trustme.CA()
    certificate = load_pem_x509_certificate(authority.cert_pem.bytes())
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    builder = pkcs7.PKCS7SignatureBuilder().set_data(TEXT_PART)
    der = builder.add_signer(certificate, key, hashes.SHA256()).sign(serialization.Encoding.DER, [])
    for data, expected in ((der, set(ENGLISH.lower().split())), (der[::-1], set())):
        assert (
            words(message(base64.encodebytes(data), "application/pkcs7-mime", "base64")) == expected
        )


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_text_behind_an_attachment_that_passes_the_size_limit(line_end):
    def with_photo(size):
        photo = message(base64.encodebytes(bytes(size)), "image/jpeg; name=a.jpg", "base64")
        inner = multipart(photo, boundary="in", declared="; boundary=in")
        raw = multipart(b"Content-Type: message/rfc822\n\n" + inner, photo, TEXT_PART)
        return tokenize(thinned(raw.replace(b"\n", line_end)))

    assert "magazine" in with_photo(10).words
    assert with_photo(2 * MAX_MESSAGE_BYTES) == with_photo(10)


@pytest.mark.parametrize(
    "link",
    [
        "https://go.example.com/url?q=https%3A%2F%2Fprize.example.org%2F&s=1",
        "https://go.example.com/?a=https%3a%2f%2fb.test%2f%3fc%3dhttp%253A%252F%252Fprize.example.org",
        "https://go.example.com/ck?u=a1aHR0cHM6Ly9wcml6ZS5leGFtcGxlLm9yZy8",
        "https://go.example.com/v2/url?u=https-3A__prize.example.org_win",
        "https://go.example.com/amp/s/prize.example.org/win",
        "https://go.example.com/?url=prize.example.org",
    ],
)
def test_the_target_of_a_redirecting_link(link):
    for raw in (message(f"see {link}"), message(f'<a href="{link}">see</a>', "text/html")):
        assert {"link:go.example.com", "link:prize.example.org"} <= words(raw)


NOISE = random.Random(1).randbytes(400)


@pytest.mark.parametrize(
    "blob",
    [
        base64.encodebytes(NOISE) + b"=abcd",
        b"> " + base64.encodebytes(NOISE).replace(b"\n", b"\n> "),
        base64.b64encode(NOISE),
        NOISE.hex().encode(),
        b"begin 644 a.zip\n" + binascii.b2a_uu(bytes(5) + NOISE[:40]) * 3 + binascii.b2a_uu(b"end"),
        base64.urlsafe_b64encode(NOISE),
        b"data:image/png;base64," + base64.b64encode(NOISE),
    ],
    ids=["armour", "quoted", "one line", "hexadecimal", "uuencode", "for addresses", "picture"],
)
def test_encoded_data_is_not_words(blob):
    assert words(message(b"before\n" + blob + b"\nthen after")) == {"before", "then", "after"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("आपने इनाम जीता है। बधाई", "आपने इनाम जीता है बधाई"),
        ("உங்கள் பரிசு", "உங்கள் பரிசு"),
        ("عَرْضٌ خـــاص", "عرض خاص"),
        ("שָׁלוֹם", "שלום"),
        ("สมัครวันนี้รับเงินทันที คำ สินเชื่อ", "สมัคร เงิน ทันที คำ สินเชื่อ"),
        ("សួស្តីអ្នក", "សួស្តី អ្នក"),
        ("無料キャンペーンのお知らせをご確認ください", "無料 キャンペーン お知らせ 確認"),
        ("ポイントプレゼント", "ポイント プレゼント"),
        ("Бecплaтный бoнуc и Microsoft", "бесплатный бонус microsoft"),
        ("δωρεάν πρoσφoρά", "δωρεάν προσφορά"),
        ("Log in to раураl for your ρrize and ϲash", "paypal prize cash"),
        ("ᴡɪɴɴᴇʀ pri\u0e31ze", "winner prize"),
        ("ғʀᴇᴇ ɢɪғᴛ ᴏғ ᴛʜᴇ ǫᴜᴇᴇɴ", "free gift of queen"),
        ("ғылым және бiлiм", "ғылым білім"),
        ("Ꮪale of ѕhoeѕ", "sale shoes"),
    ],
)
def test_words_of_every_script(text, expected):
    assert set(expected.split()) <= words(message(text, "text/plain; charset=utf-8"))


def test_half_a_character_never_leaves_the_reader():
    raw = message("one+2D0- two", "text/plain; charset=utf-7", subject=b"=?utf-7?Q?x+2D0-?=")
    forwarded = multipart(b"Content-Type: message/rfc822; name*=utf-7''+2D0-\n\n" + raw)
    for tokens in map(tokenize, (raw, forwarded)):
        assert {"one", "two"} <= tokens.words
        assert " ".join([*tokens.headers, *tokens.words, *tokens.marks]).encode()
    assert read_envelope(raw).subject.encode()


def test_a_document_does_not_depend_on_its_neighbours():
    odd = tokenize(message("x", "multipart/mixed; boundary*=utf-8''%0A%0D%0A; charset*=''a%0Ab"))
    ordinary = tokenize(good(1).raw)
    assert all(len(token.splitlines()) == 1 for token in odd.headers)
    assert make_documents([odd, ordinary])[1] == make_document(ordinary)


def test_traditional_characters_are_folded_except_in_words_that_keep_them():
    assert (
        segmenting.simplified("乾燥的頭髮，乾隆發財，a一目瞭然")
        == "干燥的头发，乾隆发财，a一目了然"
    )


def test_chinese_spread_out_by_marks_is_joined():
    assert {"订阅", "杂志"} <= words(message("请 订*阅*杂*志"))


@pytest.mark.parametrize(
    "parameter",
    [
        "filename*=gbk''%B6%A9%D4%C4.pdf",
        "filename*0*=utf-8''%E8%AE%A2; filename*1*=%E9%98%85.pdf",
        'filename="=?utf-8?B?6K6i6ZiF?=.pdf"',
        'filename="订阅.pdf"',
    ],
)
def test_attachment_names(parameter):
    part = f"Content-Type: application/pdf\nContent-Disposition: attachment; {parameter}\n\nAAAA"
    assert {"file:订阅", "file:pdf"} <= tokenize(multipart(part.encode())).headers


@pytest.mark.parametrize(
    "tag", ["[SPAM]", "***SPAM***", "{Spam?}", "[Spam 7.5/5.0]", "【垃圾邮件】", "SPAM:"]
)
def test_a_providers_verdict_is_not_read(tag):
    stamped = spam(1, Subject=f"{tag} cheap pills", X_Spam_Flag="YES", X_Anything="junk")
    assert tokenize(stamped.raw) == tokenize(spam(1, Subject="cheap pills").raw)


def test_identity_survives_a_client_rewriting_the_message():
    def identity(**headers):
        return read_envelope(good(1, **headers).raw).identity

    original = identity(Subject=Header(CHINESE, "gb18030").encode(), From="a@example.org")
    assert original == identity(
        Subject=CHINESE, From='"A" <A@example.org>', Date="Thu, 01 Jan 2026 10:00:00 GMT"
    )
    assert original != identity(Subject=CHINESE, From="a@example.org", Received="from elsewhere")


def test_both_segmenters_give_equal_words():
    pytest.importorskip("rjieba")
    text = "".join(sample.body for sample in samples.mixed(samples.GOOD + samples.SPAM))
    shuffled = "".join(random.Random(1).sample(text, len(text)))
    every_character = "".join(map(chr, range(0x4E00, 0x9FD6)))
    slow, fast = segmenting.JiebaSegmenter(), segmenting.rjieba_segmenter()
    for run in re.findall(segmenting.HAN_RUN, f"{text} {shuffled} {every_character}"):
        assert list(slow(run)) == fast(run)


@pytest.mark.filterwarnings("ignore")
def test_the_dictionary_total_is_jiebas():
    import jieba

    with jieba.get_dict_file() as file:
        assert sum(int(line.split()[1]) for line in file) == segmenting.JIEBA_TOTAL


@pytest.mark.filterwarnings("ignore")
def test_every_word_of_jiebas_dictionary_is_found_in_it():
    import jieba

    with jieba.get_dict_file() as file:
        entries = re.findall(f"(?m)^([{segmenting.HAN}]+) ([0-9]+)", file.read().decode())
    segmenter = segmenting.JiebaSegmenter()
    for start in {f"{word} "[:2] for word, _ in entries}:
        segmenter._load(start)
    assert [word for word, count in entries if segmenter._jieba.FREQ.get(word) != int(count)] == []


@pytest.mark.parametrize(
    ("texts", "length", "loaded"),
    [(2, 10, "jieba"), (1, 2000, "jieba"), (1, 4000, "rjieba"), (16, 10, "rjieba")],
)
def test_rjieba_is_loaded_only_for_much_chinese(texts, length, loaded):
    pytest.importorskip("rjieba")
    script = (
        "import sys; from imapspam.loading import load\n"
        f"load([('我们开会' * {length}).encode()] * {texts})\n"
        "print(*{'jieba', 'rjieba'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [loaded]


def test_jieba_is_quiet_and_leaves_no_cache(tmp_path):
    script = (
        "from imapspam.text.segmenting import JiebaSegmenter as s; assert "
        "len(list(s()('我们开会'))) == 2"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], env={"TMPDIR": str(tmp_path)}, capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert list(tmp_path.iterdir()) == []


SEEDS = [raw for raw in FORMS.values() if len(raw) < 5000] + [
    message(
        quopri.encodestring(CHINESE.encode("gbk")),
        "text/html; charset=gb2312",
        "quoted-printable",
        b"=?gbk?B?tqnUxA==?=",
    ),
    multipart(b"Content-Disposition: attachment; filename*0*=utf-8''%E8; filename*1=a\n\nx"),
]
SPLINTERS = [
    b"\0",
    b"\xff",
    b"\n",
    b"\n\n",
    b"=?",
    b"?=",
    b'"',
    b";",
    b"*",
    b"(" * 1500,
    b"<",
    b"&#xD800;",
    b"\x1b$B",
    b"~{",
    b"+2AA-",
    b"; charset=utf-7",
    b"; charset=utf-16",
    b"; name*=;name*0=",
    b"; name*=idna''%ff",
    b"--cut\n",
    b"\nDate: 1 Jan 99999999999 1:1 +9999999999\n",
]


@settings(max_examples=1500)
@given(
    st.sampled_from(SEEDS),
    st.lists(
        st.tuples(
            st.integers(0, 400),
            st.integers(0, 8),
            st.sampled_from(SPLINTERS) | st.binary(max_size=6),
        ),
        max_size=6,
    ),
)
def test_no_mutation_of_a_message_raises(raw, edits):
    for start, length, splinter in edits:
        raw = raw[:start] + splinter + raw[start + length :]
    assert len(read_envelope(raw).identity) == 32
    document = make_document(tokenize(raw))
    assert len(document.word_keys) == len(document.occurrences)
