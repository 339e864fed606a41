"""`allow` and `block`: editing and printing those lists in the config."""

import re
import tomllib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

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
    """Never junk these addresses or domains. With none, list them.

    The list is shared by all accounts. After --account NAME, it is that account's own.
    """
    _manage(selection, "allow", [*entries, *map(_mailing_list, list_ids)], remove)


@click.command()
@_entries_argument
@_list_option
@click.option(
    "--to", "aliases", metavar="ADDRESS", multiple=True, help="All mail to this alias of yours."
)
@_remove_option
@click.pass_obj
def block(
    selection: Selection,
    entries: Sequence[str],
    list_ids: Sequence[str],
    aliases: Sequence[str],
    remove: bool,
) -> None:
    """Always junk these addresses or domains. With none, list them.

    The list is shared by all accounts. After --account NAME, it is that account's own.
    """
    entries = [*entries, *map(_mailing_list, list_ids), *map(_alias, aliases)]
    _manage(selection, "block", entries, remove)


def _alias(address: str) -> str:
    if entry := config.list_entry(f"to:{address}"):
        return entry
    raise UsageError(
        Phrase(
            '"{entry}" is no address, so nothing was changed; give --to one like shop@example.org',
            entry=address,
        )
    )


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


class _List(NamedTuple):
    """One of the lists in the config: an account's own, or else the shared one."""

    name: ListName
    account_name: str | None

    @property
    def opposite(self) -> "_List":
        return _List("block" if self.name == "allow" else "allow", self.account_name)

    @property
    def title(self) -> Phrase:
        title = Phrase("the allow list") if self.name == "allow" else Phrase("the block list")
        if self.account_name is None:
            return title
        return Phrase("{title} of {account}", title=title, account=self.account_name)


def _manage(selection: Selection, name: ListName, entries: Sequence[str], remove: bool) -> None:
    chosen = _List(name, selection.account_name)
    if not entries:
        if remove:
            raise UsageError(Phrase("name the addresses or domains to remove"))
        table = selection.config.filter if chosen.account_name is None else selection.account()
        say(*getattr(table, name))
        return
    from imapspam.config.editing import editing

    entries = [config.list_entry(entry) or entry.strip() for entry in entries]
    # Removing needs no valid config, as the entry to remove may be what is wrong with it.
    accounts = [] if remove else config.load(selection.path).accounts
    if name == "block":
        _refuse_own_addresses(entries, accounts, chosen.account_name)
    with editing(selection.path) as file:
        if chosen.account_name is not None and not file.has_account(chosen.account_name):
            selection.account()  # fails, and names the accounts that there are
        change = _remove if remove else _add
        outcomes = [change(file, chosen, entry) for entry in entries]
        if not remove:
            config.from_settings(tomllib.loads(file.text), selection.path)  # checks the new entries
    say(*outcomes)


def _refuse_own_addresses(
    entries: Sequence[str], accounts: Sequence[config.Account], account_name: str | None
) -> None:
    """Whoever blocks their own address, or name+tag@ of it, means the mail that is sent to it."""
    if account_name is not None:
        accounts = [account for account in accounts if account.name.lower() == account_name.lower()]
    for entry in entries:
        untagged = re.sub(r"\+[^@]*@", "@", entry)
        if any(account.has_address(untagged) for account in accounts):
            raise UsageError(
                Phrase(
                    "{entry} is your own address, and this would block only mail from it; to end "
                    "the mail that is sent to an alias, run `imapspam block --to ALIAS`",
                    entry=entry,
                )
            )


def _add(file: "ConfigFile", chosen: _List, entry: str) -> Phrase:
    # A bare word would be taken for a top-level domain, and is more likely a slip.
    if not config.list_entry(entry) or not ("." in entry or ":" in entry or "@" in entry[1:]):
        raise UsageError(
            Phrase(
                '"{entry}" is no address or domain, so nothing was changed; write them like '
                "a@example.com or example.org, with spaces between them",
                entry=entry,
            )
        )
    was_on_opposite = _take_off(file.entries(*chosen.opposite), entry)
    if not any(_is_same(listed, entry) for listed in file.entries(*chosen)):
        file.add_entry(*chosen, entry)
    elif not was_on_opposite:
        return Phrase("{entry} is already on {title}", entry=entry, title=chosen.title)
    if was_on_opposite:
        return Phrase(
            "moved {entry} from {other} to {title}",
            entry=entry,
            other=chosen.opposite.title,
            title=chosen.title,
        )
    return Phrase("added {entry} to {title}", entry=entry, title=chosen.title)


def _remove(file: "ConfigFile", chosen: _List, entry: str) -> Phrase:
    if not _take_off(file.entries(*chosen), entry):
        raise UsageError(
            Phrase(
                "{entry} is not on {title}, so nothing was changed; `imapspam {name}` prints the "
                "shared list, and `imapspam --account NAME {name}` an account's own",
                entry=entry,
                title=chosen.title,
                name=chosen.name,
            )
        )
    return Phrase("removed {entry} from {title}", entry=entry, title=chosen.title)


def _take_off(entries: list[str], entry: str) -> bool:
    """Returns whether the entry was there."""
    positions = [position for position, listed in enumerate(entries) if _is_same(listed, entry)]
    for position in reversed(positions):
        del entries[position]
    return bool(positions)


def _is_same(listed: object, entry: str) -> bool:
    kept = config.list_entry(str(listed)) or str(listed).strip()
    return config.bare_entry(kept) == config.bare_entry(entry)
