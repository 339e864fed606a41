"""Where the config, the state and the log are kept when the user does not say."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from imapspam import private

SECRETS = "secrets"  # the folder of password and token files, within the state folder


def default_path() -> Path:
    from platformdirs import user_config_path

    return user_config_path("imapspam", appauthor=False) / "config.toml"


def default_log() -> Path:
    from platformdirs import user_log_path

    return user_log_path("imapspam", appauthor=False) / "imapspam.log"


def find_state(config: Path, databases: Collection[Path], secret_files: Iterable[Path]) -> Path:
    """Returns the state folder of a config that names none.

    The platform's default follows XDG_DATA_HOME, which a shell may set and cron does not. For both
    to agree, the folder in which one of the `databases` was written last is the one that counts.
    """
    from platformdirs import user_data_path

    usual = _remembered_state(config) or user_data_path("imapspam", appauthor=False)
    candidates = [
        usual,
        *(file.parent.parent for file in secret_files if file.parent.name == SECRETS),
        Path.home() / ".local/share/imapspam",
        Path.home() / "Library/Application Support/imapspam",
    ]
    written = {
        os.path.getmtime(folder / database): folder
        for folder in reversed(candidates)
        for database in databases
        if os.path.exists(folder / database)
    }
    return written[max(written)] if written else usual


def remember_state(config: Path, folder: Path) -> None:
    """Leaves a note beside the config, if cron could not find the folder by itself."""
    data_home = os.environ.get("XDG_DATA_HOME")
    if data_home and folder.parent == Path(data_home) and _remembered_state(config) != folder:
        with suppress(OSError):  # `doctor` tells if cron then sees another database
            private.make_folder(folder)
            private.write_bytes(_note_beside(config), os.fsencode(folder))


def _remembered_state(config: Path) -> Path | None:
    """Returns the noted folder, unless the note came along with a config from another machine."""
    try:
        folder = Path(os.fsdecode(_note_beside(config).read_bytes()))
        return folder if folder.is_absolute() and folder.is_dir() else None
    except OSError:
        return None


def _note_beside(config: Path) -> Path:
    return config.with_name(f".{config.name}.state")
