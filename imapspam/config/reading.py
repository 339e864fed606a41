"""Finds the config and reads it as TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any

from imapspam.errors import UsageError
from imapspam.language import Phrase

MAX_CONFIG_BYTES = 1 << 20


def default_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("imapspam", appauthor=False) / "config.toml"


def missing(path: Path) -> UsageError:
    return UsageError(
        Phrase("there is no config at {path}; run `imapspam init` to make one", path=path)
    )


def read_settings(path: Path) -> dict[str, Any]:
    """Returns the settings as they are written, unchecked."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            Phrase(
                "{path} is not valid TOML: {cause}; use plain spaces and commas, put text in "
                "straight quotes, and Windows paths in single ones",
                path=path,
                cause=str(error),
            )
        ) from None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except FileNotFoundError:
        raise missing(path) from None
    except OSError as error:
        raise UsageError(
            Phrase("cannot read {path}: {cause}; check --config", path=path, cause=error.strerror)
        ) from None
    if len(data) > MAX_CONFIG_BYTES:
        raise UsageError(
            Phrase("{path} is over 1 MB, so it is no config; check --config", path=path)
        )
    return re.sub(r"\r+\n?", "\n", _decoded(data))


def _decoded(data: bytes) -> str:
    if data.isascii():  # taken as it is: mail's 7-bit encodings would garble a command or secret
        return data.decode()
    from imapspam.text.charsets import to_text

    return to_text(data, "utf-8")
