"""Changes the config for the user, and keeps their comments and layout."""

import codecs
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock
from tomlkit.items import Table

from imapspam import private
from imapspam.config.loading import read_settings, read_text
from imapspam.errors import UsageError
from imapspam.language import Phrase

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BEFORE_ACCOUNT = re.compile(r"""(?im)^(?=[ \t]*\[\[[ \t"']*accounts[ \t"']*\]\])""")


class ConfigFile:
    """The text of a config while it is being changed. Its keys may be in any letter case."""

    def __init__(self, text: str) -> None:
        # Given the whole text, tomlkit would pull accounts together across what lies between them.
        self._sections = [tomlkit.parse(section) for section in _BEFORE_ACCOUNT.split(text)]

    @property
    def text(self) -> str:
        return "".join(section.as_string() for section in self._sections)

    def set_state_dir(self, folder: str) -> None:
        _set(self._sections[0], "state_dir", folder)

    def add_account(self, settings: dict[str, Any]) -> None:
        inline_accounts = _get(self._sections[0], "accounts")
        if inline_accounts is None:
            table = tomlkit.dumps({_spelling(self._sections[-1], "accounts"): [settings]})
            self._sections.append(tomlkit.parse(f"\n{table}"))
        else:
            inline = tomlkit.inline_table()
            inline.update(settings)
            inline_accounts.append(inline)

    def set_secret_file(self, account_number: int, file: str) -> None:
        accounts = self._accounts()
        if oauth := _get(accounts[account_number], "oauth"):
            _set(oauth, "token_file", file)
        else:
            _set(accounts[account_number], "password_file", file)

    def has_account(self, name: str) -> bool:
        return self._account(name) is not None

    def entries(self, list_name: str, account_name: str | None) -> list[str]:
        """Returns an account's `allow` or `block`, or else the shared one.

        Changing the returned list changes the config.
        """
        table = self._filter() if account_name is None else self._account(account_name)
        entries = _get(table, list_name) if isinstance(table, dict) else None
        return entries if isinstance(entries, list) else []

    def add_entry(self, list_name: str, account_name: str | None, entry: str) -> None:
        table = self._filter() if account_name is None else self._account(account_name)
        if table is None:
            self._sections[-1]["filter"] = {list_name: [entry]}
        elif _get(table, list_name) is None:
            _set(table, list_name, [entry])
        else:
            _get(table, list_name).append(entry)

    def _accounts(self) -> list[Any]:
        tables = (table for section in self._sections for table in _get(section, "accounts") or [])
        return [table for table in tables if isinstance(table, dict)]

    def _account(self, name: str) -> Any:
        for table in self._accounts():
            if str(_get(table, "name") or _get(table, "username")).strip().lower() == name.lower():
                return table
        return None

    def _filter(self) -> Any:
        tables = (_get(section, "filter") for section in self._sections)
        return next((table for table in tables if table is not None), None)


@contextmanager
def editing(path: Path, create: bool = False) -> Iterator[ConfigFile]:
    """Saves the changes in one step, as UTF-8, unless the block raises."""
    if create and not path.exists():
        private.write_bytes(path, b"")
    read_settings(path)  # reports a file that is missing or is not TOML
    real = path.resolve()
    if not os.access(real, os.W_OK) or not os.access(real.parent, os.W_OK):
        raise UsageError(Phrase("cannot change {path}; make it and its folder writable", path=real))
    with FileLock(real.with_name(f".{real.name}.lock"), mode=0o600):
        old_bytes, old_text = path.read_bytes(), read_text(path)
        file = ConfigFile(old_text)
        yield file
        if file.text != old_text:
            tomllib.loads(file.text)  # whatever the layout, never save what cannot be read
            text = file.text.replace("\n", "\r\n") if b"\r" in old_bytes else file.text
            encoding = "utf-8-sig" if old_bytes.startswith(_BYTE_ORDER_MARKS) else "utf-8"
            private.rewrite(real, text.encode(encoding))


def _spelling(table: Any, key: str) -> str:
    return next((str(written) for written in table if written.lower() == key), key)


def _get(table: Any, key: str) -> Any:
    return table.get(_spelling(table, key))


def _set(table: Any, key: str, value: object) -> None:
    """A new key goes above a table's closing comments, which are often about the next table."""
    body = table.value.body if isinstance(table, Table) else []
    closing = []
    while body and body[-1][0] is None:  # comments and blank lines have no key
        closing.append(body.pop())
    table[_spelling(table, key)] = value
    body.extend(reversed(closing))
