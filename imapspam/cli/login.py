"""`login`: store or renew a credential."""

import sys

import click

from imapspam.cli.output import attended, complain, paragraph, say
from imapspam.cli.selection import Selection
from imapspam.config import Account
from imapspam.credentials import Credential, read_credential, vault
from imapspam.errors import LoginRefusedError, ServerError, UsageError
from imapspam.imap.connection import Connection
from imapspam.running.backoff import forget_refusal
from imapspam.store.database import open_database

TRIES = 3


@click.command()
@click.pass_obj
def login(selection: Selection) -> None:
    """Store or renew the account's password or sign-in."""
    account = selection.account()
    if connection := obtain_credential(account, must_reach_server=False):
        connection.close()
    path = selection.config.database(account)
    if path.exists():
        with open_database(path) as database:
            forget_refusal(database)


def obtain_credential(account: Account, must_reach_server: bool) -> Connection | None:
    """Asks for the secret, tries it, and stores it unless the server refuses it."""
    if account.oauth:
        from imapspam.credentials import flows, oauth

        oauth.save(account, account.oauth, flows.sign_in(account, account.oauth, paragraph))
    if account.oauth or account.password_env or account.password_command or account.token_command:
        signed_in = Connection(account, read_credential(account))
        say(f"Signed in to {account.host}.")
        return signed_in
    connection = None
    for tries_left in reversed(range(TRIES if attended() else 1)):
        password = _ask_password(account)
        try:
            connection = Connection(account, Credential(password))
            say(f"Signed in to {account.host}.")
        except LoginRefusedError as error:
            if not tries_left:
                raise
            complain(str(error).partition("; ")[0])
            continue
        except ServerError as error:
            if must_reach_server:
                raise
            complain(f"the password is untested: {error}")
        break
    vault.write(account, account.password_file, password)
    paragraph(f"Stored the password in {account.password_file or 'the keyring'}")
    return connection


def _ask_password(account: Account) -> str:
    if attended():
        return str(click.prompt(f"Password for {account.username}", hide_input=True))
    if password := vault.secret_in(sys.stdin.buffer.read(vault.MAX_SECRET_BYTES)):
        return password
    raise UsageError("no password was given; run this in a terminal, or pipe the password in")
