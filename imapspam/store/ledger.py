"""What we saw in the mailbox and what we did about it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

import msgspec

from imapspam.store.database import Database, Note
from imapspam.store.records import Copy, Cursor, Lesson, Origin, Protection, Record, State
from imapspam.store.schema import IS_DRAGGED_OR_RESCUED, LIST_ID, SENDER
from imapspam.text.provenance import Envelope

MAILBOX = Note("mailbox", str, "")  # the user name and host that the UIDs belong to
# The messages that an earlier version read, in the order in which they are to be read again.
OUTDATED: Note[list[str]] = Note("outdated", list[str], [])

Contact = Literal["own", "recipient", "message-id"]

_decode_envelope = msgspec.json.Decoder(Envelope).decode

_RECORDS = "SELECT messages.* FROM messages"


class Ledger:
    def __init__(self, database: Database) -> None:
        self._db = database

    def records(self, identities: Iterable[str]) -> dict[str, Record]:
        rows = self._db.among(f"{_RECORDS} WHERE identity IN", identities)
        return {record.identity: record for record in _records(rows)}

    def starting_with(self, prefix: str) -> list[Record]:
        return self._where("identity BETWEEN ? AND ?", prefix, prefix + "~")

    def changed_since(self, time: float) -> list[Record]:
        return self._where("changed_at >= ? ORDER BY changed_at DESC, received_at DESC", time)

    def last_moved(self) -> list[Record]:
        return self._where("moved_at = (SELECT max(moved_at) FROM messages)")

    def in_state(self, *states: State, since: float) -> list[Record]:
        return [
            r for state in states for r in self._where("state = ? AND changed_at > ?", state, since)
        ]

    def protected(self) -> list[Record]:
        """Returns the messages that nothing may move to Junk."""
        return self._where("protection = ?", Protection.FROM_ALL)

    def presumed(self) -> list[Record]:
        return self._where("presumed")

    def watched(self) -> set[str]:
        return set(self._db.column("SELECT identity FROM messages WHERE watched"))

    def unfinished(self) -> set[str]:
        """Returns the messages with a move or a task that an earlier round left open."""
        return set(
            self._db.column(
                "SELECT identity FROM messages WHERE state IN (?, ?)"
                " UNION ALL SELECT identity FROM messages WHERE task IS NOT NULL"
                " UNION ALL SELECT identity FROM copies WHERE moving",
                State.MOVING,
                State.RETURNING,
            )
        )

    def due(self, before: float) -> set[str]:
        """Returns the unsettled messages that have lain still since before this time."""
        query = "SELECT identity FROM messages WHERE state IN (?, ?, ?) AND changed_at < ?"
        return set(self._db.column(query, State.WAITING, State.FILED, State.JUNKED, before))

    def half_dragged(self) -> set[str]:
        """Returns the junk that has a copy in the inbox too, or a fresh one elsewhere."""
        return set(
            self._db.column(
                "SELECT identity FROM messages CROSS JOIN copies USING (identity)"
                " JOIN folders ON name = folder"
                " WHERE state IN (?, ?) AND (fresh OR role = 'inbox')",
                State.JUNKED,
                State.JUNK,
            )
        )

    def lessons(self, identities: Iterable[str]) -> dict[str, Lesson]:
        query = "SELECT identity, label, source FROM lessons WHERE identity IN"
        lessons = msgspec.convert(self._db.among(query, identities), list[Lesson])
        return {lesson.identity: lesson for lesson in lessons}

    def dragged_or_rescued(self) -> list[Record]:
        return self._where(f"{IS_DRAGGED_OR_RESCUED} ORDER BY changed_at DESC, identity")

    def sent_by(self, senders: Iterable[str], lists: Iterable[str]) -> list[Record]:
        rows = self._db.among(f"{_RECORDS} WHERE {SENDER} IN", senders)
        rows += self._db.among(f"{_RECORDS} WHERE {LIST_ID} IN", lists)
        return _records(list(dict.fromkeys(rows)))

    def caused_by(self, identities: Iterable[str]) -> list[Record]:
        return _records(self._db.among(f"{_RECORDS} WHERE cause IN", identities))

    def latest_spam(self, most: int) -> list[str]:
        query = "SELECT identity FROM lessons WHERE label = 'spam' AND source != ?"
        return self._db.column(f"{query} ORDER BY number DESC LIMIT ?", Origin.SLIP, most)

    def contents(self, folder: str) -> tuple[int, int]:
        """Counts a folder's good lessons that were never in Junk, and its mail that once was."""
        counts = self._db.rows(
            "SELECT total(state = 'kept' AND label = 'ham'),"
            " total(state IN ('junk', 'junked', 'rescued') AND NOT fresh) FROM copies"
            " CROSS JOIN messages USING (identity) LEFT JOIN lessons USING (identity)"
            " WHERE folder = ?",
            folder,
        )
        good, from_junk = map(int, counts[0])
        return good, from_junk

    def copies(self, identities: Iterable[str]) -> list[Copy]:
        rows = self._db.among("SELECT * FROM copies WHERE identity IN", identities)
        return [Copy(*row) for row in rows]

    def copies_in(self, folder: str) -> list[Copy]:
        rows = self._db.rows("SELECT * FROM copies WHERE folder = ?", folder)
        return [Copy(*row) for row in rows]

    def places(self, identities: Iterable[str]) -> dict[str, set[str]]:
        """Returns for each message the roles of the folders where it was last seen."""
        query = "SELECT identity, role FROM copies JOIN folders ON name = folder WHERE identity IN"
        places = defaultdict(set)
        for identity, role in self._db.among(query, identities):
            places[identity].add(role)
        return places

    def save(self, messages: Sequence[tuple[Record, Sequence[Copy]]]) -> None:
        """Stores records, each with the copies that replace all that were known of it."""
        self._db.among("DELETE FROM copies WHERE identity IN", (r.identity for r, _ in messages))
        self.update(record for record, _ in messages)
        self._db.put("copies", [copy for _, copies in messages for copy in copies])

    def update(self, records: Iterable[Record]) -> None:
        """Stores records, and leaves their copies as they are."""
        rows = [(r.identity, msgspec.json.encode(r.envelope).decode(), *r[2:]) for r in records]
        self._db.put("messages", rows)

    def forget_copies(self, copies: Iterable[Copy]) -> None:
        for copy in copies:
            self._db.rows("DELETE FROM copies WHERE folder = ? AND uid = ?", copy.folder, copy.uid)

    def cursors(self) -> dict[str, Cursor]:
        return {row[0]: Cursor(*row) for row in self._db.rows("SELECT * FROM folders")}

    def save_cursors(self, cursors: Mapping[str, Cursor]) -> None:
        """Stores the cursor of every folder, and forgets the folders that have none."""
        stored = self.cursors()
        self._db.put("folders", list(set(cursors.values()) - set(stored.values())))
        for name in stored.keys() - cursors.keys():
            self._db.rows("DELETE FROM folders WHERE name = ?", name)
            self._db.rows("DELETE FROM copies WHERE folder = ?", name)

    def rewind(self, now: float) -> None:
        """Moves times that a fast clock wrote into the past, so that later events sort later."""
        for column in ("seen_at", "changed_at", "moved_at", "missed_at", "returned_at"):
            self._db.rows(f"UPDATE messages SET {column} = ?1 - 1 WHERE {column} > ?1", now)

    def distrust_uids(self) -> None:
        """Makes every folder look rebuilt, so that its messages are matched by identity."""
        self._db.rows("UPDATE folders SET validity = -1")

    def unreadable_count(self) -> int:
        return int(self._db.column("SELECT count(*) FROM unreadable")[0])

    def add_contacts(self, contacts: Collection[tuple[Contact, str]]) -> None:
        self._db.put("contacts", list(contacts))

    def known_contacts(self, kind: Contact, values: Iterable[str]) -> set[str]:
        query = f"SELECT value FROM contacts WHERE kind = '{kind}' AND value IN"
        return {row[0] for row in self._db.among(query, values)}

    def tally(self, since: float) -> dict[str, int]:
        counts = self._db.rows(
            "SELECT total(moved_at >= ?1 AND state != ?3 AND mover != 'unsure'),"
            " total(missed_at >= ?1), total(state = ?2 AND changed_at >= ?1) FROM messages",
            since,
            State.RESCUED,
            State.UNDONE,
        )[0]
        return dict(zip(("caught", "missed", "rescued"), map(int, counts), strict=True))

    def brought_back(self, since: float) -> int:
        return int(
            self._db.column("SELECT count(*) FROM messages WHERE returned_at >= ?", since)[0]
        )

    def prune(self, before: float) -> None:
        """Forgets finished business, but no lesson's record, no rescue and nothing in Junk."""
        old = self._db.column(
            "SELECT identity FROM messages WHERE changed_at < ? AND protection != ?"
            " AND NOT presumed AND identity NOT IN (SELECT identity FROM lessons)"
            " AND (state = ? OR state = ?"
            " AND NOT EXISTS (SELECT 1 FROM copies WHERE identity = messages.identity))",
            before,
            Protection.FROM_ALL,
            State.KEPT,
            State.JUNK,
        )
        self._db.among("DELETE FROM messages WHERE identity IN", old)
        self._db.among("DELETE FROM copies WHERE identity IN", old)
        self._db.rows(
            "DELETE FROM documents WHERE identity IN (SELECT identity FROM documents"
            " EXCEPT SELECT identity FROM lessons EXCEPT SELECT identity FROM messages"
            " WHERE state IN (?, ?, ?) OR task IS NOT NULL OR presumed"
            " OR state = ? AND identity IN (SELECT identity FROM copies))",
            State.WAITING,
            State.MOVING,
            State.JUNKED,
            State.JUNK,
        )

    def _where(self, condition: str, *parameters: object) -> list[Record]:
        return _records(self._db.rows(f"{_RECORDS} WHERE {condition}", *parameters))


def _records(rows: list[Any]) -> list[Record]:
    decoded = [(row[0], _decode_envelope(row[1]), *row[2:]) for row in rows]
    return msgspec.convert(decoded, list[Record], strict=False)
