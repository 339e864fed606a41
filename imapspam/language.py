"""Words for the user, which stay English until the moment that they are shown."""

import gettext
from functools import cache
from pathlib import Path
from typing import Self

CATALOGUES = Path(__file__).with_name("locale")


class Phrase(str):
    """An English text that remembers how it was put together, so that it can be translated.

    JSON and the database get the English, since a phrase is a string. Joining a phrase to other
    text gives a plain string, so pass it as a value of another phrase instead.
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
    values = {
        name: translated(value) if isinstance(value, Phrase) else value
        for name, value in text.values.items()
    }
    return _catalogue().gettext(text.template).format(**values)


@cache
def _catalogue() -> gettext.NullTranslations:
    return gettext.translation("imapspam", CATALOGUES, fallback=True)
