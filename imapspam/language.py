"""Words for the user, which stay English until the moment that they are shown."""

import gettext
import os
import sys
from functools import cache
from pathlib import Path
from typing import Self

CATALOGUES = Path(__file__).with_name("locale")
_WINDOWS_LANGUAGE_BITS, _WINDOWS_CHINESE = 0x3FF, 0x04  # the other bits give the region


class Phrase(str):
    """An English text that remembers how it was put together, so that it can be translated.

    JSON and the database get the English, since a phrase is a string. Joining a phrase to other
    text gives a plain string, so pass it as a value of another phrase instead. A value named
    `cause` may be the system's own words, of which the catalogue has the commonest.
    """

    template: str
    values: dict[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        phrase = super().__new__(cls, template.format(**values))
        phrase.template, phrase.values = template, values
        return phrase

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, object]]:
        return (self.template,), self.values  # worker processes send errors back pickled


def translated(text: str) -> str:
    """Returns a phrase in the user's language, and any other text as it is."""
    if not isinstance(text, Phrase):
        return text
    values = dict(text.values)
    for name, value in text.values.items():
        if isinstance(value, Phrase):
            values[name] = translated(value)
        elif name == "cause" and isinstance(value, str):
            values[name] = look_up(value)
    return look_up(text.template).format(**values)


def look_up(english: str) -> str:
    """Returns the catalogue's entry in the user's language, or the English if there is none."""
    # gettext keeps the catalogue's header under the empty text.
    return _chinese().gettext(english) if english and wants_chinese() else english


def wants_chinese() -> bool:
    """Goes by the locale's name, so the locale need not be installed. Any region counts."""
    if os.environ.get("LC_ALL") in ("C", "POSIX"):  # how a script asks any program for English
        return False
    for variable in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        if preferences := os.environ.get(variable):
            languages = (name[:2].lower() for name in preferences.split(":"))
            return next((code for code in languages if code in ("en", "zh")), "en") == "zh"
    if sys.platform == "win32":
        from ctypes import windll

        language: int = windll.kernel32.GetUserDefaultUILanguage()
        return language & _WINDOWS_LANGUAGE_BITS == _WINDOWS_CHINESE
    return False


@cache
def _chinese() -> gettext.NullTranslations:
    return gettext.translation("imapspam", CATALOGUES, ["zh"], fallback=True)
