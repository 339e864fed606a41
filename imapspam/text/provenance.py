"""Who sent a message, and how far that is proven. The rules and the score share these facts.

The ledger and `status` need this module, so it loads no parser and no list.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

# Mail is written to a person, sent in bulk, or posted to a list on which many people write.
Audience = Literal["person", "bulk", "discussion"]
DomainKind = Literal["well-known", "public-mailbox", "obscure"]

# Stands for every server while the good mail cannot yet tell which is this mailbox's own. It is
# also the server of lessons that were stored before its name was recorded.
ANY_SERVER = "*"
LEAST_MAIL_TO_TELL = 10  # good messages
LEAST_MAIL_OF_A_SERVER = 3


class Provenance(Struct, frozen=True, array_like=True):
    """What the headers claim. It is true only after `believing`."""

    address: str = ""
    audience: Audience = "person"
    domain_kind: DomainKind = "obscure"
    relayed: bool = False  # the address sends for other writers
    server: str = ""  # that reported on the sender's domain, if any did
    authenticated: bool = False
    forged: bool = False

    @property
    def established(self) -> bool:
        """Tells whether a well-known domain is proven to have sent this in its own name."""
        return self.authenticated and self.domain_kind == "well-known" and not self.relayed

    @property
    def may_be_a_firm(self) -> bool:
        """Tells whether this could be a firm's mail, and so one of its notices."""
        return self.domain_kind != "public-mailbox" and self.audience != "discussion"

    def believing(self, own_servers: Collection[str]) -> "Provenance":
        """Takes back a pass that was not reported by this mailbox's own server."""
        if not self.authenticated or self.server in own_servers or ANY_SERVER in own_servers:
            return self
        return replace(self, authenticated=False)


class Envelope(Struct, frozen=True, omit_defaults=True):
    """What a message's headers say. The ledger stores this, so its names are part of the format."""

    identity: str
    sender: str = ""
    subject: str = ""
    replies_to: tuple[str, ...] = ()  # Message-IDs
    provenance: Provenance = Provenance()
    # An address that sends for many writers tells them apart by these three.
    sender_name: str = ""
    reply_to: str = ""  # empty if replies go to the sender's own firm
    list_id: str = ""
    unsubscribe: str = ""  # a link or an address, which is only ever shown as text
    recipients: tuple[str, ...] = ()
    is_bounce: bool = False

    def believing(self, own_servers: Collection[str]) -> "Envelope":
        """Until this is applied, `authenticated` and `established` are only claims."""
        return replace(self, provenance=self.provenance.believing(own_servers))

    def for_ledger(self) -> "Envelope":
        """Keeps one reference, which shows that it is a reply. The rest would only take room."""
        return replace(self, replies_to=self.replies_to[-1:])

    @property
    def authenticated(self) -> bool:
        return self.provenance.authenticated

    @property
    def established(self) -> bool:
        return self.provenance.established

    @property
    def forged(self) -> bool:
        return self.provenance.forged

    @property
    def relayed(self) -> bool:
        return self.provenance.relayed

    @property
    def audience(self) -> Audience:
        return self.provenance.audience


def find_own_servers(good_mail: Iterable[Provenance]) -> tuple[str, ...]:
    """Returns the servers that check this mailbox's mail, which may be several or none.

    A provider that checks mail vouches for most good senders. One that does not leaves only the
    fields that forwarders and lists wrote on the way, and those cover a minority.
    """
    direct = [mail for mail in good_mail if mail.audience != "discussion"]
    if len(direct) < LEAST_MAIL_TO_TELL:
        return (ANY_SERVER,)
    passes = Counter(mail.server for mail in direct if mail.authenticated)
    servers = {server for server, count in passes.items() if count >= LEAST_MAIL_OF_A_SERVER}
    vouched = {mail.address for mail in direct if mail.authenticated and mail.server in servers}
    is_majority = 2 * len(vouched) > len({mail.address for mail in direct})
    return tuple(sorted(servers)) if is_majority else ()
