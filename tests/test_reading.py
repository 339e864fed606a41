"""Reading mail as it is really sent."""

import base64
import quopri
import random
import subprocess
import sys
from email.header import Header

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imapspam.demo import samples
from imapspam.scoring.document import make_document
from imapspam.text import chinese
from imapspam.text.envelope import read_envelope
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


@pytest.mark.parametrize(
    "label", ["", "gb2312", "x-gbk", "cp936", "big5", "utf-8", "iso-8859-1", "nonsense", "hex"]
)
@pytest.mark.parametrize(
    ("text", "charset"),
    [(CHINESE, "gbk"), (CHINESE, "utf-8"), (TRADITIONAL, "big5"), (TRADITIONAL, "gbk")],
)
def test_chinese_is_read_whatever_its_label(text, charset, label):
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
        (CHINESE, "hz", "hz-gb-2312", "订阅"),
        (CHINESE, "utf-16", "utf-16", "订阅"),
        (CHINESE, "utf-7", "utf-7", "订阅"),
        ("Un café crème, s'il vous plaît", "cp1252", "us-ascii", "café"),
        ("Добрый день, высылаю отчёт за месяц", "koi8-r", "", "высылаю"),
    ],
)
def test_other_charsets(text, charset, label, word):
    body = base64.encodebytes(text.encode(charset))
    assert word in words(message(body, f"text/plain; charset={label}", "base64"))


@pytest.mark.parametrize("charset", ["gbk", "utf-8"])
def test_a_damaged_character_costs_only_its_line(charset):
    line = CHINESE.encode(charset)
    body = line[:-4] + b"\n" + line[-4:] + b"\n" + "欢迎投稿".encode(charset)
    assert {"订阅", "投稿"} <= words(message(body))


@pytest.mark.parametrize(
    "subject",
    [
        b"=?utf-8?B?"
        + base64.b64encode("订阅".encode()[:4])
        + b"?=\n =?UTF-8?b?"
        + base64.b64encode("订阅".encode()[4:])
        + b"?=",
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
    "forwarded as a file": multipart(
        message(
            base64.encodebytes(message(ENGLISH)), "application/octet-stream; name=a.eml", "base64"
        )
    ),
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
    slow, fast = chinese.JiebaSegmenter(), chinese.rjieba_segmenter()
    for run in chinese.HAN_RUN.findall(f"{text} {shuffled} {every_character}"):
        assert list(slow(run)) == fast(run)


@pytest.mark.filterwarnings("ignore")
def test_the_dictionary_total_is_jiebas():
    import jieba

    with jieba.get_dict_file() as file:
        assert sum(int(line.split()[1]) for line in file) == chinese.JIEBA_TOTAL


def test_jieba_is_quiet_and_leaves_no_cache(tmp_path):
    script = (
        "from imapspam.text.chinese import JiebaSegmenter as s; assert "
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
