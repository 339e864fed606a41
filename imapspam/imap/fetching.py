"""Fetches a batch of messages, and finds which of them are to blame when that fails."""

import re
from collections.abc import Sequence

from msgspec import Struct, field

from imapspam.errors import ServerError
from imapspam.imap import commands
from imapspam.imap.dialogue import HUNG_UP, Dialogue
from imapspam.imap.wire import Reply, Response, Row, is_passing_trouble, parse_rows
from imapspam.language import Phrase

WITNESSES = 3  # other messages that must fail too before we blame the server
WITNESS_BYTES = 64 << 10
FAILURES_BETWEEN_CHECKS = 12  # more than halving a batch down to one message takes
MAX_PASSING_REFUSALS = 60  # in one pass; what is still missing then waits for another


class Fetched(Struct):
    """A requested message that is in none of the three has left the folder."""

    rows: dict[int, Row] = field(default_factory=dict)
    refused: list[int] = field(default_factory=list)  # the fault lies with the message
    postponed: list[int] = field(default_factory=list)  # the server may do better later

    def add(self, other: "Fetched") -> None:
        self.rows |= other.rows
        self.refused += other.refused
        self.postponed += other.postponed


class Fetcher:
    """Works on the dialogue's open folder."""

    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self.honours_ranges: bool | None = None  # unknown until the first partial fetch
        self._failures_in_a_row = 0
        self._passing_refusals = 0
        self._last_parsed: tuple[Sequence[Response], dict[int, Row]] = (), {}

    def uids_at(self, positions: Sequence[int]) -> list[int]:
        [reply] = self._dialogue.send([commands.uids_at(positions)])
        uids = [uid for uid, row in self._rows(reply).items() if row.position in positions]
        if not reply.ok and not uids:
            raise self._server_error(reply)
        return sorted(uids)

    def fetch(self, uids: Sequence[int], items: str) -> Fetched:
        """Raises ServerError if the server will send no message at all."""
        fetched = Fetched()
        groups = [list(uids)]  # still to be asked for, with the next one last
        interrupted: set[int] = set()  # each was next to come when the server hung up
        self._failures_in_a_row = 0
        while groups:
            group = groups.pop()
            if self._should_hold_back(items):
                fetched.postponed += group
                continue
            reply = self._request(group, items, fetched)
            missing = [uid for uid in group if uid not in fetched.rows]
            if reply.ok or not missing:
                continue
            is_time_to_check = self._failures_in_a_row % FAILURES_BETWEEN_CHECKS == 1
            if is_time_to_check and len(uids) > 1:
                self._check_server(items, reply, uids[-1], {*fetched.refused, *fetched.postponed})
            if reply.status == HUNG_UP and (len(group) > 1 or missing[0] not in interrupted):
                # Halving would cost a login at each step, so go on one message at a time.
                interrupted.add(missing[0])
                groups += ([uid] for uid in reversed(missing))
            elif len(group) > 1:
                middle = len(missing) // 2
                groups += (half for half in (missing[middle:], missing[:middle]) if half)
            elif _is_passing(reply):
                fetched.postponed += missing
            else:
                fetched.refused += missing
        return fetched

    def _rows(self, reply: Reply) -> dict[int, Row]:
        """Replies that were asked for ahead share their responses, which are parsed only once."""
        if reply.responses is not self._last_parsed[0]:
            self._last_parsed = reply.responses, parse_rows(reply.responses)
        return self._last_parsed[1]

    def _should_hold_back(self, items: str) -> bool:
        has_had_enough = self._dialogue.is_worn_out or self._passing_refusals > MAX_PASSING_REFUSALS
        return has_had_enough and "BODY" in items  # flags come from an index, which still works

    def _request(self, uids: list[int], items: str, fetched: Fetched) -> Reply:
        """Sends one FETCH, and adds what it brings to `fetched`."""
        [reply] = self._dialogue.send([commands.fetch(uids, items)])
        rows = self._rows(reply)
        self._failures_in_a_row += not reply.ok
        self._passing_refusals += not reply.ok and _is_passing(reply)
        for row in (rows[uid] for uid in uids if uid in rows):
            if (row.content if "BODY" in items else row.flags) is not None:
                fetched.rows[row.uid] = row
                self._failures_in_a_row = 0
            elif reply.ok:
                fetched.refused.append(row.uid)
        return reply

    def _check_server(self, items: str, reply: Reply, newest: int, known_bad: set[int]) -> None:
        """Asks for an old, a middling and a new message, and raises if none of them comes."""
        assert self._dialogue.folder
        middle = 1 + self._dialogue.folder.view.size // 2
        witnesses = {*self.uids_at(sorted({1, middle})), newest} - known_bad
        if len(witnesses) < WITNESSES:
            return
        beginning = re.sub(r"<0\.\d+>", f"<0.{WITNESS_BYTES}>", items)
        for uid in sorted(witnesses):
            if self._dialogue.send([commands.fetch([uid], beginning)])[0].ok:
                return
        raise self._server_error(reply)

    def _server_error(self, reply: Reply) -> ServerError:
        return ServerError(
            Phrase(
                "{host} would not send the mail in {folder} ({answer}); it will be tried again",
                host=self._dialogue.connection.account.host,
                folder=self._dialogue.folder_name,
                answer=reply.words,
            )
        )


def _is_passing(reply: Reply) -> bool:
    """Our own time-out says nothing of the server's state, though a server's does."""
    is_stall = reply.status == HUNG_UP and "timed out" in reply.words
    return is_passing_trouble(reply.words) and not is_stall
