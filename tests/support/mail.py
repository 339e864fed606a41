"""Made-up messages. Each carries an X-Key header, which the filter ignores, to find it by."""

import random
from typing import NamedTuple

VOCABULARY = {
    "good": "meeting agenda report draft review project schedule notes budget lunch garden "
    "weekend photos thanks tomorrow question answer update office train chapter figures",
    "spam": "cheap pills luxury watches casino bonus winner prize FREE! click unsubscribe "
    "discount offer guaranteed replica pharmacy jackpot cash $500 limited exclusive",
    "novel": "crypto signal mentor coins trading profit wallet token moon invest private seat",
}


class Mail(NamedTuple):
    key: str
    raw: bytes


def make(kind, number, body=None, **headers):
    """Keyword arguments set headers, with `_` for `-`; None leaves one out."""
    words = VOCABULARY[kind].split()
    chance = random.Random(f"{kind} {number}")
    fields = {
        "Received": f"from mail.{kind}.example by mx.example.com id {number}; 1 Jan 2026 "
        "10:00 +0000",
        "Message-ID": f"<{number}@{kind}.example>",
        "Date": "Thu, 1 Jan 2026 10:00:00 +0000",
        "From": f"{chance.choice(words).strip('$!')}@{kind}.example",
        "To": "me@example.com",
        "Subject": " ".join(chance.choices(words, k=4)),
        "X-Key": f"{kind}-{number}",
        **{name.replace("_", "-"): value for name, value in headers.items()},
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    text = " ".join(chance.choices(words, k=50)) if body is None else body
    content = text if isinstance(text, bytes) else text.encode()
    return Mail(fields["X-Key"], head.encode() + b"\r\n" + content + b"\r\n")


def good(number, **details):
    return make("good", number, **details)


def spam(number, **details):
    return make("spam", number, **details)


def novel(number, **details):
    """Spam of a kind that a model taught with `good` and `spam` has never seen."""
    return make("novel", number, **details)


def many(kind, count, start=1000):
    return [kind(number) for number in range(start, start + count)]
