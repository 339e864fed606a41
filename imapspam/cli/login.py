"""`login`: store or renew a credential."""

import sys
from collections.abc import Callable
from functools import partial

import click

from imapspam import credentials
from imapspam.cli.output import attended, complain, paragraph, plain, say
from imapspam.cli.selection import Selection
from imapspam.config import Account, OAuth
from imapspam.credentials import Credential, read_credential
from imapspam.errors import CredentialError, LoginRefusedError, ServerError, UsageError
from imapspam.imap.connection import Connection
from imapspam.language import Phrase
from imapspam.running.session import forget_refusal
from imapspam.store.database import open_database

TRIES = 3

browser_option = click.option(
    "--browser", is_flag=True, help="Sign in to Microsoft in this machine's browser, not by code."
)


@click.command()
@click.option("--to-file", is_flag=True, help="Keep the secret in a file, which cron can read.")
@browser_option
@click.pass_obj
def login(selection: Selection, to_file: bool, browser: bool) -> None:
    """Store or renew the account's password or sign-in."""
    from imapspam.config.editing import editing

    config, account = selection.config, selection.account()
    old_file, spare_file = account.secret_file, config.default_secret_file(account)
    if to_file and _is_kept_elsewhere(account):
        raise UsageError(
            Phrase("the config takes this secret from a command or variable; remove that first")
        )
    if to_file and not old_file:
        account.keep_secret_in(spare_file)
    if connection := obtain_credential(account, spare_file, browser, must_reach_server=False):
        connection.close()
    if account.secret_file != old_file:
        with editing(selection.path) as file:
            file.set_secret_file(config.accounts.index(account), account.secret_file)
        paragraph(Phrase("Wrote {path}", path=selection.path))
    if config.database(account).exists():
        with open_database(config.database(account)) as database:
            forget_refusal(database)


def obtain_credential(
    account: Account, spare_file: str, in_browser: bool, must_reach_server: bool
) -> Connection | None:
    """Asks for the secret, tries it, and stores it unless the server refuses it.

    If the keyring fails, `account` is changed to keep its secret in `spare_file`.
    """
    if _is_kept_elsewhere(account):
        return connect(account, read_credential(account))
    if account.oauth:
        return _obtain_tokens(account, account.oauth, spare_file, in_browser, must_reach_server)
    tries_left = TRIES if attended() else 1
    while True:
        password = _ask_password(account)
        tries_left -= 1
        try:
            connection = _try(account, Credential(password), must_reach_server)
        except LoginRefusedError as error:
            if not tries_left:
                raise
            complain(without_remedy(error.message))
        else:
            _store(account, partial(credentials.write_secret, account, password), spare_file)
            paragraph(
                Phrase("Stored the password in {place}", place=credentials.place_of_secret(account))
            )
            return connection


def connect(account: Account, credential: Credential) -> Connection:
    connection = Connection(account, credential)
    say(Phrase("Signed in to {host}.", host=account.host))
    return connection


def without_remedy(message: str) -> str:
    """Cuts off advice to run a command, for when we are about to ask again."""
    text = plain(message)
    end = max(text.rfind("; "), text.rfind("；"))
    return text[:end] if 0 < end < text.rfind("`imapspam") else text


def _is_kept_elsewhere(account: Account) -> bool:
    return bool(account.password_env or account.password_command or account.token_command)


def _obtain_tokens(
    account: Account, settings: OAuth, spare_file: str, in_browser: bool, must_reach_server: bool
) -> Connection | None:
    from imapspam import oauth  # the HTTP libraries are slow to load

    tokens = credentials.Tokens(*oauth.sign_in(account, settings, paragraph, in_browser))
    connection = _try(account, Credential(tokens.access_token, is_token=True), must_reach_server)
    _store(account, partial(credentials.save_tokens, account, tokens), spare_file)
    paragraph(Phrase("Stored the sign-in in {place}", place=credentials.place_of_secret(account)))
    return connection


def _try(account: Account, credential: Credential, must_reach_server: bool) -> Connection | None:
    try:
        return connect(account, credential)
    except ServerError as error:
        if must_reach_server or isinstance(error, LoginRefusedError):
            raise
        complain(Phrase("the secret is untested: {cause}", cause=error.message))
        return None


def _store(account: Account, write: Callable[[], None], spare_file: str) -> None:
    try:
        write()
    except CredentialError as error:
        if account.secret_file:
            raise
        complain(without_remedy(error.message))
        account.keep_secret_in(spare_file)
        write()


def _ask_password(account: Account) -> str:
    if attended():
        question = Phrase("Password for {user}", user=account.username)
        return str(click.prompt(plain(question), hide_input=True))
    piped = sys.stdin.buffer.read(credentials.MAX_SECRET_BYTES) if sys.stdin else b""
    if password := credentials.secret_in(piped, Phrase("standard input")):
        return password
    raise UsageError(
        Phrase("no password was given; run this in a terminal, or pipe the password in")
    )
