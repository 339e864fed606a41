"""The one place where bytes become text."""

import logging
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

# These charsets spell other scripts with ASCII bytes.
_SHIFTING_LABEL = re.compile(r"(?i)utf-?(?:7|16|32)|2022|^hz")
_MULTIBYTE = re.compile(r"(?i)utf|gb|big5|jis|euc|2022|^hz|93[26]|949|950|^ks")


def to_text(data: bytes, label: str = "") -> str:
    """Decodes `data` by its charset label, or by a guess where the label is missing or wrong."""
    if data.isascii() and b"\x1b" not in data and not _SHIFTING_LABEL.search(label):
        return data.decode("ascii")
    labels = [label] if data.isascii() else [label, "utf-8"]
    decoder = _decoder(only_multibyte=bool(_MULTIBYTE.search(label)))
    text = decoder(data, user_encodings=list(filter(None, labels))).unicode_markup or ""
    return text.encode("utf-8", "replace").decode()  # UTF-7 can spell half a character


@cache
def _decoder(only_multibyte: bool) -> type["UnicodeDammit"]:
    """Loads the library on first use, as that is slow and ASCII needs none of it.

    A single-byte charset fits any bytes, so it would win over a right label at one damaged byte.
    """
    from bs4.dammit import UnicodeDammit

    class Decoder(UnicodeDammit):
        # Mail clients take Latin-1 to mean its Windows form, which has curly quotes and the euro.
        CHARSET_ALIASES = UnicodeDammit.CHARSET_ALIASES | {"iso-8859-1": "windows-1252"}

        def find_codec(self, charset: str) -> str | None:
            # Python knows Punycode by this name, but it is no charset and takes quadratic time.
            codec = super().find_codec(charset) or ""
            is_unfit = "punycode" in codec or (only_multibyte and not _MULTIBYTE.search(codec))
            return None if is_unfit else codec or None

    logging.getLogger("bs4.dammit").disabled = True  # it warns of every damaged message
    return Decoder
