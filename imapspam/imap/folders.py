"""Which folder is which: by the config, then by role flag, then by known name."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from imapclient.imap_utf7 import decode

from imapspam.config import Account
from imapspam.errors import ServerError

INBOX = "INBOX"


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


class Listed(NamedTuple):
    name: str  # as on the wire
    delimiter: str
    flags: frozenset[str]  # lower case


_FLAGS = {
    Role.JUNK: {"\\junk", "\\spam"},
    Role.TRASH: {"\\trash"},
    Role.SENT: {"\\sent"},
    Role.DRAFTS: {"\\drafts"},
    Role.ARCHIVE: {"\\archive"},
    Role.ALL: {"\\all", "\\allmail"},
    Role.IGNORED: {"\\flagged", "\\starred", "\\important"},
}
# In order of preference. Whole names only: 垃圾桶 is Trash.
_NAMES = {
    Role.JUNK: (
        "junk|junk email|junk e-mail|junk-e-mail|junk mail|spam|bulk mail|bulk|垃圾邮件|垃圾郵件"
        "|垃圾信件|迷惑メール|courrier indésirable|correo no deseado|спам"
    ),
    Role.TRASH: (
        "trash|deleted items|deleted messages|deleted|bin|已删除|已删除邮件|已刪除|已刪除郵件"
        "|刪除的郵件|垃圾桶|垃圾箱|废纸篓|回收站|ゴミ箱|papierkorb|gelöschte elemente|corbeille"
        "|papelera|корзина"
    ),
    Role.SENT: (
        "sent|sent items|sent messages|sent mail|已发送|已发送邮件|已发邮件|寄件備份|已傳送"
        "|gesendet"
    ),
    Role.DRAFTS: "drafts|draft|草稿箱|草稿|草稿夹|entwürfe|brouillons",
    Role.ARCHIVE: "archive|archives|归档|存档|封存",
    Role.ALL: "all mail|所有邮件|所有郵件",
    Role.IGNORED: (
        "quarantine|virus|infected|adverts|advertising|outbox|sync issues|other users"
        "|shared folders|public folders|广告邮件|订阅邮件|病毒文件夹|病毒邮件|隔离区|发件箱"
    ),
}
_RANKS = {
    role: {name: n for n, name in enumerate(names.split("|"))} for role, names in _NAMES.items()
}
_CONTAINERS = ("inbox", "[gmail]", "[google mail]")
_UNSELECTABLE = {"\\noselect", "\\nonexistent"}


def display_name(name: str) -> str:
    try:
        return str(decode(name.encode("ascii")))
    except UnicodeError:
        return name


def has_junk_flag(listing: Sequence[Listed]) -> bool:
    return any(folder.flags & _FLAGS[Role.JUNK] for folder in listing)


def assign_roles(listing: Sequence[Listed], account: Account) -> dict[str, Role]:
    """Every selectable folder's role. At most one is Junk."""
    folders = [
        folder
        for folder in sorted(listing, key=lambda folder: folder.name)
        if folder.name.upper() != INBOX
        and not folder.flags & _UNSELECTABLE
        and not re.search(r"[\x00-\x1f]", folder.name)
    ]
    roles = {folder.name: _apparent_role(folder) for folder in folders}
    configured = _configured(folders, account)
    roles |= configured
    junk = _junk_folder(folders, roles, configured)
    for name, role in roles.items():
        if role == Role.JUNK:
            roles[name] = Role.IGNORED
    if junk:
        roles[junk] = Role.JUNK
    for folder in folders:  # parents sort before their children
        parent = folder.name.rpartition(folder.delimiter)[0] if folder.delimiter else ""
        inherited = roles.get(parent)
        if roles[folder.name] == Role.OTHER and inherited not in (None, Role.ALL):
            roles[folder.name] = Role.IGNORED if inherited == Role.JUNK else roles[parent]
    return {INBOX: Role.INBOX, **roles}


def _path(folder: Listed) -> list[str]:
    name = display_name(folder.name).lower()
    path = name.split(folder.delimiter) if folder.delimiter else [name]
    return path[1:] if len(path) > 1 and path[0] in _CONTAINERS else path


def _apparent_role(folder: Listed) -> Role:
    for role, flags in _FLAGS.items():
        if folder.flags & flags:
            return role
    path = _path(folder)
    for role, names in _RANKS.items():
        if len(path) == 1 and path[0] in names:
            return role
        if role in (Role.JUNK, Role.TRASH, Role.IGNORED) and not names.keys().isdisjoint(path):
            return Role.TRASH if role == Role.TRASH else Role.IGNORED
    return Role.OTHER


def _configured(folders: Sequence[Listed], account: Account) -> dict[str, Role]:
    roles = {}
    for role, wanted in account.named_folders.items():
        exact = [f.name for f in folders if wanted in (display_name(f.name), f.name)]
        alike = [f.name for f in folders if wanted.lower() == display_name(f.name).lower()]
        if not exact and not alike:
            raise ServerError(
                f"the folder {wanted} ({role}_folder) is not on the server; "
                "create it, or correct the config"
            )
        roles[(exact or alike)[0]] = Role(role)
    return roles


def _junk_folder(
    folders: Sequence[Listed], roles: dict[str, Role], configured: dict[str, Role]
) -> str | None:
    candidates = [folder for folder in folders if roles[folder.name] == Role.JUNK]
    if not candidates and list(roles.values()).count(Role.TRASH) > 1:
        # 垃圾箱 is either. It is Junk only if something else is Trash.
        candidates = [
            folder
            for folder in folders
            if _path(folder) == ["垃圾箱"]
            and "\\trash" not in folder.flags
            and folder.name not in configured
        ]

    def preference(folder: Listed) -> tuple[bool, bool, int]:
        flagged = bool(folder.flags & _FLAGS[Role.JUNK])
        return (
            folder.name not in configured,
            not flagged,
            _RANKS[Role.JUNK].get(_path(folder)[-1], 99),
        )

    return min(candidates, key=preference).name if candidates else None
