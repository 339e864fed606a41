"""What the headers alone say about a message: which one it is, and who sent it to whom."""

import re

from msgspec import Struct

from imapspam.text.addresses import addresses_in, domain_of, is_via, sender_of, without_tag
from imapspam.text.authentication import read_authentication
from imapspam.text.domains import is_public_mailbox, is_well_known, registered_domain
from imapspam.text.headers import Headers, split_message
from imapspam.text.identity import decoded, identity_of
from imapspam.text.mime import leaves
from imapspam.text.provenance import Audience, DomainKind, Envelope, Provenance

MAX_SUBJECT_CHARACTERS = 200
MAX_ADDRESS_CHARACTERS = 254  # the most that SMTP allows
MAX_REFERENCES = MAX_RECIPIENTS = 20

_POSTING_FIELDS = ("list-post", "mailing-list", "x-mailing-list", "x-beenthere")
# Servers note in these which address a message was sent to, also when To hides it.
_DELIVERY_FIELDS = {
    *("delivered-to", "x-delivered-to", "x-original-to", "envelope-to", "x-envelope-to"),
    *("original-recipient", "x-forwarded-to", "resent-to"),
}
_LIST_OWNER = re.compile(r"(?i)owner-|[\w.-]{1,64}-owner@")
_RECEIVED_FOR = re.compile(r"\sfor\s+<?([^\s<>;]{1,254})")
_DOMAIN_IN_NAME = re.compile(r"\w@([\w-]++(?:\.[\w-]++)++)")
_MESSAGE_ID = re.compile(r"<[^<>\s]+>")
_UNSUBSCRIBE = re.compile(r"(?i)<((?:https?|mailto):[!-;=?-~]{1,2000})>")
_QUOTED_MESSAGE_ID = re.compile(rb"(?im)^[> \t]{0,9}(?:original-)?message-id:\s{0,9}(<[!-;=?-~]+>)")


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
    name = decoded(name).strip('" ')[:MAX_SUBJECT_CHARACTERS]
    provenance = read_provenance(headers)
    return Envelope(
        identity=identity_of(headers, body),
        sender=sender,
        sender_name=name,
        subject=subject.encode(errors="replace").decode(),  # half a character cannot be stored
        replies_to=tuple(_MESSAGE_ID.findall(references)[-MAX_REFERENCES:]),
        provenance=provenance,
        reply_to=_reply_address(headers, provenance),
        list_id=headers.raw("list-id")
        .rpartition("<")[2]
        .strip("> \t")
        .lower()[:MAX_ADDRESS_CHARACTERS],
        recipients=_recipients(headers),
        unsubscribe=_unsubscribe_address(headers),
        is_bounce=(
            headers.raw("content-type").lower().startswith("multipart/report")
            or sender.startswith(("mailer-daemon@", "postmaster@"))
            or headers.raw("return-path") == "<>"
        ),
    )


def read_provenance(headers: Headers) -> Provenance:
    name, address = sender_of(headers.raw("from"))
    name, address = decoded(name)[:MAX_SUBJECT_CHARACTERS], address[-MAX_ADDRESS_CHARACTERS:]
    domain, audience = registered_domain(domain_of(address)), _audience(headers, name)
    relayed = audience == "discussion" or names_another_writer(
        name, headers.raw("reply-to"), domain
    )
    return Provenance(
        address, audience, kind_of_domain(domain), relayed, *read_authentication(headers, domain)
    )


def kind_of_domain(domain: str) -> DomainKind:
    if is_public_mailbox(domain):
        return "public-mailbox"
    return "well-known" if is_well_known(domain) else "obscure"


def names_another_writer(name: str, reply_to: str, domain: str) -> bool:
    """Forms, aliases and platforms give the real writer in the display name or in Reply-To."""
    hosts = [*_DOMAIN_IN_NAME.findall(name.lower()), *map(domain_of, addresses_in(reply_to))]
    return is_via(name) or any(registered_domain(host) != domain for host in hosts)


def read_sent(raw: bytes) -> SentMail:
    """An automatic reply goes to spammers too, so it gives no recipient and no Message-ID."""
    headers, _ = split_message(raw)
    sender = sender_of(headers.raw("from"))[1]
    is_automatic = (
        not (headers.raw("auto-submitted") or "no").lower().startswith("no")
        or headers.raw("precedence").lower() == "auto_reply"
        or headers.raw("x-autoreply")
    )
    if is_automatic:
        return SentMail(sender, [], [])
    return SentMail(
        sender,
        [address for name in ("to", "cc", "bcc") for address in addresses_in(headers.raw(name))],
        _MESSAGE_ID.findall(headers.raw("message-id")),
    )


def quoted_message_ids(raw: bytes) -> tuple[str, ...]:
    """Finds the Message-IDs in the headers that a bounce sends back."""
    headers, body = split_message(raw)
    body = b"\n".join([body, *(part.content for part in leaves(headers, body))])  # also decoded
    return tuple(found.decode() for found in _QUOTED_MESSAGE_ID.findall(body)[:MAX_REFERENCES])


def _audience(headers: Headers, name: str) -> Audience:
    list_id = headers.raw("list-id")
    is_from_list = list_id or headers.raw("list-unsubscribe")
    is_thread = is_from_list and headers.raw("in-reply-to")
    if _is_posted(headers) or is_thread or (list_id and is_via(name)):
        return "discussion"
    return "bulk" if is_from_list or headers.raw("precedence").lower() == "bulk" else "person"


def _reply_address(headers: Headers, sender: Provenance) -> str:
    """Leaves out a firm's own addresses and any `+tag`, which differ from message to message."""
    for address in addresses_in(headers.raw("reply-to"))[:1]:
        domains = {registered_domain(domain_of(one)) for one in (address, sender.address)}
        is_own = len(domains) == 1 and sender.domain_kind != "public-mailbox"
        if not is_own and address != sender.address:
            return without_tag(address)[-MAX_ADDRESS_CHARACTERS:]
    return ""


def _recipients(headers: Headers) -> tuple[str, ...]:
    """Puts the servers' own notes first, so that a long To cannot crowd them out."""
    values = [value for name, value in headers.fields if name in _DELIVERY_FIELDS]
    values += _RECEIVED_FOR.findall(" ".join(headers.every("received")))
    values += (headers.raw("to"), headers.raw("cc"))
    found = dict.fromkeys(
        address for value in dict.fromkeys(values) for address in addresses_in(value)
    )
    return tuple(address[-MAX_ADDRESS_CHARACTERS:] for address in list(found)[:MAX_RECIPIENTS])


def _unsubscribe_address(headers: Headers) -> str:
    found = _UNSUBSCRIBE.findall("".join(headers.text("list-unsubscribe").split()))
    return str(min(found, key=lambda link: link.lower().startswith("mailto"), default=""))


def _is_posted(headers: Headers) -> bool:
    """Older list servers write no address to post to, but name the list's owner as the Sender."""
    has_address = any("@" in headers.raw(name) for name in _POSTING_FIELDS)
    return has_address or bool(_LIST_OWNER.match(headers.raw("sender")))
