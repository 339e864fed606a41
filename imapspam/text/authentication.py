"""What the user's provider found when it checked where a message came from."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from imapspam.text.addresses import domain_of
from imapspam.text.headers import Headers

_REMARK = re.compile(r'\((?:[^()]|\([^()]*+\))*\)|"[^"]*+"')
_RESULT = re.compile(r"(dmarc|dkim|spf)(?:/\d)?=(pass|fail|)")
_NEXT_PROPERTY = r"(?:header|smtp|policy)\.[\w-]{1,30}=|x-[\w-]{1,30}=|reason=|action=|$"
_DOMAIN = re.compile(rf"(?:header\.[di]|smtp\.mail(?:from)?)=(.{{1,320}}?)(?={_NEXT_PROPERTY})")
# iCloud gives each check a server name of its own, such as dkim-verifier.icloud.com.
_CHECKER_NAME = re.compile(r"^(?:arc|bimi|dkim|dmarc|spf)[\w-]*\.")


class Authentication(NamedTuple):
    checked: bool = False  # the provider reported on SPF, DKIM or DMARC
    forged: bool = False  # DMARC failed, or some check failed and none passed
    dmarc_passed: bool = False
    signed_by: frozenset[str] = frozenset()  # the domains whose DKIM signatures passed
    spf_domain: str = ""  # empty unless SPF passed

    def vouches_for(self, address: str) -> bool:
        """Tells whether a check that passed was about this address's own domain."""
        domain = f".{domain_of(address)}"
        proven = [f".{name}" for name in (*self.signed_by, self.spf_domain) if name]
        related = any(domain.endswith(name) or name.endswith(domain) for name in proven)
        return not self.forged and (self.dmarc_passed or related)


def read_authentication(headers: Headers) -> Authentication:
    outcomes: set[tuple[str, str]] = set()
    passed: dict[str, list[str]] = {"dkim": [], "spf": [], "dmarc": []}
    for statement in _providers_statements(headers):
        if result := _RESULT.match(statement):
            check, outcome = result.groups()
            outcomes.add((check, outcome))
            if outcome == "pass" and (named := _DOMAIN.search(statement)):
                passed[check].append(domain_of(named[1].strip("<>")))
    seen = {outcome for _, outcome in outcomes}
    forged = ("dmarc", "fail") in outcomes or ("fail" in seen and "pass" not in seen)
    return Authentication(
        checked=bool(outcomes),
        forged=forged,
        dmarc_passed=("dmarc", "pass") in outcomes and not forged,
        signed_by=frozenset(passed["dkim"]),
        spf_domain=passed["spf"][0] if passed["spf"] else "",
    )


def _providers_statements(headers: Headers) -> Iterator[str]:
    """Yields the statements of the top run of fields from one server. A sender can add others.

    White space is dropped, because NetEase folds its lines in the middle of a word.
    """
    provider, is_past_received = None, False
    for name, value in headers.fields:
        is_past_received |= name == "received" and provider is not None
        if name != "authentication-results":
            continue
        server, *statements = "".join(_REMARK.sub("", value.lower()).split()).split(";")
        if "=" in server:  # Microsoft names no server, and writes a single field
            if provider is None:
                yield from (server, *statements)
            return
        server = _CHECKER_NAME.sub("", server)
        if provider not in (None, server):
            return
        provider = server
        # Below its Received field, a sender may have used the provider's name to claim a pass.
        yield from (s for s in statements if not is_past_received or s.startswith("dmarc=fail"))
