"""What the headers alone say about a message: which one it is, and who sent it to whom."""

import re

from msgspec import Struct

from imapspam.text.addresses import addresses_in, domain_of, sender_of
from imapspam.text.audience import Audience
from imapspam.text.authentication import read_authentication
from imapspam.text.domains import registered_domain
from imapspam.text.headers import Headers, split_message
from imapspam.text.identity import decoded, identity_of
from imapspam.text.mime import leaves

MAX_SUBJECT_CHARACTERS = 200
MAX_REFERENCES = 20

_MESSAGE_ID = re.compile(r"<[^<>\s]+>")
_QUOTED_MESSAGE_ID = re.compile(rb"(?im)^[> \t]{0,9}(?:original-)?message-id:\s{0,9}(<[!-;=?-~]+>)")


class Envelope(Struct, frozen=True):
    identity: str
    sender: str = ""
    subject: str = ""
    replies_to: tuple[str, ...] = ()
    forged: bool = False
    authenticated: bool = False
    audience: Audience = "person"
    # Tells apart the streams of mail that one address sends: bulk mail's List-Id, or the
    # author's name where a discussion list puts its own address in From.
    mailing: str = ""
    is_bounce: bool = False
    sender_name: str = ""


class SentMail(Struct, frozen=True):
    sender: str
    recipients: list[str]
    message_ids: list[str]


def read_envelope(raw: bytes) -> Envelope:
    """Reads a whole message, or just its headers."""
    return envelope_of(*split_message(raw))


def envelope_of(headers: Headers, body: bytes) -> Envelope:
    name, sender = sender_of(headers.raw("from"))
    subject = " ".join(headers.text("subject").split())[:MAX_SUBJECT_CHARACTERS]
    references = f"{headers.raw('references')} {headers.raw('in-reply-to')}"
    authentication = read_authentication(headers)
    name = decoded(name).strip('" ')[:MAX_SUBJECT_CHARACTERS]
    audience, mailing = _audience(headers, name, sender)
    return Envelope(
        identity=identity_of(headers, body),
        sender=sender,
        sender_name=name,
        subject=subject.encode(errors="replace").decode(),  # half a character cannot be stored
        replies_to=tuple(_MESSAGE_ID.findall(references)[-MAX_REFERENCES:]),
        forged=authentication.forged,
        authenticated=authentication.vouches_for(sender),
        audience=audience,
        mailing=mailing,
        is_bounce=(
            headers.raw("content-type").lower().startswith("multipart/report")
            or sender.startswith(("mailer-daemon@", "postmaster@"))
            or headers.raw("return-path") == "<>"
        ),
    )


def read_sent(raw: bytes) -> SentMail:
    headers, _ = split_message(raw)
    return SentMail(
        sender_of(headers.raw("from"))[1],
        [address for name in ("to", "cc", "bcc") for address in addresses_in(headers.raw(name))],
        _MESSAGE_ID.findall(headers.raw("message-id")),
    )


def quoted_message_ids(raw: bytes) -> tuple[str, ...]:
    """Finds the Message-IDs in the headers that a bounce sends back."""
    headers, body = split_message(raw)
    body = b"\n".join([body, *(part.content for part in leaves(headers, body))])  # also decoded
    return tuple(found.decode() for found in _QUOTED_MESSAGE_ID.findall(body)[:MAX_REFERENCES])


def _audience(headers: Headers, name: str, sender: str) -> tuple[Audience, str]:
    """Returns the audience and the mailing."""
    posting = " ".join(
        map(headers.raw, ("list-post", "mailing-list", "x-mailing-list", "x-beenthere"))
    )
    list_id = headers.raw("list-id").rpartition("<")[2].strip("> \t").lower()
    is_thread = headers.raw("in-reply-to") and (list_id or headers.raw("list-unsubscribe"))
    is_via = re.search(r"(?i)\bvia\b", name)
    if "@" in posting or is_thread or (list_id and is_via):
        return "discussion", name.lower() if is_via or sender in posting.lower() else ""
    if list_id:
        # A firm's own mailing may come from any of its addresses. Another's may be a list's posts.
        owner = registered_domain(domain_of(sender))
        return "bulk", f"{list_id} {owner if f'.{list_id}'.endswith(f'.{owner}') else sender}"
    is_bulk = headers.raw("list-unsubscribe") or headers.raw("precedence").lower() == "bulk"
    return "bulk" if is_bulk else "person", ""
