"""`init`: from an address to a trained filter."""

import os
from pathlib import Path
from typing import Any, Literal, get_args

import click

from imapspam import config, private
from imapspam.cli.login import obtain_credential
from imapspam.cli.output import attended, paragraph, progress_bar, say
from imapspam.cli.run import events
from imapspam.cli.selection import PATH, Selection
from imapspam.cli.service import command_line
from imapspam.credentials import read_credential, vault
from imapspam.errors import UsageError
from imapspam.imap.connection import Connection
from imapspam.imap.folders import Role, display_name
from imapspam.imap.mailbox import Mailbox
from imapspam.providers import (
    PROVIDERS,
    SIGN_IN_SERVICES,
    OAuthProvider,
    Provider,
    Security,
    provider_for,
)
from imapspam.running.backoff import forget_refusal
from imapspam.running.session import Session
from imapspam.store.database import open_database
from imapspam.sync.report import Report

RunsAs = Literal["desktop", "cron", "headless"]
WAYS_TO_RUN: dict[RunsAs, str] = {
    "desktop": "in the background while I am logged in (secret in the keyring)",
    "cron": "from cron (secret in a file that only I can read)",
    "headless": "on a server (secret in a file that only I can read)",
}


@click.command()
@click.argument("address", default="")
@click.option("--provider", metavar="NAME", help=f"For your own domain: {', '.join(PROVIDERS)}.")
@click.option("--host", help="The IMAP server, if no provider fits.")
@click.option("--port", type=int, default=0, help="Its port.")
@click.option("--security", type=click.Choice(get_args(Security), case_sensitive=False))
@click.option("--ca-file", type=PATH, help="A private CA's certificate.")
@click.option("--runs-as", type=click.Choice(get_args(RunsAs)), help="How the filter will run.")
@click.option("--password-env", metavar="NAME", help="Read the password from this variable.")
@click.option("--password-command", metavar="COMMAND", help="Run this to get the password.")
@click.option("--password-file", type=PATH, help="Keep the password in this file.")
@click.option("--token-command", metavar="COMMAND", help="Run this to get an OAuth2 token.")
@click.option("--oauth", type=click.Choice(get_args(OAuthProvider)), help="Sign in with OAuth2.")
@click.option("--client-id", metavar="ID", help="Your OAuth2 client id.")
@click.option("--state-dir", type=PATH, help="Where to keep what is learned.")
@click.pass_obj
def init(
    selection: Selection,
    address: str,
    provider: str | None,
    host: str | None,
    port: int,
    security: Security | None,
    ca_file: Path | None,
    runs_as: RunsAs | None,
    password_env: str | None,
    password_command: str | None,
    password_file: Path | None,
    token_command: str | None,
    oauth: OAuthProvider | None,
    client_id: str | None,
    state_dir: Path | None,
) -> None:
    """Set up an account and learn from its mail.

    Asks for whatever the options leave open. Off a terminal, it reads the password from
    standard input.
    """
    if selection.path.exists():
        raise UsageError(
            f"{selection.path} already exists and was left as it is; edit it and run "
            "`imapspam login`, or name a new file with --config"
        )
    address = (address or _ask("Your mail address", "ADDRESS")).strip()
    known = _provider(address, provider, host)
    given = {
        "name": selection.account_name or address,
        "username": address,
        **_server(known, host, port, security, ca_file),
        "password_env": password_env,
        "password_command": password_command,
        "password_file": password_file and str(password_file.absolute()),
        "token_command": token_command,
    }
    entry = {key: value for key, value in given.items() if value}
    settings = {
        **({"state_dir": str(state_dir.absolute())} if state_dir else {}),
        "accounts": [entry],
    }
    if entry.keys().isdisjoint(config.CREDENTIAL_KEYS):
        runs_as = runs_as or _ask_how_it_runs()
        folder = Path(config.from_settings(settings, selection.path).state_dir, "secrets")
        in_keyring = runs_as == "desktop" and vault.keyring_works()
        file = "" if in_keyring else str(folder / config.file_name(entry["name"]))
        entry |= _credential_settings(known, oauth or (known and known.oauth), client_id, file)
    checked = config.from_settings(settings, selection.path)
    with Session(checked, checked.accounts[0]) as session:
        if password_file and password_file.exists():
            session.connection = Connection(session.account, read_credential(session.account))
        else:
            session.connection = obtain_credential(session.account, must_reach_server=True)
        _write_config(selection.path, settings)
        _learn(session)
    _say_next_step(command_line(selection), runs_as)


def _ask(question: str, option: str, **details: Any) -> str:
    if not attended():
        raise UsageError(f"{option} is needed off a terminal; see `imapspam init --help`")
    return str(click.prompt(question, **details)).strip()


def _provider(address: str, name: str | None, host: str | None) -> Provider | None:
    if name and name.lower() not in PROVIDERS:
        raise UsageError(
            f"there is no provider {name}; use --host, or one of: {', '.join(PROVIDERS)}"
        )
    known = PROVIDERS[name.lower()] if name else provider_for(address)
    if host:
        return known if known and known.host == host else None
    return known


def _server(
    known: Provider | None,
    host: str | None,
    port: int,
    security: Security | None,
    ca_file: Path | None,
) -> dict[str, Any]:
    ca = str(ca_file or "")
    if known:
        say(f"{known.name} uses {known.host}.")
        host, port, security = known.host, port or known.port, security or known.security
    elif not host:
        host = _ask("Its IMAP server (such as imap.example.com)", "--host")
        port = port or int(_ask("Port", "--port", default=993, type=int))
    if not security and attended() and port not in (0, 143, 993):
        security = _ask("Security (tls, starttls or none)", "--security", default="tls")  # type: ignore[assignment]
    if not ca and attended() and security != "none" and config.is_loopback(host):
        ca = _ask("The server's certificate file, if it is self-signed", "--ca-file", default="")
    ca = ca and str(Path(ca).expanduser().absolute())
    return {"host": host, "port": port, "security": security, "ca_file": ca}


def _ask_how_it_runs() -> RunsAs:
    if not attended():
        return "headless"
    ways = list(WAYS_TO_RUN)
    say(
        "How will the filter run?", *(f"  {n}. {WAYS_TO_RUN[way]}" for n, way in enumerate(ways, 1))
    )
    default = "1" if vault.keyring_works() else "3"
    while (answer := _ask("Choose 1, 2 or 3", "--runs-as", default=default)) not in ("1", "2", "3"):
        pass
    return ways[int(answer) - 1]


def _credential_settings(
    known: Provider | None, oauth: OAuthProvider | None, client_id: str | None, file: str
) -> dict[str, Any]:
    if not oauth:
        if known:
            paragraph(known.credential_help)
        return {"password_file": file} if file else {}
    if not client_id:
        paragraph(SIGN_IN_SERVICES[oauth].registration_help, indent="     ")
    table = {
        "provider": oauth,
        "client_id": client_id or _ask("Client id", "--client-id"),
        "token_file": file,
    }
    if oauth == "google":
        variable = "IMAPSPAM_CLIENT_SECRET"  # not an option, which other users could see
        table["client_secret"] = os.environ.get(variable) or _ask(
            "Client secret", variable, hide_input=True
        )
    return {"oauth": {key: value for key, value in table.items() if value}}


def _write_config(path: Path, settings: dict[str, Any]) -> None:
    import tomli_w

    private.make_folder(path.parent)
    path.touch(mode=0o600, exist_ok=False)
    general = {key: value for key, value in settings.items() if key != "accounts"}
    account = tomli_w.dumps(settings["accounts"][0]).replace("[oauth]", "[accounts.oauth]")
    private.write_text(path, f"{tomli_w.dumps(general)}\n[[accounts]]\n{account}".lstrip())
    paragraph(f"Wrote {path}")


def _learn(session: Session) -> None:
    from imapspam.evaluation.backtest import backtest
    from imapspam.store.lessons import Lessons

    assert session.connection
    roles = Mailbox(session.connection).roles()
    say("", "Folders:")
    for role in (Role.INBOX, Role.JUNK, Role.TRASH, Role.SENT, Role.DRAFTS, Role.ARCHIVE, Role.ALL):
        names = [display_name(name) for name in roles if roles[name] == role]
        if names or role == Role.JUNK:
            say(f"  {role:8} {names[0] if names else 'none, so Junk will be created'}")
    report = Report()
    with open_database(session.path) as database:
        forget_refusal(database)
    with progress_bar("Learning") as progress:
        session.run(report, progress)
    say("")
    for line in filter(None, (*events(report), *report.warnings, report.missing)):
        paragraph(f"{line[0].upper()}{line[1:]}.")
    with open_database(session.path, "read") as database:
        result = backtest(Lessons(database), session.config.filter)
    if result.spam and result.good:
        paragraph(
            f"Backtest: of your latest {result.spam} spam I would have caught {result.caught}, "
            f"and junked {result.junked or 'none'} of {result.good} good."
        )


def _say_next_step(program: str, runs_as: RunsAs | None) -> None:
    if runs_as == "cron":
        say("", "Next, print the line for your crontab:", f"  {program} service cron")
    else:
        say(
            "",
            "Next, start filtering:",
            f"  {program} run",
            "To have it start by itself:",
            f"  {program} service",
        )
