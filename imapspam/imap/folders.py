"""Which folder is which: by the config, then by role flag, then by known name."""

import unicodedata
from collections.abc import Collection, Sequence
from enum import StrEnum
from itertools import chain

from imapclient.imap_utf7 import decode

from imapspam.config import Account
from imapspam.errors import ServerError
from imapspam.imap.descriptions import INBOX as INBOX
from imapspam.imap.descriptions import Listed as Listed
from imapspam.imap.descriptions import Namespaces
from imapspam.imap.names import hints_at_unwanted_mail, purpose_of, rank_of
from imapspam.imap.wire import printable
from imapspam.language import Phrase


class Role(StrEnum):
    INBOX = "inbox"
    JUNK = "junk"
    TRASH = "trash"
    SENT = "sent"
    DRAFTS = "drafts"
    ARCHIVE = "archive"
    ALL = "all"  # repeats the messages of other folders
    OTHER = "other"
    IGNORED = "ignored"  # being here says nothing about a message


_FLAGS = {
    Role.JUNK: {"\\junk", "\\spam"},
    Role.TRASH: {"\\trash"},
    Role.SENT: {"\\sent"},
    Role.DRAFTS: {"\\drafts"},
    Role.ARCHIVE: {"\\archive"},
    Role.ALL: {"\\all", "\\allmail"},
    Role.IGNORED: {"\\flagged", "\\starred", "\\important"},
}
_ROLE_BY_PURPOSE = {role.value: role for role in Role} | {"outbox": Role.IGNORED}
_CONTAINERS = ("inbox", "[gmail]", "[google mail]")  # their children count as top-level folders
_UNSELECTABLE = {"\\noselect", "\\nonexistent"}
_JUNK_OR_TRASH = "垃圾箱"  # providers use it for either
_NO_NAMESPACES = Namespaces()


def display_name(name: str) -> str:
    try:
        return printable(decode(name.encode("ascii")))
    except UnicodeError:
        return name


def missing_watched(roles: Collection[str], account: Account) -> list[Phrase]:
    """Returns a warning for each watched folder that is gone, which must not stop the filtering."""
    return [
        Phrase(
            "the folder {folder} ({key}) is not on the server; create it, or correct the config",
            key="watch_folders",
            folder=name,
        )
        for name in account.watch_folders
        if not find_folder(roles, name)
    ]


def has_junk_flag(listing: Sequence[Listed]) -> bool:
    return any(folder.flags & _FLAGS[Role.JUNK] for folder in listing)


def assign_roles(
    listing: Sequence[Listed], account: Account, namespaces: Namespaces = _NO_NAMESPACES
) -> dict[str, Role]:
    """Returns the role of every folder that can be opened. We move spam to the first Junk.

    A watched folder is one more inbox, and the folder for unsure mail is one more Junk.
    """
    folders = [
        folder
        for folder in sorted(listing, key=lambda folder: folder.name)
        if folder.name.upper() != INBOX and not folder.flags & _UNSELECTABLE
    ]
    paths = {folder.name: _path(folder, namespaces) for folder in folders}
    roles = {
        folder.name: Role.IGNORED
        if _is_foreign(folder, namespaces)
        else _apparent_role(folder, paths[folder.name])
        for folder in folders
    }
    configured = _configured(folders, account)
    roles |= configured
    junks = _junk_folders(folders, paths, roles, configured)
    for name, role in roles.items():
        if role == Role.JUNK:
            roles[name] = Role.IGNORED
    in_order = dict.fromkeys(junks, Role.JUNK)
    roles = in_order | roles | in_order
    for folder in folders:  # parents sort before their children
        parent = folder.name.rpartition(folder.delimiter)[0] if folder.delimiter else ""
        inherited = roles.get(parent)
        if roles[folder.name] == Role.OTHER and inherited not in (None, Role.ALL):
            roles[folder.name] = Role.IGNORED if inherited == Role.JUNK else roles[parent]
    return {INBOX: Role.INBOX, **roles} | _widened(roles, account)


def find_folder(names: Collection[str], wanted: str) -> str:
    """Returns the folder that the user means by a name in the config, or else nothing."""
    exact = (name for name in names if wanted in (display_name(name), name))
    alike = (name for name in names if _is_same_name(wanted, display_name(name)))
    # Some servers keep every folder below the inbox, and mail clients hide that.
    below_inbox = (
        name
        for name in names
        if name[: len(INBOX) + 1].upper() in (f"{INBOX}.", f"{INBOX}/")
        and _is_same_name(wanted, display_name(name)[len(INBOX) + 1 :])
    )
    return next(chain(exact, alike, below_inbox), "") if wanted else ""


def _widened(roles: dict[str, Role], account: Account) -> dict[str, Role]:
    """Returns the new roles of the watched folders and the unsure one, as far as they exist."""
    settings = [("watch_folders", name, Role.INBOX) for name in account.watch_folders]
    settings.append(("unsure_folder", account.unsure_folder, Role.JUNK))
    widened = {}
    for key, wanted, role in settings:
        if not (name := find_folder(roles, wanted)):
            continue
        if roles[name] not in (Role.OTHER, Role.IGNORED, Role.ARCHIVE):
            raise ServerError(
                Phrase(
                    "the folder {folder} ({key}) is the server's own Junk, Trash, Sent, Drafts or "
                    "All Mail; name another in the config",
                    folder=wanted,
                    key=key,
                )
            )
        widened[name] = role
    return widened


def _path(folder: Listed, namespaces: Namespaces) -> list[str]:
    """Returns the names of a folder and its parents, from the top level down."""
    name = folder.name.removeprefix(namespaces.personal[0]) if namespaces.personal else folder.name
    shown = display_name(name)
    path = shown.split(folder.delimiter) if folder.delimiter else [shown]
    return path[1:] if len(path) > 1 and path[0].lower() in _CONTAINERS else path


def _is_foreign(folder: Listed, namespaces: Namespaces) -> bool:
    """The longest prefix decides, since Cyrus gives shared folders an empty one."""

    def longest(prefixes: Sequence[str]) -> int:
        name = folder.name + folder.delimiter
        return max((len(prefix) for prefix in prefixes if name.startswith(prefix)), default=-1)

    return longest(namespaces.foreign) > longest(namespaces.personal)


def _apparent_role(folder: Listed, path: list[str]) -> Role:
    for role, flags in _FLAGS.items():
        if folder.flags & flags:
            return role
    roles = [_ROLE_BY_PURPOSE.get(purpose_of(name)) for name in path]
    if len(path) == 1 and roles[0]:
        return roles[0]
    if Role.TRASH in roles:
        return Role.TRASH
    # Mail in other folders is learned as good, so the least hint keeps a folder out of them.
    if roles[0] == Role.IGNORED or any(map(hints_at_unwanted_mail, path)):
        return Role.IGNORED
    return Role.OTHER


def _configured(folders: Sequence[Listed], account: Account) -> dict[str, Role]:
    roles = {}
    for role, wanted in account.named_folders.items():
        name = find_folder([folder.name for folder in folders], wanted)
        if not name:
            raise ServerError(
                Phrase(
                    "the folder {folder} ({key}) is not on the server; "
                    "create it, or correct the config",
                    folder=wanted,
                    key=f"{role}_folder",
                )
            )
        roles[name] = Role(role)
    return roles


def _is_same_name(one: str, other: str) -> bool:
    composed = [unicodedata.normalize("NFC", name).casefold() for name in (one, other)]
    return composed[0] == composed[1]


def _junk_folders(
    folders: Sequence[Listed],
    paths: dict[str, list[str]],
    roles: dict[str, Role],
    configured: dict[str, Role],
) -> list[str]:
    """The server may flag one folder while a phone files into another, so there can be several."""
    candidates = [folder for folder in folders if roles[folder.name] == Role.JUNK]
    if not candidates and list(roles.values()).count(Role.TRASH) > 1:  # another is the Trash
        candidates = [
            folder
            for folder in folders
            if paths[folder.name] == [_JUNK_OR_TRASH]
            and "\\trash" not in folder.flags
            and folder.name not in configured
        ]

    def preference(folder: Listed) -> tuple[bool, bool, int]:
        flagged = bool(folder.flags & _FLAGS[Role.JUNK])
        return folder.name not in configured, not flagged, rank_of(paths[folder.name][-1])

    def is_surely_junk(folder: Listed) -> bool:
        is_plainly_named = "bulk" not in folder.name.lower()  # which may also mean newsletters
        return has_junk_flag([folder]) or (
            is_plainly_named and Role.JUNK not in configured.values()
        )

    ranked = sorted(candidates, key=preference)
    return [folder.name for folder in (*ranked[:1], *filter(is_surely_junk, ranked[1:]))]
