"""What a folder's name says of its purpose. The names themselves are in folder_names.toml."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

_LETTER = r"[^\W\d]"


class _KnownNames(NamedTuple):
    purposes: dict[str, str]  # by whole name, in the order of the file
    # Hints of spam or trash, as whole words of a name and anywhere in it.
    unwanted_words: list[str]
    unwanted_fragments: list[str]


def purpose_of(name: str) -> str:
    """Returns junk, trash, sent, drafts, archive, all, outbox or ignored, or else nothing."""
    return _known_names().purposes.get(_comparable(name), "")


def hints_at_unwanted_mail(name: str) -> bool:
    """One pattern for all the hints would take longer to compile than a pass should wait."""
    known, name = _known_names(), _comparable(name)
    return any(fragment in name for fragment in known.unwanted_fragments) or any(
        re.search(f"(?<!{_LETTER}){re.escape(word)}(?!{_LETTER})", name)
        for word in known.unwanted_words
        if word in name
    )


def rank_of(name: str) -> int:
    """Returns a lower number for a name that is more commonly the special folder's."""
    names = [*_known_names().purposes, _comparable(name)]
    return names.index(names[-1])


def _comparable(name: str) -> str:
    """Removes differences of case, accents, character width, and spacing or hyphens."""
    letters = name.lower()
    if not letters.isascii():
        letters = unicodedata.normalize("NFKD", name).casefold().replace("ı", "i")
        letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"[\s_\u200c\u2010-\u2015-]+", " ", letters).strip()


@cache
def _known_names() -> _KnownNames:
    data = tomllib.loads(Path(__file__).with_name("folder_names.toml").read_text("utf-8"))
    purposes: dict[str, str] = {}
    words: list[str] = []
    fragments: list[str] = []
    for language in data.values():
        words += map(_comparable, language.pop("unwanted_words", ()))
        fragments += map(_comparable, language.pop("unwanted_fragments", ()))
        for purpose, names in language.items():
            for name in names:
                purposes.setdefault(_comparable(name), purpose)
    words += (name for name, purpose in purposes.items() if purpose in ("junk", "trash"))
    return _KnownNames(purposes, words, fragments)
