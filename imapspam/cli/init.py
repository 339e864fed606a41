"""`init`: from an address to a trained filter."""

import os
from pathlib import Path
from typing import Any, get_args

import click

from imapspam import config
from imapspam.cli.backups import adopt_earlier_state
from imapspam.cli.doctor import ROLE_NAMES, missing_folders
from imapspam.cli.interview import Interview, RunsAs
from imapspam.cli.login import browser_option, connect, obtain_credential, without_remedy
from imapspam.cli.output import attended, complain, paragraph, progress_bar, say
from imapspam.cli.run import events
from imapspam.cli.selection import PATH, Selection
from imapspam.config import Account, Config
from imapspam.credentials import read_credential
from imapspam.display import padded
from imapspam.errors import BusyError, ImapspamError, UsageError
from imapspam.imap.connection import Connection
from imapspam.imap.folders import display_name
from imapspam.imap.mailbox import Mailbox
from imapspam.language import Phrase, translated
from imapspam.providers import PROVIDERS, OAuthProvider, Security
from imapspam.running.session import Session, forget_refusal
from imapspam.store.database import open_database
from imapspam.sync.report import Report


@click.command(epilog=Phrase("Providers: {names}.", names=", ".join(PROVIDERS)))
@click.argument("username", metavar="[ADDRESS]", default="")
@click.option("--provider", metavar="NAME", help="The provider, if your domain is your own.")
@click.option("--host", help="The IMAP server, if no provider fits.")
@click.option("--port", type=int, default=0, help="Its port.")
@click.option(
    "--security",
    type=click.Choice(get_args(Security), case_sensitive=False),
    help="Its encryption.",
)
@click.option("--ca-file", type=PATH, help="A private CA's certificate.")
@click.option("--runs-as", type=click.Choice(get_args(RunsAs)), help="How the filter will run.")
@click.option("--password-env", metavar="NAME", help="Read the password from this variable.")
@click.option("--password-command", metavar="COMMAND", help="Run this to get the password.")
@click.option("--password-file", type=PATH, help="Keep the password in this file.")
@click.option("--token-command", metavar="COMMAND", help="Run this to get an OAuth2 token.")
@click.option("--oauth", type=click.Choice(get_args(OAuthProvider)), help="Sign in with OAuth2.")
@click.option("--client-id", metavar="ID", help="Your OAuth2 client id.")
@browser_option
@click.option("--unsure-folder", metavar="NAME", help="Put unsure mail in this folder.")
@click.option("--state-dir", type=PATH, help="Where to keep what is learned.")
@click.pass_obj
def init(selection: Selection, /, state_dir: Path | None, browser: bool, **options: Any) -> None:
    """Set up an account, or add one to the config, and learn from its mail.

    Asks for whatever the options leave open. Off a terminal, it reads the password from
    standard input.
    """
    before = (
        selection.config if selection.path.exists() else config.from_settings({}, selection.path)
    )
    earlier_state = before.database(None)
    if state_dir:
        _use_state_dir(before, os.path.abspath(os.path.expanduser(state_dir)))
    options |= {
        "name": selection.account_name,
        "username": options["username"].strip(),
        "client_secret": os.environ.get("IMAPSPAM_CLIENT_SECRET"),  # others could see an option
    }
    interview = Interview(options, before)
    table, account, connection = _sign_in(interview, before, browser)
    if folder := interview.offer_unsure_folder():
        table["unsure_folder"] = account.unsure_folder = folder
    after = _save(selection.path, before, table, account)
    try:
        if after.database(None).exists():
            earlier_state = after.database(None)
        adopt_earlier_state(earlier_state, after, account, selection.command_line())
        with Session(after, account) as session:
            session.connection = connection
            _show_folders(connection)
            _learn(session)
    except BusyError:  # it has noticed the new account already
        paragraph(Phrase("The filter that is running has started to learn from this account."))
    finally:
        connection.close()
    _say_next_step(selection.command_line(), interview.answers.get("runs_as"), len(after.accounts))


def _use_state_dir(before: Config, folder: str) -> None:
    if before.accounts and folder != os.path.abspath(before.state_dir):
        raise UsageError(
            Phrase(
                "the accounts of this config share the state in {path}; leave out --state-dir",
                path=before.state_dir,
            )
        )
    before.state_dir = folder


def _sign_in(
    interview: Interview, before: Config, in_browser: bool
) -> tuple[dict[str, Any], Account, Connection]:
    """Goes on asking until the server lets us in. Returns the account's table too."""
    while True:
        try:
            table = interview.account_settings()
            account = config.account_from(table, Path())
            if "password_file" in interview.answers and os.path.exists(account.password_file):
                return table, account, connect(account, read_credential(account))
            spare_file = before.default_secret_file(account)
            connection = obtain_credential(account, spare_file, in_browser, must_reach_server=True)
            assert connection
            return table, account, connection
        except ImapspamError as error:
            if not attended() or not interview.doubt(error):
                raise
            complain(without_remedy(error.message))


def _save(path: Path, before: Config, table: dict[str, Any], account: Account) -> Config:
    from imapspam.config.editing import editing

    with editing(path, create=True) as file:
        if not before.accounts and not _names_state_dir(path, before.state_dir):
            # Named outright, because the default differs between a shell and cron.
            file.set_state_dir(before.state_dir)
        file.add_account(table)
        if account.secret_file:  # the keyring may have failed since the table was made
            file.set_secret_file(-1, account.secret_file)
    paragraph(Phrase("Wrote {path}", path=path))
    return config.load(path)


def _names_state_dir(path: Path, folder: str) -> bool:
    settings = config.read_settings(path)
    return "state_dir" in settings and config.from_settings(settings, path).state_dir == folder


def _show_folders(connection: Connection) -> None:
    roles = Mailbox(connection).roles()
    say("", Phrase("Folders:"))
    for role, purpose in ROLE_NAMES.items():
        if names := [display_name(name) for name in roles if roles[name] == role]:
            say(f"  {padded(translated(purpose), 10)} {names[0]}")
    for warning in missing_folders(set(roles.values())):
        _say_as_sentence(warning)


def _learn(session: Session) -> None:
    from imapspam.evaluation.replay import backtest
    from imapspam.store.lessons import Lessons

    report = Report()
    with open_database(session.path) as database:
        forget_refusal(database)
    with progress_bar(Phrase("Learning")) as progress:
        session.run(report, progress)
    say("")
    for line in filter(None, (*events(report), *report.warnings, report.missing)):
        _say_as_sentence(line)
    with open_database(session.path, "read") as database:
        result = backtest(Lessons(database), session.config.filter_for(session.account))
    if result.spam and result.good:
        paragraph(
            Phrase(
                "Backtest: of your latest {spam} spam I would have caught {caught}, "
                "and junked {junked} of {good} good.",
                spam=result.spam,
                caught=result.caught,
                junked=result.junked or Phrase("none"),
                good=result.good,
            )
        )


def _say_as_sentence(line: str) -> None:
    text = translated(line)
    paragraph(Phrase("{sentence}.", sentence=text[0].upper() + text[1:]))


def _say_next_step(program: str, runs_as: RunsAs | None, accounts: int) -> None:
    say("")
    if accounts > 1:
        say(Phrase("A service or cron line without --account now covers this account too."))
    if runs_as == "cron":
        say(Phrase("Next, put it in your crontab:"), f"  {program} service cron --install")
    else:
        say(Phrase("Next, start filtering:"), f"  {program} run")
        say(Phrase("To have it start by itself:"), f"  {program} service --install")
