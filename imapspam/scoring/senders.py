"""What is known about a message's sender, and how much that moves its score."""

import math
from collections import Counter
from collections.abc import Collection
from enum import StrEnum

from msgspec import Struct, field

from imapspam.scoring.verdict import Label


class Fact(StrEnum):
    """A message has one fact from each of the three sets, or none at all. The values are stored."""

    AUTHENTICATED = "authenticated"
    UNAUTHENTICATED = "unauthenticated"
    FORGED = "forged"

    NAME_MATCHES_DOMAIN = "name-matches-domain"
    NAME_MATCHES_ADDRESS = "name-matches-address"
    NAME_DIFFERS = "name-differs"
    NO_NAME = "no-name"

    LINKS_HOME = "links-home"
    LINKS_ELSEWHERE = "links-elsewhere"
    NO_LINKS = "no-links"


# The shares of spammers and of good senders that each fact is expected of, before any lesson.
EXPECTED_SHARES = {
    Fact.AUTHENTICATED: (0.75, 0.90),
    Fact.UNAUTHENTICATED: (0.17, 0.08),
    Fact.FORGED: (0.08, 0.02),
    Fact.NAME_MATCHES_DOMAIN: (0.05, 0.55),
    Fact.NAME_MATCHES_ADDRESS: (0.20, 0.20),
    Fact.NAME_DIFFERS: (0.68, 0.18),
    Fact.NO_NAME: (0.07, 0.07),
    Fact.LINKS_HOME: (0.45, 0.65),
    Fact.LINKS_ELSEWHERE: (0.40, 0.20),
    Fact.NO_LINKS: (0.15, 0.15),
}
EXPECTATION_SENDERS = 20  # the expected shares weigh as much as this many senders of each kind
SCORE_PER_LOG_ODDS = 0.3
MAX_AGAINST, MAX_IN_FAVOUR = 0.35, 0.8  # the most that one fact adds to a score, or takes from it

PROTECTION = 6.0  # the evidence that is discounted for a protected sender
TRACKED_LINKS_SHARE = 0.3  # of that, where only the links disagree, as when a service counts clicks
RECEIPT_SHARE = 0.5  # of that, for other mail from a domain whose bulk mail is spam
# Protection fades while the self-consistent domains in Junk go from the first number to the second.
FEW_DOMAINS, MANY_DOMAINS = 3, 8
COMMON_SHARE = 0.25  # of spammers, from which self-consistent spam is no longer the exception
SPAM_TO_TAINT_A_DOMAIN = 3
SWAMPING_SPAM = 8  # lessons from an address, for each good one


class Provenance(Struct, frozen=True, array_like=True):
    """Who sent a message. Without a check by the provider, there is no domain and no fact."""

    address: str = ""
    is_bulk: bool = False  # a mailing such as offers or a newsletter
    domain: str = ""  # the registered domain of the address
    facts: tuple[Fact, ...] = ()

    @property
    def self_consistent(self) -> bool:
        return (
            Fact.AUTHENTICATED in self.facts
            and Fact.NAME_MATCHES_DOMAIN in self.facts
            and Fact.LINKS_ELSEWHERE not in self.facts
        )


class History(Struct):
    """How many lessons of each label came from each sender."""

    counts: dict[str, int] = field(default_factory=dict)

    def count(self, sender: Provenance, label: Label, times: int) -> None:
        if not sender.address:
            return
        for name in (sender.address, *_streams(sender, sender.is_bulk)):
            key = f"{label} {name}"
            self.counts[key] = self.counts.get(key, 0) + times
            if not self.counts[key]:
                del self.counts[key]

    def sends_good_mail(self, sender: Provenance) -> bool:
        """Tells whether an address has good lessons that are not swamped by its spam."""
        spam, good = self._lessons("spam", sender.address), self._lessons("ham", sender.address)
        return spam < SWAMPING_SPAM * good

    def trust(self, sender: Provenance) -> float:
        """Returns the share of the protection that a sender has earned, from 0 to 1."""
        from_address, from_domain = _streams(sender, sender.is_bulk)
        if Fact.AUTHENTICATED in sender.facts:
            spam, good = self._lessons("spam", from_address), self._lessons("ham", from_address)
            if spam or good:
                return 1.0 if good > spam else 0.0
            surplus = self._lessons("spam", from_domain) - self._lessons("ham", from_domain)
            if surplus >= SPAM_TO_TAINT_A_DOMAIN:
                return 0.0
            if sender.self_consistent:
                return 1.0
        # Receipts share a shop's template and route with the offers that the user is tired of.
        _, offers = _streams(sender, is_bulk=True)
        only_offers_are_spam = self._lessons("spam", offers) and not self._lessons(
            "spam", from_domain
        )
        if only_offers_are_spam and Fact.FORGED not in sender.facts:
            return RECEIPT_SHARE
        if Fact.AUTHENTICATED in sender.facts and Fact.NAME_MATCHES_DOMAIN in sender.facts:
            return TRACKED_LINKS_SHARE
        return 0.0

    def _lessons(self, label: Label, name: str) -> int:
        return self.counts.get(f"{label} {name}", 0)


def _streams(sender: Provenance, is_bulk: bool) -> tuple[str, str]:
    """Names the mail of one kind from an address and from its domain.

    A shop's offers are bulk mail and its receipts are not, so each has a history of its own. So
    has mail that only claims to come from there.
    """
    kind = "bulk" if is_bulk else "single"
    proof = "proven" if Fact.AUTHENTICATED in sender.facts else "claimed"
    domain = sender.domain or sender.address.rpartition("@")[2]
    return f"{kind} {proof} {sender.address}", f"{kind} {proof} {domain}"


class SenderWeights(Struct, frozen=True):
    """What the lessons say about senders in general."""

    effects: dict[Fact, float] = field(default_factory=dict)
    bulk_protection: float = PROTECTION
    other_protection: float = PROTECTION

    def of_facts(self, sender: Provenance) -> float:
        return sum(self.effects.get(fact, 0.0) for fact in sender.facts)

    def discount(self, sender: Provenance, history: History, evidence: float) -> float:
        """Returns how much of the evidence against a message its sender's protection cancels."""
        if evidence <= 0:
            return 0.0
        protection = self.bulk_protection if sender.is_bulk else self.other_protection
        if history.sends_good_mail(sender):
            protection = PROTECTION
        return min(evidence, protection * history.trust(sender))


def weigh_senders(spam: Collection[Provenance], good: Collection[Provenance]) -> SenderWeights:
    """Each sender counts once, and one with both spam and good mail counts as good."""
    good_senders = {sender for sender in good if sender.facts}
    good_addresses = {sender.address for sender in good_senders}
    good_domains = {sender.domain for sender in good_senders}
    spammers = {s for s in spam if s.facts and s.address not in good_addresses}
    in_spam, in_good = (
        Counter(fact for sender in senders for fact in sender.facts)
        for senders in (spammers, good_senders)
    )
    # Good lessons without facts cannot show how many good senders a fact would count against.
    most_against = MAX_AGAINST * len(good_senders) / max(len(set(good)), 1)
    effects = {}
    for fact, (of_spam, of_good) in EXPECTED_SHARES.items():
        spam_share = _share(in_spam[fact], len(spammers), of_spam)
        good_share = _share(in_good[fact], len(good_senders), of_good)
        effect = SCORE_PER_LOG_ODDS * math.log(spam_share / good_share)
        effects[fact] = min(max(effect, -MAX_IN_FAVOUR), most_against)
    bulk, other = (
        _protection([s for s in spammers if s.is_bulk == is_bulk], good_domains)
        for is_bulk in (True, False)
    )
    return SenderWeights(effects, bulk, other)


def _share(found: int, senders: int, expected: float) -> float:
    return (found + EXPECTATION_SENDERS * expected) / (senders + EXPECTATION_SENDERS)


def _protection(spammers: Collection[Provenance], good_domains: set[str]) -> float:
    """Returns the protection left, which is none once self-consistent spam is clearly common."""
    domains = {sender.domain for sender in spammers}
    consistent = {sender.domain for sender in spammers if sender.self_consistent} - good_domains
    if len(consistent) <= FEW_DOMAINS:
        return PROTECTION
    by_number = min((len(consistent) - FEW_DOMAINS) / (MANY_DOMAINS - FEW_DOMAINS), 1)
    by_share = min(len(consistent) / len(domains) / COMMON_SHARE, 1)
    return PROTECTION * (1 - by_number * by_share)
