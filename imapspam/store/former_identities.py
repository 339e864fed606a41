"""Recognises a message by the identity that it has in a database that began as format 1.

That format took the sender and date from Python's parsers, and the subject from a guess at its
charset. The guess cannot be repeated, so every answer that it could have given is tried.
"""

from collections.abc import Collection
from contextlib import suppress
from email import utils
from itertools import product

from imapspam.store.database import Database, Note
from imapspam.text.addresses import sender_of
from imapspam.text.headers import Headers
from imapspam.text.identity import decoded, digest, pieces_of, was_mailed

BEGAN_AS_FORMAT_1 = Note("began_as_format_1", bool, False)

_TABLES = ("messages", "copies", "lessons", "documents")
_GUESSED_CHARSETS = (
    *("utf-8", "gb18030", "big5hkscs", "hz", "cp1252", "cp1250", "cp1251", "koi8-r"),
    *("cp932", "euc_jis_2004", "iso2022_jp_2", "cp949", "utf-16-le"),
)


def adopt(database: Database, identity: str, former: Collection[str]) -> None:
    """Renames the message that has one of the `former` identities, unless `identity` is known."""
    if not set(former) - {identity}:
        return
    stored = {
        row[0]
        for table in _TABLES
        for row in database.among(
            f"SELECT identity FROM {table} WHERE identity IN", (identity, *former)
        )
    }
    if stored and identity not in stored:
        with database.transaction():
            for table in _TABLES:
                query = f"UPDATE {table} SET identity = ? WHERE identity = ?"
                database.rows(query, identity, min(stored))


def former_identities(headers: Headers, body: bytes) -> set[str]:
    parsed = utils.parsedate_tz(headers.raw("date"))
    date = repr((*parsed[:6], parsed[9] or 0)) if parsed else headers.raw("date")
    contents = {""} if was_mailed(headers) else _guesses([body])
    return {
        digest(headers, date, *parts)
        for parts in product(_senders(headers), _readings(headers, "subject"), contents)
    }


def _senders(headers: Headers) -> set[str]:
    value = headers.raw("from")
    # A strict parser finds no address in a sloppy value, and the whole value was used instead.
    senders = {sender_of(value)[1], *_readings(headers, "from")}
    lenient = {"strict": False} if getattr(utils, "supports_strict_parsing", False) else {}
    with suppress(RecursionError):  # comments nest without limit
        for _, address in utils.getaddresses([value], **lenient):
            senders.add(address.strip('"<>').lower())
    return senders - {""} if value else senders


def _readings(headers: Headers, name: str) -> set[str]:
    value = headers.raw(name)
    return {decoded(value), headers.text(name), *_guesses([data for _, data in pieces_of(value)])}


def _guesses(pieces: list[bytes]) -> set[str]:
    def guess(data: bytes, charset: str) -> str:
        is_plain = data.isascii() and b"\x1b" not in data and b"~{" not in data
        return data.decode("ascii" if is_plain else charset, "replace").removeprefix("\ufeff")

    return {"".join(guess(data, charset) for data in pieces) for charset in _GUESSED_CHARSETS}
