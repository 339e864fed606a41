"""The one place where bytes become text."""

import logging
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

# These charsets spell other scripts with ASCII bytes.
_SHIFTING_LABEL = re.compile(r"(?i)utf-?(?:7|16|32)|2022|^hz")


def to_text(data: bytes, label: str = "") -> str:
    """Decodes `data` by its charset label, or by a guess where the label is missing or wrong."""
    if data.isascii() and b"\x1b" not in data and not _SHIFTING_LABEL.search(label):
        return data.decode("ascii")
    labels = [label] if data.isascii() else [label, "utf-8"]
    text = _decoder()(data, user_encodings=list(filter(None, labels))).unicode_markup or ""
    return text.encode("utf-8", "replace").decode()  # UTF-7 can spell half a character


@cache
def _decoder() -> type["UnicodeDammit"]:
    """Loads the library on first use, as that is slow and ASCII needs none of it."""
    from bs4.dammit import UnicodeDammit

    class Decoder(UnicodeDammit):
        # Mail clients take Latin-1 to mean its Windows form, which has curly quotes and the euro.
        CHARSET_ALIASES = UnicodeDammit.CHARSET_ALIASES | {"iso-8859-1": "windows-1252"}

        def find_codec(self, charset: str) -> str | None:
            # Python knows Punycode by this name, but it is no charset and takes quadratic time.
            codec = super().find_codec(charset)
            return None if codec and "punycode" in codec else codec

    logging.getLogger("bs4.dammit").disabled = True  # it warns of every damaged message
    return Decoder
