"""The one place where bytes become text."""

import codecs

import webencodings


def to_text(data: bytes, label: str = "") -> str:
    """Decodes as a browser does: by a byte order mark, then by the label, then by a guess."""
    text, _ = webencodings.decode(data, webencodings.lookup(label) or _guess(data))
    return text


def _guess(data: bytes) -> webencodings.Encoding:
    # chardet takes a tenth of a second to load, so it is not asked about what is plainly UTF-8.
    # An escape byte may start ISO-2022, which spells Japanese in ASCII.
    if b"\x1b" not in data and data.decode(errors="ignore").encode() == data:
        return webencodings.UTF8
    import chardet

    guess = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        exclude_encodings=["utf-7"],  # which can spell half a character
    )
    name = guess["encoding"] or "utf-8"
    return webencodings.Encoding(name, codecs.lookup(name))
