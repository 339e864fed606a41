"""The few things that we do to a mailbox."""

import imaplib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import NamedTuple

from imapspam.errors import ConnectionLostError, ServerError
from imapspam.imap.connection import Connection
from imapspam.imap.folders import INBOX, Listed, Role, assign_roles, display_name, has_junk_flag
from imapspam.imap.wire import MAX_SET_SIZE, Row, format_set, parse_rows, uid_sets
from imapspam.text.headers import MAX_HEADER_BYTES, MAX_MESSAGE_BYTES

HEADERS_AT_ONCE, BODIES_AT_ONCE, BODY_BYTES_AT_ONCE = 500, 125, 12 << 20
MAX_REFUSALS_IN_A_ROW = 40


class FolderView(NamedTuple):
    validity: int
    size: int
    next_uid: int  # 0 where the server does not say, as at NetEase


class Fetched(NamedTuple):
    """A requested message that is in neither place has left the folder."""

    rows: dict[int, Row]
    refused: list[int]


class Mailbox:
    """Calls that take UIDs work on the folder that was opened last."""

    def __init__(
        self, connection: Connection, suspects: Set[tuple[str, int]] = frozenset()
    ) -> None:
        """`suspects` are fetched one at a time, to find which of them breaks the connection."""
        self._suspects = suspects
        self._connection = connection
        self._client = connection.client
        self._folder = ""
        self._refusals = 0

    def roles(self) -> dict[str, Role]:
        with self._connection.doing("list its folders"):
            listing = _listed(self._client.list_folders())
            if "XLIST" in self._connection.capabilities and not has_junk_flag(listing):
                flags = {
                    folder.name: folder.flags for folder in _listed(self._client.xlist_folders())
                }
                listing = [f._replace(flags=f.flags | flags.get(f.name, set())) for f in listing]
        return assign_roles(listing, self._connection.account)

    def create_junk(self) -> None:
        with self._connection.doing("create the folder Junk", "create it, or set junk_folder"):
            prefix = ""
            if "NAMESPACE" in self._connection.capabilities:
                personal = self._client.namespace().personal
                prefix = personal[0][0].decode() if personal else ""
            self._client.create_folder(f"{prefix}Junk")
            with suppress(imaplib.IMAP4.error):  # many clients show only subscribed folders
                self._client.subscribe_folder(f"{prefix}Junk")

    def peek(self, folder: str) -> FolderView:
        with self._connection.doing(f"describe the folder {display_name(folder)}"):
            status = self._client.folder_status(folder, ["MESSAGES", "UIDNEXT", "UIDVALIDITY"])
        return FolderView(
            *(status.get(key, 0) for key in (b"UIDVALIDITY", b"MESSAGES", b"UIDNEXT"))
        )

    def open(self, folder: str, writable: bool = False) -> FolderView:
        with self._connection.doing(f"open the folder {display_name(folder)}"):
            reply = self._client.select_folder(folder, readonly=not writable)
        self._folder = folder
        return FolderView(*(reply.get(key, 0) for key in (b"UIDVALIDITY", b"EXISTS", b"UIDNEXT")))

    def uids_at(self, positions: Sequence[int]) -> list[int]:
        rows, refusal = self._command("FETCH", format_set(positions), "(UID)")
        if refusal and not rows:
            raise self._refused(refusal)
        return sorted(rows)

    def uids_above(self, view: FolderView, last_uid: int, most: int) -> list[int]:
        """The newest ones, found by position from the end: SEARCH cannot be relied on."""
        found: set[int] = set()
        end = view.size
        size = view.next_uid - 1 - last_uid if view.next_uid else 20
        while end > 0 and size > 0 and len(found) < most:
            start = max(end - min(size, MAX_SET_SIZE, most - len(found)), 0)
            page = self.uids_at(range(start + 1, end + 1))
            found.update(uid for uid in page if uid > last_uid)
            if page and page[0] <= last_uid + 1:
                break
            end, size = start, MAX_SET_SIZE
        return sorted(found)

    def flagged_deleted(self) -> list[int] | None:
        """Only a hint that something changed; None where SEARCH does not work."""
        with suppress(ValueError), self._connection.doing("search"):
            try:
                return sorted(self._client.search("DELETED"))
            except imaplib.IMAP4.abort:
                raise
            except imaplib.IMAP4.error:
                pass
        return None

    def flags(self, uids: Iterable[int]) -> Fetched:
        fetched = Fetched({}, [])
        for group in uid_sets(uids):
            self._fetch(group, "(UID FLAGS)", fetched)
        return fetched

    def headers(self, uids: Iterable[int]) -> Iterator[Fetched]:
        # The whole header: Yahoo rewrites the fields that are asked for by name.
        items = f"(UID FLAGS INTERNALDATE RFC822.SIZE BODY.PEEK[HEADER]<0.{MAX_HEADER_BYTES}>)"
        for group in uid_sets(uids, HEADERS_AT_ONCE):
            yield self._fetch(group, items, Fetched({}, []))

    def bodies(self, sizes: Mapping[int, int]) -> Iterator[Fetched]:
        """Whole messages up to the size limit. `sizes` is by UID, with 0 for unknown."""
        items = f"(UID BODY.PEEK[]<0.{MAX_MESSAGE_BYTES}>)"
        for group in uid_sets(sizes, BODIES_AT_ONCE):
            start, total = 0, 0
            for end, uid in enumerate(group, 1):
                total += min(sizes[uid] or MAX_MESSAGE_BYTES // 4, MAX_MESSAGE_BYTES)
                if total >= BODY_BYTES_AT_ONCE or end == len(group):
                    yield self._fetch(group[start:end], items, Fetched({}, []))
                    start, total = end, 0

    def transfer(self, uids: Collection[int], target: str) -> None:
        """MOVE or, failing that, COPY. The originals of copies stay until `remove`."""
        send = self._client.move if "MOVE" in self._connection.capabilities else self._client.copy
        remedy = "the mail was left where it is; check that the folder exists and has room"
        with self._connection.doing(f"put mail into {display_name(target)}", remedy):
            for group in uid_sets(uids):
                send(format_set(group), target)

    def remove(self, uids: Collection[int]) -> None:
        """Only for originals whose copy has been seen. Without UIDPLUS they stay flagged."""
        with self._connection.doing(f"remove copied mail from {display_name(self._folder)}"):
            for group in uid_sets(uids):
                self._client.add_flags(format_set(group), [b"\\Deleted"], silent=True)
                if "UIDPLUS" in self._connection.capabilities:
                    self._client.uid_expunge(format_set(group))

    def _fetch(self, uids: Sequence[int], items: str, fetched: Fetched) -> Fetched:
        """Halves a refused batch until the messages to blame stand alone."""
        wants_content = "BODY" in items
        if (
            wants_content
            and len(uids) > 1
            and any((self._folder, u) in self._suspects for u in uids)
        ):
            for uid in uids:
                self._fetch([uid], items, fetched)
            return fetched
        try:
            rows, refusal = self._command("UID", "FETCH", format_set(uids), items)
        except ConnectionLostError as error:
            if wants_content:
                received = parse_rows(self._client._imap.untagged_responses.get("FETCH", []))
                waiting = (u for u in uids if u not in received or received[u].content is None)
                error.suspects = tuple((self._folder, uid) for uid in waiting)
            raise
        for uid in uids:
            row = rows.get(uid)
            if row and (row.content if wants_content else row.flags) is not None:
                fetched.rows[uid] = row
                self._refusals = 0
        missing = [uid for uid in uids if uid not in fetched.rows]
        if not refusal:
            fetched.refused.extend(uid for uid in missing if uid in rows)
            return fetched
        self._refusals += 1
        if self._refusals > MAX_REFUSALS_IN_A_ROW or "throttl" in refusal.lower():
            raise self._refused(refusal)
        if len(uids) == 1:
            fetched.refused.extend(missing)
        else:
            for half in filter(None, (missing[: len(missing) // 2], missing[len(missing) // 2 :])):
                self._fetch(half, items, fetched)
        return fetched

    def _command(self, *words: str) -> tuple[dict[int, Row], str]:
        """The rows that came, and the server's words if it refused."""
        imap = self._client._imap
        imap.untagged_responses.pop("FETCH", None)
        with self._connection.doing("send mail"):
            try:
                status, answer = imap._simple_command(*words)
                refusal = "" if status == "OK" else answer[-1].decode(errors="replace") or status
            except imaplib.IMAP4.abort:
                raise
            except imaplib.IMAP4.error as error:
                refusal = str(error)
        return parse_rows(imap.untagged_responses.pop("FETCH", [])), refusal

    def _refused(self, refusal: str) -> ServerError:
        return ServerError(
            f"{self._connection.account.host} would not send the mail in "
            f"{display_name(self._folder or INBOX)} ({refusal}); it will be tried again"
        )


def _listed(reply: Iterable[tuple[Sequence[bytes], bytes | None, bytes | str]]) -> list[Listed]:
    return [
        Listed(
            name if isinstance(name, str) else name.decode(errors="replace"),
            (delimiter or b"").decode(errors="replace"),
            frozenset(flag.decode(errors="replace").lower() for flag in flags),
        )
        for flags, delimiter, name in reply
    ]
