"""What the headers alone say about a message: which one it is, and who sent it to whom."""

import re
from email.utils import parsedate_tz
from hashlib import blake2b

from msgspec import Struct

from imapspam.text.charsets import to_text
from imapspam.text.headers import Headers, split_message

_MESSAGE_ID = re.compile(r"<[^<>\s]+>")
_AUTH_RESULT = re.compile(r"(?i)(?:^|;)\s*(dmarc|dkim|spf)\s*=\s*(pass|fail)\b")
_COMMENT = re.compile(r'\([^()]*\)|"[^"]*"')


class Envelope(Struct, frozen=True):
    identity: str
    sender: str = ""
    subject: str = ""
    replies_to: tuple[str, ...] = ()
    forged: bool = False


class SentMail(Struct, frozen=True):
    sender: str
    recipients: list[str]
    message_ids: list[str]


def read_envelope(raw: bytes) -> Envelope:
    """`raw` is a whole message or just its headers."""
    return envelope_of(*split_message(raw))


def envelope_of(headers: Headers, body: bytes) -> Envelope:
    sender, subject = _sender(headers), " ".join(headers.text("subject").split())
    references = f"{headers.raw('in-reply-to')} {headers.raw('references')}"
    return Envelope(
        identity=_identity(headers, body, sender, subject),
        sender=sender,
        subject=subject[:200],
        replies_to=tuple(_MESSAGE_ID.findall(references)[-20:]),
        forged=_is_forged(headers),
    )


def read_sent(raw: bytes) -> SentMail:
    headers, _ = split_message(raw)
    recipients = [address for name in ("to", "cc", "bcc") for address in headers.addresses(name)]
    return SentMail(_sender(headers), recipients, _MESSAGE_ID.findall(headers.raw("message-id")))


def _sender(headers: Headers) -> str:
    # In `friend@example.com <spammer@example.net>` the real address is the last.
    return "".join(headers.addresses("from")[-1:])


def _identity(headers: Headers, body: bytes, sender: str, subject: str) -> str:
    """A digest that survives refolding and re-encoding. Stored, so it must never change."""
    date = parsedate_tz(headers.raw("date"))
    parts = [
        headers.raw("message-id"),
        repr((*date[:6], date[9] or 0)) if date else headers.raw("date"),
        sender or headers.text("from"),
        subject,
        headers.raw("received"),
    ]
    if not (parts[0] or parts[1] or parts[4]):
        # Never sent by mail, as with a text file: only the content tells it from others.
        parts += [repr(headers.fields), to_text(body)]
    normalised = "\0".join("".join(part.split()) for part in parts)
    return blake2b(normalised.encode("utf-8", "replace"), digest_size=16).hexdigest()


def _is_forged(headers: Headers) -> bool:
    """The topmost result counts, as it is the provider's; a sender can add any below it."""
    for value in headers.every("authentication-results"):
        results = {
            (check.lower(), outcome.lower())
            for check, outcome in _AUTH_RESULT.findall(_COMMENT.sub("", value))
        }
        if results:
            return ("dmarc", "fail") in results or all(outcome == "fail" for _, outcome in results)
    return False
