"""Lists and describes folders, in a number of round trips that does not grow with them."""

from collections.abc import Collection

from imapspam.errors import ServerError
from imapspam.imap.descriptions import FolderView, parse_listing, parse_namespaces, parse_statuses
from imapspam.imap.dialogue import Dialogue
from imapspam.imap.folders import Role, assign_roles, has_junk_flag
from imapspam.imap.wire import quoted
from imapspam.language import Phrase

STATUS_ITEMS = "(MESSAGES UIDNEXT UIDVALIDITY)"
# LIST-STATUS makes the server count every folder, which is a waste when we want only a few.
FEW_FOLDERS = 8


def list_roles(dialogue: Dialogue) -> dict[str, Role]:
    account, offered = dialogue.connection.account, dialogue.connection.capabilities
    namespace = ["NAMESPACE"] if "NAMESPACE" in offered else []
    (reply, *_), received = dialogue.ask_all(['LIST "" "*"', *namespace])
    if not reply.ok:
        raise ServerError(
            Phrase(
                "{host} would not list its folders ({answer}); it will be tried again",
                host=account.host,
                answer=reply.words,
            )
        )
    listing = parse_listing(received)
    if "XLIST" in offered and not has_junk_flag(listing):
        _, flagged = dialogue.insist('XLIST "" "*"')
        flags = {folder.name: folder.flags for folder in parse_listing(flagged)}
        listing = [f._replace(flags=f.flags | flags.get(f.name, set())) for f in listing]
    return assign_roles(listing, account, parse_namespaces(received))


def describe_folders(dialogue: Dialogue, folders: Collection[str]) -> dict[str, FolderView]:
    views: dict[str, FolderView] = {}
    if "LIST-STATUS" in dialogue.connection.capabilities and len(folders) > FEW_FOLDERS:
        _, received = dialogue.insist(f'LIST "" "*" RETURN (STATUS {STATUS_ITEMS})')
        views = parse_statuses(received)
    missing = [folder for folder in folders if folder not in views]
    replies, received = dialogue.ask_all([_status(folder) for folder in missing])
    views |= parse_statuses(received)
    for folder, reply in zip(missing, replies, strict=True):
        if reply.ok and folder not in views:
            # The server spelled the name another way, so only asking for it alone can tell.
            _, received = dialogue.insist(_status(folder))
            if len(alone := parse_statuses(received)) == 1:
                [views[folder]] = alone.values()
    return {folder: views[folder] for folder in folders if folder in views}


def _status(folder: str) -> str:
    return f"STATUS {quoted(folder)} {STATUS_ITEMS}"
