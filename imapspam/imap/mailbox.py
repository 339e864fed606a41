"""The few things that we do to a mailbox."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from imapspam.errors import ServerError
from imapspam.imap.connection import Connection
from imapspam.imap.descriptions import FolderView as FolderView
from imapspam.imap.descriptions import parse_namespaces
from imapspam.imap.dialogue import Dialogue
from imapspam.imap.fetching import Fetched as Fetched
from imapspam.imap.fetching import Fetcher
from imapspam.imap.folders import Role, display_name
from imapspam.imap.surveying import describe_folders, list_roles
from imapspam.imap.wire import MAX_SET_SIZE, format_set, parse_search, quoted, uid_sets
from imapspam.language import Phrase
from imapspam.text.limits import MAX_HEADER_BYTES

HEADERS_AT_ONCE = 500
PRESUMED_ARRIVALS = 20  # in a folder whose server gives no UIDNEXT


class Mailbox:
    """Serves one pass. Calls that take UIDs work on the folder that was opened last."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._dialogue = Dialogue(connection)
        self._fetcher = Fetcher(self._dialogue)

    @property
    def moves_atomically(self) -> bool:
        return "MOVE" in self._connection.capabilities

    @property
    def keeps_keywords(self) -> bool:
        """Whether the open folder is writable and stores keywords of our own making."""
        return bool(self._dialogue.folder and self._dialogue.folder.keeps_keywords)

    def roles(self) -> dict[str, Role]:
        return list_roles(self._dialogue)

    def peek_all(self, folders: Collection[str]) -> dict[str, FolderView]:
        """Describes folders without opening them. Those that the server refuses are left out."""
        return describe_folders(self._dialogue, folders)

    def create_junk(self) -> None:
        prefixes: Sequence[str] = ()
        if "NAMESPACE" in self._connection.capabilities:
            prefixes = parse_namespaces(self._dialogue.ask("NAMESPACE")[1]).personal
        name = quoted(f"{prefixes[0]}Junk" if prefixes else "Junk")
        reply, _ = self._dialogue.ask(f"CREATE {name}")
        if not reply.ok:
            raise ServerError(
                Phrase(
                    "{host} would not create the folder Junk ({answer}); "
                    "create it, or set junk_folder",
                    host=self._connection.account.host,
                    answer=reply.words,
                )
            )
        self._dialogue.ask(f"SUBSCRIBE {name}")  # many clients show only subscribed folders

    def open(self, folder: str, writable: bool = False) -> FolderView:
        return self._dialogue.open(folder, writable)

    def uids_at(self, positions: Sequence[int]) -> list[int]:
        return self._fetcher.uids_at(positions)

    def uids_above(self, view: FolderView, last_uid: int, most: int) -> list[int]:
        """Returns the newest UIDs, found by position from the end: SEARCH cannot be relied on."""
        found: set[int] = set()
        end = view.size
        size = view.next_uid - 1 - last_uid if view.next_uid else PRESUMED_ARRIVALS
        while end > 0 and size > 0 and len(found) < most:
            start = max(end - min(size, MAX_SET_SIZE, most - len(found)), 0)
            page = self.uids_at(range(start + 1, end + 1))
            found.update(uid for uid in page if uid > last_uid)
            if page and page[0] <= last_uid + 1:
                break
            end, size = start, MAX_SET_SIZE
        return sorted(found)

    def flagged_deleted(self) -> list[int] | None:
        """Returns None where SEARCH fails. It is only good as a hint that something changed."""
        reply, received = self._dialogue.ask("UID SEARCH DELETED")
        return parse_search(received) if reply.ok else None

    def flags(self, uids: Iterable[int]) -> Fetched:
        fetched = Fetched()
        for group in uid_sets(uids):
            fetched.add(self._fetcher.fetch(group, "(UID FLAGS)"))
        return fetched

    def headers(self, uids: Iterable[int]) -> Iterator[Fetched]:
        # The whole header: Yahoo rewrites the fields that are asked for by name.
        items = f"(UID FLAGS INTERNALDATE RFC822.SIZE BODY.PEEK[HEADER]<0.{MAX_HEADER_BYTES}>)"
        for group in uid_sets(uids, HEADERS_AT_ONCE):
            yield self._fetcher.fetch(group, items)

    def bodies(self, sizes: Mapping[int, int]) -> Iterator[Fetched]:
        """Yields bytes that read as the whole messages would, though attachments may be missing.

        `sizes` is by UID, with 0 for unknown.
        """
        from imapspam.imap.bodies import fetch_bodies  # it loads the MIME parser

        return fetch_bodies(self._dialogue, self._fetcher, sizes)

    def add_keyword(self, uids: Collection[int], keyword: str) -> None:
        """Does nothing where keywords are not kept, and takes a refusal in silence."""
        if self.keeps_keywords:
            for group in uid_sets(uids):
                self._dialogue.ask(f"UID STORE {format_set(group)} +FLAGS.SILENT ({keyword})")

    def transfer(self, uids: Collection[int], target: str) -> None:
        """Moves messages or, failing that, copies them. Originals then stay until `remove`."""
        verb = "MOVE" if self.moves_atomically else "COPY"
        for group in uid_sets(uids):
            reply, _ = self._dialogue.ask(f"UID {verb} {format_set(group)} {quoted(target)}")
            if not reply.ok:
                raise ServerError(
                    Phrase(
                        "{host} would not put mail into {folder} ({answer}); the mail was left "
                        "where it is; check that the folder exists and has room",
                        host=self._connection.account.host,
                        folder=display_name(target),
                        answer=reply.words,
                    )
                )

    def remove(self, uids: Collection[int]) -> None:
        """Removes originals whose copy has been seen. Without UIDPLUS they only get flagged."""
        for group in map(format_set, uid_sets(uids)):
            reply, _ = self._dialogue.ask(f"UID STORE {group} +FLAGS.SILENT (\\Deleted)")
            if reply.ok and "UIDPLUS" in self._connection.capabilities:
                reply, _ = self._dialogue.ask(f"UID EXPUNGE {group}")
            if not reply.ok:
                raise ServerError(
                    Phrase(
                        "{host} would not remove copied mail from {folder} ({answer}); "
                        "it will be tried again",
                        host=self._connection.account.host,
                        folder=self._dialogue.folder_name,
                        answer=reply.words,
                    )
                )
