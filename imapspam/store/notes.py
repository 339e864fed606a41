"""Single values that the database keeps by name."""

from typing import Generic, TypeVar

import msgspec

from imapspam.store.database import Database

_Value = TypeVar("_Value")


class Note(msgspec.Struct, Generic[_Value], frozen=True):
    """One stored value and its type. Each note is declared by the module that owns it."""

    key: str
    kind: object  # the type that the stored JSON is decoded to
    default: _Value

    def read(self, database: Database) -> _Value:
        for stored in database.column("SELECT value FROM notes WHERE key = ?", self.key):
            try:
                value: _Value = msgspec.json.decode(stored, type=self.kind)
            except msgspec.DecodeError:
                raise database.damaged() from None
            return value
        return self.default

    def write(self, database: Database, value: _Value) -> None:
        database.put("notes", [(self.key, msgspec.json.encode(value, enc_hook=str).decode())])
