"""Turns TOML tables into settings, and names what does not fit."""

from typing import Any, TypeVar, get_args

import msgspec
from msgspec import Struct

from imapspam.config.settings import Account, Config, Filter, OAuth, SettingError
from imapspam.errors import UsageError
from imapspam.language import Phrase

_CASELESS_KEYS = ("method", "security", "provider")
_TABLES: dict[str, type[Struct]] = {"filter": Filter, "oauth": OAuth}
_WHERE_TABLES_ARE: dict[type[Struct], str] = {
    Config: Phrase("at the top of the file, above the first heading in brackets"),
    Filter: Phrase("under the heading [filter]"),
    Account: Phrase("under the heading [[accounts]]"),
    OAuth: Phrase("under the heading [accounts.oauth]"),
}
_Table = TypeVar("_Table", bound=Struct)


def convert(table: Any, kind: type[_Table], prefix: str) -> _Table:
    if not isinstance(table, dict):
        raise UsageError(Phrase("{name} must be a table of settings", name=prefix.rstrip(".")))
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower()
        if key not in fields:
            raise _unknown(written, kind, prefix)
        if key in values:
            raise UsageError(Phrase("{name} is set twice; keep one", name=prefix + key))
        if key == "accounts" and isinstance(value, list):
            values[key] = [
                convert(item, Account, f"{key}[{number}].") for number, item in enumerate(value, 1)
            ]
        elif key in _TABLES:
            values[key] = convert(value, _TABLES[key], f"{prefix}{key}.")
        else:
            values[key] = _convert_value(value, fields[key].type, prefix, key)
    for key, field in fields.items():
        if field.required and not values.get(key):
            raise SettingError(Phrase("{name} is missing; add it", name=prefix + key), key)
    return kind(**values)


def _convert_value(value: object, kind: Any, prefix: str, key: str) -> Any:
    if isinstance(value, str):
        value = value.strip().lower() if key in _CASELESS_KEYS else value.strip()
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        message = Phrase("{name} must be {allowed}", name=prefix + key, allowed=get_args(kind)[-1])
        raise SettingError(message, key) from None


def _unknown(written: str, kind: type[Struct], prefix: str) -> UsageError:
    name, key = prefix + written, written.lower()
    if key in _TABLES:
        heading = "[filter]" if key == "filter" else "[accounts.oauth]"
        return UsageError(
            Phrase("{name} is in the wrong place; head it {heading}", name=name, heading=heading)
        )
    for table, where in _WHERE_TABLES_ARE.items():
        if key in table.__struct_fields__:
            return UsageError(
                Phrase("{name} is in the wrong table; it belongs {where}", name=name, where=where)
            )
    allowed = ", ".join(kind.__struct_fields__)
    return UsageError(Phrase("unknown setting {name}; allowed: {keys}", name=name, keys=allowed))
