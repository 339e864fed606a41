"""The mailbox's owner and their mail client, talking straight to the server."""

import re
import socket
import time
from collections import defaultdict
from datetime import UTC, datetime

from imapclient import IMAPClient

SEEN, DELETED = b"\\Seen", b"\\Deleted"
STYLES = ("move", "copy", "append")


class User:
    """Folders go by role (`inbox`, `junk`, `trash`, `sent`, `archive`) or by name."""

    clock = staticmethod(
        time.time
    )  # dates the mail, and stays right when the filter's is set wrong

    def __init__(self, port, username, password, profile, create_folders=True):
        self._port, self._login = port, (username, password)
        self.connect()
        self.folders = {"inbox": "INBOX"}
        self.folders |= {
            role: getattr(profile, role) for role in ("junk", "trash", "sent", "archive")
        }
        for name in (*list(self.folders.values())[1:], *profile.extra_folders) * create_folders:
            self.client.create_folder(name)

    def connect(self):
        self.client = IMAPClient("127.0.0.1", self._port, ssl=False, timeout=120)
        self.client._imap.debug = 0
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.login(*self._login)

    def create(self, name):
        self.client.create_folder(name)
        self.folders[name] = name

    def remove_folder(self, folder):
        self.client.select_folder("INBOX")
        self.client.delete_folder(self.folders.pop(folder))

    def deliver(self, *mail, to="inbox", flags=(), date=None):
        date = date or datetime.fromtimestamp(self.clock(), UTC)
        for start in range(0, len(mail), 500):
            batch = [
                {"msg": m.raw, "flags": flags, "date": date} for m in mail[start : start + 500]
            ]
            self.client.multiappend(self.folders[to], batch)

    def rows(self, folder):
        """(uid, key, flags) of every message, deleted or not."""
        if not self.client.select_folder(self.folders[folder])[b"EXISTS"]:
            return []
        rows = self.client.fetch(
            self.client.search(), ["FLAGS", "BODY.PEEK[HEADER.FIELDS (X-KEY)]"]
        )
        return [
            (uid, _key(row), frozenset(row[b"FLAGS"]) - {b"\\Recent"})
            for uid, row in sorted(rows.items())
        ]

    def uids(self, mail, folder):
        return [
            uid for uid, key, flags in self.rows(folder) if key == mail.key and DELETED not in flags
        ]

    def snapshot(self):
        return {folder: self.rows(folder) for folder in self.folders}

    def places(self):
        """By key, the folder of each live copy."""
        places = defaultdict(list)
        for folder, rows in self.snapshot().items():
            for _, key, flags in rows:
                places[key] += [folder] * (DELETED not in flags)
        return places

    def where(self, mail):
        return self.places()[mail.key]

    def flag(self, mail, *flags, folder="inbox"):
        self.client.add_flags(self.uids(mail, folder), flags)

    def copy(self, mail, source, target, style="copy"):
        """The first half of a drag. Returns the original's UID."""
        uid = self.uids(mail, source)[0]
        if style == "append":
            row = self.client.fetch([uid], ["FLAGS"])[uid]
            self.deliver(mail, to=target, flags=[flag for flag in row[b"FLAGS"] if flag == SEEN])
        else:
            self.client.copy([uid], self.folders[target])
        return uid

    def drag(self, mail, source, target, style="move"):
        """`copy` and `append` leave the original flagged as deleted."""
        if style == "move":
            self.client.move(self.uids(mail, source)[:1], self.folders[target])
        else:
            self.client.add_flags([self.copy(mail, source, target, style)], [DELETED])

    def destroy(self, mail, folder):
        self._expunge(self.uids(mail, folder))

    def empty(self, folder, into=None):
        uids = [uid for uid, _, _ in self.rows(folder)]
        if uids and into:
            self.client.move(uids, self.folders[into])
        else:
            self._expunge(uids)

    def _expunge(self, uids):
        if uids:
            self.client.add_flags(uids, [DELETED])
            self.client.uid_expunge(uids)


def _key(row):
    header = next(value for name, value in row.items() if name.startswith(b"BODY["))
    found = re.search(rb"X-Key: (\S+)", header or b"")
    return found[1].decode() if found else ""
