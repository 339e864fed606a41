"""Stores a phrase in pieces, so that whoever reads it later gets it in their own language."""

from msgspec import Struct

from imapspam.language import Phrase


class StoredPhrase(Struct, frozen=True):
    template: str
    values: "dict[str, StoredPhrase | str | int | float]"


StoredText = StoredPhrase | str


def pack(text: str) -> StoredText:
    if not isinstance(text, Phrase):
        return text.encode(errors="backslashreplace").decode()  # JSON holds no half characters
    return StoredPhrase(text.template, {name: _pack_value(v) for name, v in text.values.items()})


def unpack(stored: StoredText) -> str:
    if isinstance(stored, str):
        return stored
    values = {
        name: unpack(value) if isinstance(value, StoredPhrase) else value
        for name, value in stored.values.items()
    }
    return Phrase(stored.template, **values)


def _pack_value(value: object) -> StoredText | int | float:
    if isinstance(value, int | float):
        return value
    return pack(value if isinstance(value, Phrase) else str(value))
