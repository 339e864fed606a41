"""What the scorers get to know about a message."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse, pairwise
from typing import NamedTuple

from imapspam.text.addresses import is_robot
from imapspam.text.envelope import read_provenance
from imapspam.text.headers import Headers, decode_value, split_message
from imapspam.text.mail import Mail, linked_hosts, read_mail
from imapspam.text.mime import Kind
from imapspam.text.notices import is_notice
from imapspam.text.provenance import Provenance
from imapspam.text.segmenting import prepare_for
from imapspam.text.words import VOWEL_SIGNS, split_words, words

# Only these fields are read. Providers stamp their verdict under endless other names, and a
# model that learned the stamps from Junk would pass all the spam that the provider missed.
READ_FIELDS = {
    *("from", "to", "cc", "reply-to", "sender", "return-path", "errors-to", "delivered-to"),
    *("subject", "received", "message-id", "x-originating-ip", "organization"),
    *("content-type", "content-transfer-encoding", "mime-version"),
    *("x-mailer", "user-agent", "x-mimeole", "x-priority", "x-msmail-priority", "importance"),
    *("list-id", "list-unsubscribe", "precedence"),
}
ORDERED_FIELDS = READ_FIELDS | {"date", "in-reply-to", "references"}

FIRST_WORDS, LAST_WORDS = 450, 150
SUBJECT_BYTES, FIRST_BYTES, LAST_BYTES = 100, 500, 300
MAX_FIELD_WORDS, MAX_HEADER_TOKENS, MAX_HOSTS, MAX_MARKED_CHARACTERS = 40, 800, 50, 3000
# Each of these amounts of hidden text, in characters, gives a token. A preview line is shorter.
HIDDEN_MASSES = (250, 500, 1000)
MOST_CHARACTERS_OF_A_WRAPPER = 40  # such as "Sent from my phone"

_VERDICT = (
    r"(?:(?:suspected|possible|probable|likely|bulk)[ _-]?)?(?:spam|junk)|(?:疑似)?垃圾[邮郵]件"
)
_SPAM_TAG = re.compile(
    rf"(?i)[\[({{<【（*]{{1,9}} ?(?:{_VERDICT})(?![a-z])[\d .:?=/%-]{{0,12}}[\])}}>】）*]{{1,9}}"
    rf"|^(?:{_VERDICT}) ?[:：]"
)
_QUEUE_ID = re.compile(r"id (?<!\wid )\S+")
_BOUNDARY = re.compile(r'(?i)boundary=(?:"[^"]*"|\S+)')
_MARK = re.compile(rf"[^\w\s{VOWEL_SIGNS}]{{1,4}}")
_LINE_END = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_ALPHANUMERIC = re.compile(r"[A-Za-z0-9]+")
_REPEATS = re.compile(r"(.)\1{3,}")
_PLAIN_BYTES = re.sub(rb"[A-Za-z0-9_]", b" ", bytes(range(256)))
_SHOUT = re.compile(r"[A-Z](?<!\w.)[A-Z]{2,19}\b")
_NUMBER = re.compile(r"[0-9][0-9.,-]+")
_ZONE = re.compile(r"[+-]\d{4}")
_ACCENTED = re.compile("[\u00c0-\u024f\u1e00-\u1eff]")
_CLASSES = {
    code: "9" if chr(code).isdigit() else "A" if chr(code).isupper() else "a"
    for code in range(128)
    if chr(code).isalnum()
}


class Tokens(NamedTuple):
    headers: set[str]
    words: set[str]  # of the body, with link hosts and HTML tag names
    marks: set[str]  # punctuation, shouted words and the shapes of numbers
    excerpt: bytes  # the subject and the body's two ends, to be cut into 4-grams
    occurrences: Counter[str]  # every body word of two or more characters
    provenance: Provenance = Provenance()
    is_wrapper: bool = False
    is_notice: bool = False
    is_list_reply: bool = False


def tokenize(raw: bytes) -> Tokens:
    return tokenize_all([split_message(raw)])[0]


def tokenize_all(
    messages: Iterable[tuple[Headers, bytes]], count_words: bool = True, find_notices: bool = True
) -> list[Tokens]:
    """A stage at a time, which keeps the processor's caches warm and is a third faster."""
    mails = [read_mail(headers, body) for headers, body in messages]
    prepare_for(mail.text for mail in mails)
    bodies = [split_words(mail.text) for mail in mails]
    senders = [read_provenance(mail.headers) for mail in mails]
    stages = (
        [_header_tokens(mail) for mail in mails],
        list(map(_word_tokens, mails, bodies)),
        [_marks(mail.text[:MAX_MARKED_CHARACTERS]) for mail in mails],
        list(map(_excerpt, mails)),
        [_occurrences(body if count_words else []) for body in bodies],
        senders,
        list(map(_is_wrapper, mails)),
        list(map(_is_notice, mails, senders)) if find_notices else [False] * len(mails),
        list(map(_is_list_reply, mails, senders)),
    )
    return list(map(Tokens, *stages))


def _is_wrapper(mail: Mail) -> bool:
    """Tells an invitation, or a file sent without words. Those look alike whoever sends them."""
    is_wordless = len(mail.text) <= MOST_CHARACTERS_OF_A_WRAPPER
    return any(part.kind is Kind.CALENDAR or (is_wordless and part.filename) for part in mail.parts)


def _is_list_reply(mail: Mail, sender: Provenance) -> bool:
    return sender.audience == "discussion" and bool(mail.headers.raw("in-reply-to"))


def _is_notice(mail: Mail, sender: Provenance) -> bool:
    if not sender.may_be_a_firm:
        return False
    # An invitation books the user's time, whatever its words.
    if any(part.kind is Kind.CALENDAR for part in mail.parts):
        return True
    is_automatic = (
        sender.audience == "bulk"
        or sender.domain_kind == "well-known"
        or "table" in mail.tags  # a template
        or (is_robot(sender.address) and not sender.relayed)
    )
    has_link_or_file = bool(mail.links) or any(part.filename for part in mail.parts)
    return is_notice(mail.headers.text("subject"), mail.text, is_automatic, has_link_or_file)


def _word_tokens(mail: Mail, body: list[str]) -> set[str]:
    chosen = {*body[:FIRST_WORDS], *body[FIRST_WORDS:][-LAST_WORDS:]}
    beyond_ascii = [] if mail.text.isascii() else list(filterfalse(str.isascii, chosen))
    if _ACCENTED.search("".join(beyond_ascii)):
        chosen.update(map(_without_accents, filter(_ACCENTED.search, beyond_ascii)))
    chosen.update(_link_tokens(mail), map("tag:".__add__, mail.tags[:100]))
    chosen.update(f"hidden:{mass}" for mass in HIDDEN_MASSES if mail.hidden_characters > mass)
    return chosen


def _excerpt(mail: Mail) -> bytes:
    subject = " ".join(_SPAM_TAG.sub(" ", mail.headers.text("subject")).split())
    title, body = (text.encode("utf-8", "replace") for text in (subject, mail.text))
    return (
        title[:SUBJECT_BYTES] + b" " + body[:FIRST_BYTES] + body[FIRST_BYTES:][-LAST_BYTES:]
    ).strip()


def _occurrences(body: list[str]) -> Counter[str]:
    occurrences = Counter(body)
    for word in [word for word in occurrences if len(word) == 1]:
        occurrences.pop(word)
    return occurrences


def _marks(text: str) -> set[str]:
    # Blanking letters and digits first leaves the pattern a few distinct pieces to look at.
    pieces = set(text.encode("utf-8", "replace").translate(_PLAIN_BYTES).split())
    marks = {*_MARK.findall(b" ".join(pieces).decode()), *_SHOUT.findall(text)}
    numbers = " ".join(_NUMBER.findall(text)).translate(_CLASSES).split()
    return {*map("mark:".__add__, marks), *map("number:".__add__, map(_shape, set(numbers)))}


def _header_tokens(mail: Mail) -> set[str]:
    tokens = set(_structure_tokens(mail))
    if not "".join(tokens).isprintable():
        # Tokens are hashed as lines, so a line end in one would shift those of the next message.
        tokens = {_LINE_END.sub(" ", token) for token in tokens}
    # From the bottom up, so that a long chain of Received fields cannot crowd out the rest.
    for name, value in reversed(mail.headers.fields):
        if name in READ_FIELDS and len(tokens) < MAX_HEADER_TOKENS:
            tokens.update(_field_tokens(name, _lasting_part(name, value)[:1000]))
    return tokens


def _lasting_part(name: str, value: str) -> str:
    """Without the dates and serial numbers that differ in every message."""
    if name == "received":
        return _QUEUE_ID.sub("", value.rpartition(";")[0] or value)
    if name == "message-id":
        return value.partition("@")[2]
    return _BOUNDARY.sub("", value) if name == "content-type" else value


@lru_cache(4096)
def _field_tokens(name: str, value: str) -> tuple[str, ...]:
    text = decode_value(value)
    found = words(_SPAM_TAG.sub(" ", text) if name == "subject" else text)[:MAX_FIELD_WORDS]
    tokens = [*found, *map(" ".join, pairwise(found))]
    for word in found:
        if "." in word and len(labels := word.split(".")) > 2:
            # The network of an IP address, or the parent domains of a host.
            wider = (labels[:2], labels[:3]) if labels[-1].isdigit() else (labels[-2:], labels[-3:])
            tokens += map(".".join, wider)
    return tuple(map(f"{name}:".__add__, tokens))


def _structure_tokens(mail: Mail) -> Iterator[str]:
    """The habits of the program that wrote the message."""
    headers = mail.headers
    if not headers.fields:
        return
    order = [name for name, _ in headers.fields if name in ORDERED_FIELDS]
    yield from map("order:".__add__, map(" ".join, pairwise(["^", *order, "$"])))
    for name, value in (
        ("message-id", headers.raw("message-id").partition("@")[0]),
        ("boundary", headers.parameter("content-type", "boundary")),
    ):
        yield f"{name}-shape:{_shape(value)}"
        yield f"{name}-outline:{_outline(value)}"
    for name in ("date", "from", "to"):
        yield f"{name}-outline:{_outline(headers.raw(name))}"
    yield "zone:" + "".join(_ZONE.findall(headers.raw("date"))[:1])
    for part in mail.parts[:20]:
        yield f"part:{part.content_type} {part.charset} {part.encoding}"[:100]
        if part.filename:
            yield from (f"file:{word}" for word in words(re.sub("[._]", " ", part.filename))[:20])


def _link_tokens(mail: Mail) -> Iterator[str]:
    for host in linked_hosts(" ".join([*mail.links, mail.text]))[:MAX_HOSTS]:
        labels = host.strip(".").split(".")[-6:]
        yield from (f"link:{'.'.join(labels[start:])}" for start in range(len(labels)))


@lru_cache(1024)
def _shape(value: str) -> str:
    """`Ab12345` gives `Aa999`."""
    return _REPEATS.sub(lambda run: run[0][:3], value[:200].translate(_CLASSES))[:40]


def _outline(value: str) -> str:
    """`abc.123@x9` gives `a.9@x`."""
    return _outline_of_classes(value[:200].translate(_CLASSES))


@lru_cache(4096)
def _outline_of_classes(classes: str) -> str:
    kinds = _ALPHANUMERIC.sub(
        lambda run: "9" if run[0].isdigit() else "a" if run[0].isalpha() else "x", classes
    )
    return kinds.encode("ascii", "replace").decode()[:40]


def _without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
