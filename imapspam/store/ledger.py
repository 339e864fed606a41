"""What we saw in the mailbox and what we did about it."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

from imapspam.store.database import Database
from imapspam.store.records import Copy, Cursor, Reason, Record, State, Task

Contact = Literal["own", "recipient", "message-id"]


class Ledger:
    def __init__(self, database: Database) -> None:
        self._db = database

    def cursors(self) -> dict[str, Cursor]:
        return {row[0]: Cursor(*row) for row in self._db.rows("SELECT * FROM folders")}

    def records(self, identities: Iterable[str]) -> dict[str, Record]:
        rows = self._db.among("SELECT * FROM messages WHERE identity IN", identities)
        return {row[0]: _record(row) for row in rows}

    def starting_with(self, prefix: str) -> list[Record]:
        return self._where("identity BETWEEN ? AND ?", prefix, prefix + "~")

    def changed_since(self, time: float) -> list[Record]:
        return self._where("changed_at >= ? ORDER BY changed_at DESC, received_at DESC", time)

    def last_moved(self) -> list[Record]:
        return self._where("moved_at = (SELECT max(moved_at) FROM messages)")

    def latest_subjects(self) -> list[str]:
        return self._db.column("SELECT subject FROM messages ORDER BY received_at DESC LIMIT 200")

    def in_state(self, state: State, seen_after: float = 0) -> list[str]:
        query = "SELECT identity FROM messages WHERE state = ? AND seen_at > ?"
        return self._db.column(query, state, seen_after)

    def unfinished(self) -> set[str]:
        """Messages with a move or a task that an earlier round left open."""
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
        """Unsettled messages that have lain where they are since before this time."""
        query = "SELECT identity FROM messages WHERE state IN (?, ?) AND changed_at < ?"
        return set(self._db.column(query, State.WAITING, State.JUNKED, before))

    def half_dragged(self, inbox: str) -> set[str]:
        """Junk that has a copy in the inbox too, or a fresh one elsewhere."""
        return set(
            self._db.column(
                "SELECT identity FROM messages CROSS JOIN copies USING (identity)"
                " WHERE state IN (?, ?) AND (fresh OR folder = ?)",
                State.JUNKED,
                State.JUNK,
                inbox,
            )
        )

    def copies(self, identities: Iterable[str]) -> list[Copy]:
        rows = self._db.among("SELECT * FROM copies WHERE identity IN", identities)
        return [Copy(*row) for row in rows]

    def places(self, identities: Iterable[str]) -> set[tuple[str, str]]:
        """Each message's identity with the role of each folder where it was last seen."""
        query = "SELECT identity, role FROM copies JOIN folders ON name = folder WHERE identity IN"
        return set(self._db.among(query, identities))

    def copies_in(self, folder: str) -> list[Copy]:
        return [
            Copy(*row) for row in self._db.rows("SELECT * FROM copies WHERE folder = ?", folder)
        ]

    def save(self, records: Sequence[Record], copies: Sequence[Copy]) -> None:
        """`copies` replaces all that were known of these messages."""
        self._db.among("DELETE FROM copies WHERE identity IN", (r.identity for r in records))
        self._db.put("messages", records)
        self._db.put("copies", copies)

    def save_cursors(self, cursors: Collection[Cursor], existing: Collection[str]) -> None:
        self._db.put("folders", list(cursors))
        for name in self._db.column("SELECT name FROM folders"):
            if name not in existing:
                self._db.rows("DELETE FROM folders WHERE name = ?", name)
                self._db.rows("DELETE FROM copies WHERE folder = ?", name)

    def forget_copies(self, copies: Iterable[Copy]) -> None:
        for copy in copies:
            self._db.rows("DELETE FROM copies WHERE folder = ? AND uid = ?", copy.folder, copy.uid)

    def distrust_uids(self) -> None:
        """Makes every folder look rebuilt, so that its messages are matched by identity."""
        self._db.rows("UPDATE folders SET validity = -1")

    def strikes(self) -> dict[tuple[str, int], int]:
        return {(row[0], row[1]): row[2] for row in self._db.rows("SELECT * FROM unreadable")}

    def set_strikes(self, folder: str, uid: int, strikes: int) -> None:
        if strikes:
            self._db.put("unreadable", [(folder, uid, strikes)])
        else:
            self._db.rows("DELETE FROM unreadable WHERE folder = ? AND uid = ?", folder, uid)

    def add_contacts(self, contacts: Iterable[tuple[Contact, str]]) -> None:
        self._db.put("contacts", list(contacts))

    def known_contacts(self, kind: Contact, values: Iterable[str]) -> set[str]:
        query = f"SELECT value FROM contacts WHERE kind = '{kind}' AND value IN"
        return {row[0] for row in self._db.among(query, values)}

    def rescued_senders(self) -> set[str]:
        query = "SELECT sender FROM messages WHERE state = ? AND sender != ''"
        return set(self._db.column(query, State.RESCUED))

    def tally(self, since: float) -> dict[str, int]:
        counts = self._db.rows(
            "SELECT total(moved_at >= ?1), total(missed_at >= ?1),"
            " total(state = ?2 AND changed_at >= ?1) FROM messages",
            since,
            State.RESCUED,
        )[0]
        return dict(zip(("caught", "missed", "rescued"), map(int, counts), strict=True))

    def prune(self, before: float) -> None:
        """Forget finished business. Rescues and whatever is still in Junk are never forgotten."""
        old = self._db.column(
            "SELECT identity FROM messages WHERE changed_at < ? AND (state = ? OR state = ?"
            " AND NOT EXISTS (SELECT 1 FROM copies WHERE identity = messages.identity))",
            before,
            State.KEPT,
            State.JUNK,
        )
        self._db.among("DELETE FROM messages WHERE identity IN", old)
        self._db.among("DELETE FROM copies WHERE identity IN", old)
        self._db.rows(
            "DELETE FROM documents WHERE identity IN (SELECT identity FROM documents"
            " EXCEPT SELECT identity FROM lessons"
            " EXCEPT SELECT identity FROM messages WHERE state IN (?, ?, ?) OR task IS NOT NULL)",
            State.WAITING,
            State.MOVING,
            State.JUNKED,
        )

    def _where(self, condition: str, *parameters: object) -> list[Record]:
        rows = self._db.rows(f"SELECT * FROM messages WHERE {condition}", *parameters)
        return [_record(row) for row in rows]


def _record(row: Any) -> Record:
    return Record(
        row[0],
        State(row[1]),
        Reason(row[2]),
        *row[3:10],
        *(row[10] and Task(row[10]), *row[11:]),
    )
