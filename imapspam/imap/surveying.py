"""Lists and describes folders, in a number of round trips that does not grow with them."""

from collections.abc import Collection

from imapspam.errors import ServerError
from imapspam.imap.descriptions import FolderView, parse_listing, parse_namespaces, parse_statuses
from imapspam.imap.dialogue import Dialogue
from imapspam.imap.folders import Role, assign_roles, has_junk_flag
from imapspam.imap.wire import Response, quoted
from imapspam.language import Phrase

LIST = 'LIST "" "*"'
STATUS_ITEMS = "(MESSAGES UIDNEXT UIDVALIDITY)"
LIST_STATUS = f"{LIST} RETURN (STATUS {STATUS_ITEMS})"
# LIST-STATUS makes the server count every folder, which is a waste when we want only a few.
FEW_FOLDERS = 8
NOT_SURVEYED = (Role.INBOX, Role.JUNK, Role.IGNORED)


class Surveyor:
    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._connection = dialogue.connection

    def roles(self) -> dict[str, Role]:
        return self._list([])[0]

    def survey(self, known: Collection[str]) -> tuple[dict[str, Role], dict[str, FolderView]]:
        # LIST-STATUS cannot stand in for the plain LIST, as it may leave out the role flags.
        counting = [LIST_STATUS] if self._prefers_list_status(known) else [*map(_status, known)]
        roles, received = self._list(counting)
        wanted = [folder for folder, role in roles.items() if role not in NOT_SURVEYED]
        return roles, self._complete(parse_statuses(received), wanted)

    def views(self, folders: Collection[str]) -> dict[str, FolderView]:
        received: list[Response] = []
        if self._prefers_list_status(folders):
            _, received = self._dialogue.attempt(LIST_STATUS)
        return self._complete(parse_statuses(received), folders)

    def _offers(self, capability: str) -> bool:
        return capability in self._connection.capabilities

    def _prefers_list_status(self, folders: Collection[str]) -> bool:
        return self._offers("LIST-STATUS") and len(folders) > FEW_FOLDERS

    def _list(self, others: list[str]) -> tuple[dict[str, Role], list[Response]]:
        """Sends LIST with other commands. Returns the roles, and all the responses."""
        namespace = ["NAMESPACE"] if self._offers("NAMESPACE") else []
        (reply, *_), received = self._dialogue.ask_all([LIST, *namespace, *others])
        if not reply.ok:
            raise ServerError(
                Phrase(
                    "{host} would not list its folders ({answer}); it will be tried again",
                    host=self._connection.account.host,
                    answer=reply.words,
                )
            )
        listing = parse_listing(received)
        if self._offers("XLIST") and not has_junk_flag(listing):
            _, flagged = self._dialogue.insist(f"X{LIST}")
            flags = {folder.name: folder.flags for folder in parse_listing(flagged)}
            listing = [f._replace(flags=f.flags | flags.get(f.name, set())) for f in listing]
        return assign_roles(listing, self._connection.account, parse_namespaces(received)), received

    def _complete(
        self, views: dict[str, FolderView], wanted: Collection[str]
    ) -> dict[str, FolderView]:
        """Asks for the wanted views that are still missing, and returns only the wanted."""
        missing = [folder for folder in wanted if folder not in views]
        replies, received = self._dialogue.ask_all([_status(folder) for folder in missing])
        views = parse_statuses(received) | views
        for folder, reply in zip(missing, replies, strict=True):
            if reply.ok and folder not in views:
                # The server spelled the name another way, so only asking for it alone can tell.
                alone = parse_statuses(self._dialogue.insist(_status(folder))[1])
                if len(alone) == 1:
                    [views[folder]] = alone.values()
        return {folder: views[folder] for folder in wanted if folder in views}


def _status(folder: str) -> str:
    return f"STATUS {quoted(folder)} {STATUS_ITEMS}"
