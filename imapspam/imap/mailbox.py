"""The few things that we do to a mailbox."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from imapclient import imap_utf7

from imapspam.errors import ServerError
from imapspam.imap import commands
from imapspam.imap.connection import Connection
from imapspam.imap.descriptions import FolderView as FolderView
from imapspam.imap.descriptions import parse_listing, parse_namespaces, parse_statuses
from imapspam.imap.dialogue import Dialogue
from imapspam.imap.fetching import Fetched as Fetched
from imapspam.imap.fetching import Fetcher
from imapspam.imap.folders import Role, assign_roles, display_name, has_junk_flag
from imapspam.imap.wire import (
    MAX_SET_SIZE,
    format_set,
    parse_search,
    quoted,
    responses_of,
    uid_sets,
)
from imapspam.language import Phrase


class Mailbox:
    """Serves one pass. Calls that take UIDs work on the folder that was opened last."""

    def __init__(self, connection: Connection, may_pipeline: bool = True) -> None:
        self._connection = connection
        self._dialogue = Dialogue(connection, may_pipeline)
        self._fetcher = Fetcher(self._dialogue)

    @property
    def capabilities(self) -> set[str]:
        return self._connection.capabilities

    @property
    def lost_a_pipeline(self) -> bool:
        return self._dialogue.lost_a_pipeline

    @property
    def moves_atomically(self) -> bool:
        return "MOVE" in self._connection.capabilities

    @property
    def keeps_keywords(self) -> bool:
        """Whether the open folder is writable and stores keywords of our own making."""
        return bool(self._dialogue.folder and self._dialogue.folder.keeps_keywords)

    def ask_ahead(self, questions: Iterable[str]) -> None:
        """Asks in one round trip what the next calls will ask, as `commands` words it."""
        self._dialogue.ask_ahead(list(questions))

    def forget_answers(self) -> None:
        """Drops the replies that were asked ahead in vain, before they grow old."""
        self._dialogue.forget_answers()

    def while_waiting(self, chore: Callable[[], object]) -> None:
        """Does some work during the next round trip, if there is one."""
        self._connection.chore = chore

    def roles(self) -> dict[str, Role]:
        offered = self._connection.capabilities
        replies = self._dialogue.send(commands.listing(offered))
        if not replies[0].ok:
            raise ServerError(
                Phrase(
                    "{host} would not list its folders ({answer}); it will be tried again",
                    host=self._connection.account.host,
                    answer=replies[0].words,
                )
            )
        responses = responses_of(replies)
        listing = parse_listing(responses)
        if "XLIST" in offered and not has_junk_flag(listing):
            [reply] = self._dialogue.send(['XLIST "" "*"'])
            flags = {folder.name: folder.flags for folder in parse_listing(reply.responses)}
            listing = [f._replace(flags=f.flags | flags.get(f.name, set())) for f in listing]
        return assign_roles(listing, self._connection.account, parse_namespaces(responses))

    def peek_all(self, folders: Collection[str]) -> dict[str, FolderView]:
        """Describes folders without opening them. Those that the server refuses are left out."""
        views: dict[str, FolderView] = {}
        if commands.statuses(folders, self.capabilities) == [commands.ALL_STATUSES]:
            [reply] = self._dialogue.send([commands.ALL_STATUSES])
            views = parse_statuses(reply.responses)
        missing = [folder for folder in folders if folder not in views]
        replies = self._dialogue.send(list(map(commands.status, missing)))
        views |= parse_statuses(responses_of(replies))
        for folder, reply in zip(missing, replies, strict=True):
            if reply.ok and folder not in views:
                # The server spelled the name another way, so only asking for it alone can tell.
                [alone] = self._dialogue.send([commands.status(folder)])
                if len(found := parse_statuses(alone.responses)) == 1:
                    [views[folder]] = found.values()
        return {folder: views[folder] for folder in folders if folder in views}

    def create(self, name: str) -> None:
        """Creates a folder among the user's own. `name` is as the user would write it."""
        prefix = ""
        if "NAMESPACE" in self._connection.capabilities:
            [reply] = self._dialogue.send(["NAMESPACE"])
            prefix = next(iter(parse_namespaces(reply.responses).personal), "")
        path = quoted(prefix + imap_utf7.encode(name).decode().removeprefix(prefix))
        [reply] = self._dialogue.send([f"CREATE {path}"])
        if not reply.ok:
            raise ServerError(
                Phrase(
                    "{host} would not create the folder {folder} ({answer}); "
                    "create it, or name another in the config",
                    host=self._connection.account.host,
                    folder=name,
                    answer=reply.words,
                )
            )
        self._dialogue.send([f"SUBSCRIBE {path}"])  # many clients show only subscribed folders

    def open(self, folder: str, writable: bool = False) -> FolderView:
        [reply] = self._dialogue.send([commands.opening(folder, writable)])
        if not self._dialogue.folder:
            raise ServerError(
                Phrase(
                    "{host} would not open the folder {folder} ({answer}); it will be tried again",
                    host=self._connection.account.host,
                    folder=display_name(folder),
                    answer=reply.words,
                )
            )
        return self._dialogue.folder.view

    def uids_at(self, positions: Sequence[int]) -> list[int]:
        return self._fetcher.uids_at(positions)

    def uids_above(self, view: FolderView, last_uid: int, most: int) -> list[int]:
        """Returns the newest UIDs, found by position from the end: SEARCH cannot be relied on."""
        found: set[int] = set()
        positions = commands.newest_positions(view, last_uid)
        while positions and (room := most - len(found)) > 0:
            positions = positions[-room:]
            page = self.uids_at(positions)
            found.update(uid for uid in page if uid > last_uid)
            if page and page[0] <= last_uid + 1:
                break
            positions = range(1, positions.start)[-MAX_SET_SIZE:]
        return sorted(found)

    def flagged_deleted(self) -> list[int] | None:
        """Returns None where SEARCH fails. It is only good as a hint that something changed."""
        [reply] = self._dialogue.send([commands.SEARCH_DELETED])
        return parse_search(reply.responses) if reply.ok else None

    def flags(self, uids: Iterable[int]) -> Fetched:
        fetched = Fetched()
        for group in uid_sets(uids):
            fetched.add(self._fetcher.fetch(group, commands.FLAGS))
        return fetched

    def headers(self, uids: Iterable[int]) -> Iterator[Fetched]:
        for group in uid_sets(uids, commands.HEADERS_AT_ONCE):
            yield self._fetcher.fetch(group, commands.HEADERS)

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
                self._dialogue.send([commands.add_flag(group, keyword)])

    def transfer(self, uids: Collection[int], target: str, keyword: str = "") -> None:
        """Moves messages or, failing that, copies them. Originals then stay until `remove`.

        They first get the keyword, as from `add_keyword`.
        """
        verb = "MOVE" if self.moves_atomically else "COPY"
        for group in uid_sets(uids):
            marking = [commands.add_flag(group, keyword)] if keyword and self.keeps_keywords else []
            moving = f"UID {verb} {format_set(group)} {quoted(target)}"
            *_, reply = self._dialogue.change([*marking, moving])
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
        for group in uid_sets(uids):
            [reply] = self._dialogue.send([commands.add_flag(group, "\\Deleted")])
            if reply.ok and "UIDPLUS" in self._connection.capabilities:
                [reply] = self._dialogue.send([f"UID EXPUNGE {format_set(group)}"])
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
