"""Whether a message's display name, signature and links agree about who sent it."""

import re
import unicodedata

from imapspam.scoring.senders import Fact, Provenance
from imapspam.text.addresses import domain_of, sender_of
from imapspam.text.authentication import Authentication, read_authentication
from imapspam.text.domains import registered_domain
from imapspam.text.headers import Headers, decode_value
from imapspam.text.links import linked_hosts
from imapspam.text.mail import Mail

MAX_ADDRESS_CHARACTERS = 254  # the most that SMTP allows
SHORTEST_TELLING_WORD = 4  # a shorter word turns up inside a domain by chance

# Any sender may put these in its name, so finding one in the domain proves nothing. Imitators
# also hang them on a firm's name with a hyphen, as in `bank-verify.example`.
_LURES = {
    *("account", "accounts", "alert", "alerts", "billing", "confirm", "login", "secure"),
    *("security", "signin", "support", "update", "updates", "verification", "verify"),
}
_GENERIC_WORDS = _LURES | {"mail", "email", "info", "news", "team", "online", "service", "customer"}
# Anyone can send signed mail from these, under any name.
_PUBLIC_MAILBOXES = {
    *("gmail", "googlemail", "outlook", "hotmail", "live", "onmicrosoft", "yahoo", "aol"),
    *("icloud", "gmx", "yandex", "protonmail", "qq", "163", "126", "foxmail"),
}
_WORD = re.compile(r"[a-z0-9]+")


def read_provenance(mail: Mail) -> Provenance:
    headers = mail.headers
    name, address = sender_of(headers.raw("from"))
    address = address[-MAX_ADDRESS_CHARACTERS:]
    is_bulk = _is_own_mailing(headers, address)
    authentication = read_authentication(headers)
    # Where the provider checks nothing, anyone can claim any domain and agreement means nothing.
    if not (address and authentication.checked):
        return Provenance(address, is_bulk)
    domain = registered_domain(domain_of(address))
    facts = (
        _about_signature(authentication, domain),
        _about_name(decode_value(name), address, domain),
        _about_links(mail, domain),
    )
    return Provenance(address, is_bulk, domain, facts)


def _is_own_mailing(headers: Headers, address: str) -> bool:
    """Tells a firm's bulk mail from single messages, and from posts to somebody else's list."""
    if headers.raw("list-post") or domain_of(address).partition(".")[0] in _PUBLIC_MAILBOXES:
        return False
    return bool(headers.raw("list-unsubscribe") or headers.raw("list-id"))


def _about_signature(authentication: Authentication, domain: str) -> Fact:
    if authentication.forged:
        return Fact.FORGED
    proven = {*authentication.signed_by, authentication.spf_domain} - {""}
    if authentication.dmarc_passed or domain in map(registered_domain, proven):
        return Fact.AUTHENTICATED
    return Fact.UNAUTHENTICATED


def _about_name(name: str, address: str, domain: str) -> Fact:
    plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    words = _WORD.findall(plain)
    if not words or plain == address:
        return Fact.NO_NAME
    telling = [w for w in words if len(w) >= SHORTEST_TELLING_WORD and w not in _GENERIC_WORDS]
    first_label = domain.partition(".")[0]
    brand = first_label.replace("-", "")
    brand_is_in_name = brand in (words if len(brand) < SHORTEST_TELLING_WORD else "".join(words))
    is_a_firms_own = brand not in _PUBLIC_MAILBOXES | _GENERIC_WORDS and _LURES.isdisjoint(
        first_label.split("-")
    )
    if is_a_firms_own and (brand_is_in_name or any(word in brand for word in telling)):
        return Fact.NAME_MATCHES_DOMAIN
    local_part = address.rpartition("@")[0]
    if any(word in local_part for word in telling):
        return Fact.NAME_MATCHES_ADDRESS
    return Fact.NAME_DIFFERS


def _about_links(mail: Mail, domain: str) -> Fact:
    hosts = linked_hosts(" ".join([*mail.links, mail.text]))
    if not hosts:
        return Fact.NO_LINKS
    if any(f".{host.rstrip('.')}".endswith(f".{domain}") for host in hosts):
        return Fact.LINKS_HOME
    return Fact.LINKS_ELSEWHERE
