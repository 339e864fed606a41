"""What a mail server found when it checked where a message came from, and whom to believe.

Anyone can write an Authentication-Results field. A pass counts only if this mailbox's own server
reports it (RFC 8601, 4.1). A failure counts from any server, since no sender gains by faking one.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from imapspam.text.addresses import domain_of
from imapspam.text.domains import registered_domain
from imapspam.text.headers import Headers

UNNAMED_SERVER = "unnamed"  # Microsoft's servers do not give their name

_REMARK = re.compile(r'\((?:[^()]|\([^()]*+\))*\)|"([^"]*+)"')
_QUOTED_DOMAIN = re.compile(r"[\w.-]*+")
_RESULT = re.compile(r"(dmarc|dkim|spf|compauth)(?:/\d)?=(pass|fail)")
_NEXT_PROPERTY = r"(?:header|smtp|policy)\.[\w-]{1,30}=|x-[\w-]{1,30}=|reason=|action=|$"
_CHECKED_DOMAIN = {
    check: re.compile(rf"(?:{names})=(.{{1,320}}?)(?={_NEXT_PROPERTY})")
    for check, names in (
        ("dmarc", r"header\.from"),
        ("dkim", r"header\.[di]"),
        ("spf", r"smtp\.mail(?:from)?"),
    )
}


class Authentication(NamedTuple):
    server: str = ""  # that wrote the topmost results; empty if there are none
    authenticated: bool = False  # a check passed for the sender's registered domain
    forged: bool = False  # DMARC failed, or SPF failed and no check passed


def read_authentication(headers: Headers, domain: str) -> Authentication:
    """Reads the results for the sender's registered domain, whichever server wrote them."""
    statements = list(_topmost_statements(headers))
    outcomes, is_aligned = set(), False
    for _, statement in statements:
        if not (result := _RESULT.match(statement)):
            continue
        check, outcome = result.groups()
        outcomes.add(result.groups())
        if outcome == "pass" and check in _CHECKED_DOMAIN:
            if named := _CHECKED_DOMAIN[check].search(statement):
                is_aligned |= registered_domain(domain_of(named[1].strip("<>"))) == domain
            else:
                is_aligned |= check == "dmarc"
    # A broken signature is the same as none (RFC 6376, 6.1), so a DKIM failure says nothing.
    # With `compauth=pass`, Microsoft overrides a failure that a trusted forwarder caused.
    has_passed = any(outcome == "pass" for _, outcome in outcomes)
    fails_dmarc = ("dmarc", "fail") in outcomes and ("compauth", "pass") not in outcomes
    forged = fails_dmarc or (("spf", "fail") in outcomes and not has_passed)
    server = statements[0][0] if statements else ""
    return Authentication(server, bool(domain) and is_aligned and not forged, forged)


def _topmost_statements(headers: Headers) -> Iterator[tuple[str, str]]:
    """Yields the server and each statement of the top run of fields from one server.

    White space is dropped, because NetEase folds its lines in the middle of a word.
    """
    topmost, is_past_received = None, False
    for name, value in headers.fields:
        is_past_received |= name == "received" and topmost is not None
        if name != "authentication-results":
            continue
        pieces = _REMARK.sub(_domain_in, value.lower()).split(";")
        statements = ["".join(piece.split()) for piece in pieces]
        if "=" in statements[0]:  # Microsoft writes a single field
            if topmost is None:
                yield from ((UNNAMED_SERVER, statement) for statement in statements)
            return
        server = _server_name(pieces[0])
        if topmost not in (None, server):
            return
        topmost = server
        for statement in statements[1:]:
            # Below its Received field, a sender may have used the server's name to claim a pass.
            if not is_past_received or statement.startswith("dmarc=fail"):
                yield server, statement


def _domain_in(remark: re.Match[str]) -> str:
    """Drops a comment or quoted text, which the sender may have chosen, but for a quoted domain."""
    domain = domain_of(remark[1] or "")
    return domain if _QUOTED_DOMAIN.fullmatch(domain) else ""


def _server_name(name: str) -> str:
    """Gives one name to all of a provider's machines, such as `mx1.` and `dkim-verifier.`."""
    host = re.split(r"[\s/]", name.strip())[0][-253:]  # a version or a job's number may follow
    return (registered_domain(host) if "." in host else re.sub(r"\d", "", host)) or UNNAMED_SERVER
