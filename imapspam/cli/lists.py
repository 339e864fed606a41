"""`allow` and `block`: editing and printing those lists in the config."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import click

from imapspam import config
from imapspam.cli.output import say
from imapspam.cli.selection import Selection
from imapspam.errors import UsageError
from imapspam.language import Phrase

if TYPE_CHECKING:
    from imapspam.config.editing import ConfigFile

ListName = Literal["allow", "block"]

_entries_argument = click.argument("entries", metavar="[ENTRY]...", nargs=-1)
_list_option = click.option(
    "--list", "list_ids", metavar="LIST-ID", multiple=True, help="A mailing list, by its List-Id."
)
_remove_option = click.option("--remove", is_flag=True, help="Take the entries off the list.")


@click.command()
@_entries_argument
@_list_option
@_remove_option
@click.pass_obj
def allow(
    selection: Selection, entries: Sequence[str], list_ids: Sequence[str], remove: bool
) -> None:
    """Never junk these addresses or domains. With none, list them."""
    _manage(selection, "allow", [*entries, *map(_mailing_list, list_ids)], remove)


@click.command()
@_entries_argument
@_list_option
@_remove_option
@click.pass_obj
def block(
    selection: Selection, entries: Sequence[str], list_ids: Sequence[str], remove: bool
) -> None:
    """Always junk these addresses or domains. With none, list them."""
    _manage(selection, "block", [*entries, *map(_mailing_list, list_ids)], remove)


def _mailing_list(list_id: str) -> str:
    entry = config.list_entry(f"list:{list_id}")
    # A list's name or its posting address would be accepted as an id, and then never match.
    if not entry or ("<" not in list_id and ("@" in entry or "." not in entry)):
        raise UsageError(
            Phrase(
                '"{entry}" is no list id, so nothing was changed; copy the List-Id line from the '
                "source of one of its messages, such as <news.example.org>, and put it in quotes",
                entry=list_id,
            )
        )
    return entry


def _manage(selection: Selection, name: ListName, entries: Sequence[str], remove: bool) -> None:
    if not entries:
        if remove:
            raise UsageError(Phrase("name the addresses or domains to remove"))
        say(*getattr(selection.config.filter, name))
        return
    from imapspam.config.editing import editing

    if not remove:
        # Removing needs no valid config, as the entry to remove may be what is wrong with it.
        config.load(selection.path)
    with editing(selection.path) as file:
        change = _remove if remove else _add
        outcomes = [
            change(file, name, config.list_entry(entry) or entry.strip()) for entry in entries
        ]
    say(*outcomes)


def _add(file: "ConfigFile", name: ListName, entry: str) -> Phrase:
    # A bare word would be taken for a top-level domain, and is more likely a slip.
    if not config.list_entry(entry) or not ("." in entry or ":" in entry or "@" in entry[1:]):
        raise UsageError(
            Phrase(
                '"{entry}" is no address or domain, so nothing was changed; write them like '
                "a@example.com or example.org, with spaces between them",
                entry=entry,
            )
        )
    other = "block" if name == "allow" else "allow"
    was_on_other = _take_off(file.senders(other), entry)
    if not any(_is_same(listed, entry) for listed in file.senders(name)):
        file.add_sender(name, entry)
    elif not was_on_other:
        return Phrase("{entry} is already on the {name} list", entry=entry, name=name)
    if was_on_other:
        return Phrase(
            "moved {entry} from the {other} list to the {name} list",
            entry=entry,
            other=other,
            name=name,
        )
    return Phrase("added {entry} to the {name} list", entry=entry, name=name)


def _remove(file: "ConfigFile", name: ListName, entry: str) -> Phrase:
    if not _take_off(file.senders(name), entry):
        raise UsageError(
            Phrase(
                "{entry} is not on the {name} list, so nothing was changed; see `imapspam {name}`",
                entry=entry,
                name=name,
            )
        )
    return Phrase("removed {entry} from the {name} list", entry=entry, name=name)


def _take_off(entries: list[str], entry: str) -> bool:
    """Returns whether the entry was there."""
    positions = [position for position, listed in enumerate(entries) if _is_same(listed, entry)]
    for position in reversed(positions):
        del entries[position]
    return bool(positions)


def _is_same(listed: object, entry: str) -> bool:
    kept = config.list_entry(str(listed)) or str(listed).strip()
    return kept.lstrip("*@.") == entry.lstrip("*@.")
