"""The questions of `init`. An answer is kept until a mistake puts it in doubt."""

import os
import socket
import ssl
from pathlib import Path
from typing import Any, Literal, get_args

import click

from imapspam import config
from imapspam.cli.output import ask, attended, confirm, paragraph, plain, say
from imapspam.config import Account, Config, SettingError
from imapspam.credentials import keyring_works
from imapspam.errors import ImapspamError, LoginRefusedError, ServerError, UsageError
from imapspam.imap.connection import probe
from imapspam.language import Phrase, wants_chinese
from imapspam.providers import PROVIDERS, SIGN_IN_SERVICES, Provider, provider_for

RunsAs = Literal["desktop", "cron", "headless"]

# By answer, the question and how to give the answer beforehand.
_QUESTIONS = {
    "username": (Phrase("Your mail address"), "ADDRESS"),
    "host": (Phrase("Its IMAP server (such as imap.example.com)"), "--host"),
    "port": (Phrase("Port"), "--port"),
    "security": (Phrase("Security (tls, starttls or none)"), "--security"),
    "ca_file": (Phrase("The server's certificate file, if it is self-signed"), "--ca-file"),
    "client_id": (Phrase("Client id"), "--client-id"),
    "client_secret": (Phrase("Client secret"), "IMAPSPAM_CLIENT_SECRET"),
}
_SERVER_KEYS = ("host", "port", "security", "ca_file")
_TAKEN_AS_TYPED = ("ca_file", "client_secret")
_WRONG_NAME_IN_CERTIFICATE = (62, 64)  # OpenSSL's codes for a host name and an IP address


class Interview:
    def __init__(self, options: dict[str, Any], existing: Config) -> None:
        self.answers = {key: value for key, value in options.items() if value}
        self._existing = existing
        self._asks_for_address = "username" not in self.answers
        self._has_asked = False
        self._doubted: set[str] = set()
        self._preset: Provider | None = None
        self._connection_failures: set[type] = set()

    def account_settings(self) -> dict[str, Any]:
        """Asks what is open or in doubt, and returns the account's table for the config."""
        self._ask("username")
        _check_address(self.answers["username"])
        self._ask_for_server()
        self._refuse_duplicate(self._checked())
        if attended():
            self._reach_server()  # before the user goes to fetch a password
        return self._table() | self._credential_settings()

    def offer_unsure_folder(self) -> str:
        """Returns its name if the user wants one. A script, which was asked nothing, is spared."""
        if "unsure_folder" in self.answers or not self._has_asked:
            return ""
        folder = "待确认" if wants_chinese() else "Unsure"
        paragraph(
            Phrase(
                "Mail that the filter is unsure of can wait in a folder of its own, where you can "
                "sort it from any device. Otherwise it stays in the inbox."
            )
        )
        is_wanted = confirm(Phrase("Use the folder {folder} for it?", folder=folder))
        return folder if is_wanted else ""

    def doubt(self, error: ImapspamError) -> bool:
        """Marks the answers that may have caused an error, and returns whether there are any."""
        if isinstance(error, SettingError) and error.key in _QUESTIONS:
            self._doubted.add(error.key)
            self.answers[error.key] = ""  # so that it is not offered as the default
        elif isinstance(error, LoginRefusedError):
            self._doubted |= {"username", "client_id", "client_secret"}
        return bool(self._doubted)

    def _ask(self, key: str, default: str | None = None) -> None:
        if key in self.answers and key not in self._doubted:
            return
        question, option = _QUESTIONS[key]
        if not attended():
            raise UsageError(
                Phrase(
                    "{option} is needed off a terminal; see `imapspam init --help`", option=option
                )
            )
        earlier = self.answers.get(key) if key != "ca_file" else None  # Enter means no file
        default = str(earlier) if earlier else default
        if key in _TAKEN_AS_TYPED:
            is_secret = key == "client_secret"
            answer = click.prompt(
                plain(question), default, hide_input=is_secret, type=str, show_default=False
            )
        else:
            answer = ask(question, default)
        self.answers[key] = answer.strip()
        self._doubted.discard(key)
        self._has_asked = True

    def _ask_for_server(self) -> None:
        self._apply_preset()
        if "host" not in self.answers:
            self._doubted |= {"port"} - self.answers.keys()
        self._ask("host")
        self._checked(but_for=self._doubted)
        if "port" in self._doubted:
            self._ask("port", str(config.TLS_PORT))
        account = self._checked(but_for=self._doubted)
        if not attended():
            return
        is_usual_port = account.port in (config.TLS_PORT, config.STARTTLS_PORT)
        if "security" in self._doubted or not is_usual_port:
            self._ask("security", account.security)
        account = self._checked()
        if "ca_file" in self._doubted or (
            account.security != "none" and config.is_loopback(account.host)
        ):
            self._ask("ca_file", "")

    def _apply_preset(self) -> None:
        """A corrected address may belong to another provider, or to none."""
        name = self.answers.get("provider", "")
        if name and name.lower() not in PROVIDERS:
            raise UsageError(
                Phrase(
                    "there is no provider {name}; use --host, or one of: {names}",
                    name=name,
                    names=", ".join(PROVIDERS),
                )
            )
        known = PROVIDERS[name.lower()] if name else provider_for(self.answers["username"])
        if known == self._preset:
            return
        if self._preset:
            self.answers = {k: v for k, v in self.answers.items() if k not in _SERVER_KEYS}
            self._preset = None
        if known and self.answers.get("host", known.host) == known.host:
            self._preset = known
            server = {"host": known.host, "port": known.port, "security": known.security}
            self.answers = server | self.answers
            say(Phrase("{provider} uses {host}.", provider=known.name, host=known.host))

    def _table(self) -> dict[str, Any]:
        table = {"name": self.answers.get("name") or self.answers["username"]}
        for key in ("username", *_SERVER_KEYS, *config.CREDENTIAL_KEYS, "unsure_folder"):
            if key != "oauth" and self.answers.get(key):
                table[key] = self.answers[key]
        if str(table.get("port")).isdecimal():
            table["port"] = int(table["port"])
        for key in table.keys() & {"ca_file", "password_file"}:
            table[key] = os.path.abspath(os.path.expanduser(table[key]))
        return table

    def _checked(self, but_for: set[str] | None = None) -> Account:
        table = {key: value for key, value in self._table().items() if key not in (but_for or ())}
        return config.account_from(table, Path())

    def _refuse_duplicate(self, new: Account) -> None:
        for old in self._existing.accounts:
            if (old.mailbox, old.port) == (new.mailbox, new.port):
                message = Phrase(
                    "the config already has the account {name}; "
                    "to renew its password, run `imapspam login`",
                    name=old.name,
                )
                raise SettingError(message, "username" if self._asks_for_address else "")
            if old.name.lower() == new.name.lower():
                message = Phrase(
                    "the config already has an account named {name}; "
                    "put --account NAME before `init` to give this one another name",
                    name=old.name,
                )
                raise UsageError(message)

    def _reach_server(self) -> None:
        try:
            probe(self._checked())
        except UsageError:  # the file is missing or holds no certificate
            self._doubted.add("ca_file")
            raise
        except ServerError as error:
            is_repeat = type(error.__cause__) in self._connection_failures
            self._connection_failures.add(type(error.__cause__))
            self._doubted.update(_likely_mistakes(error.__cause__))
            if is_repeat:  # the likeliest mistake was not the one
                self._doubted.add("host")
            raise

    def _credential_settings(self) -> dict[str, Any]:
        if self._table().keys() & set(config.CREDENTIAL_KEYS):
            return {}
        if "runs_as" not in self.answers:
            self.answers["runs_as"] = _ask_how_it_runs()
            self._has_asked |= attended()
        in_keyring = self.answers["runs_as"] == "desktop" and keyring_works()
        file = "" if in_keyring else self._existing.default_secret_file(self._checked())
        if self._preset:
            paragraph(self._preset.credential_help)
        service = self.answers.get("oauth") or (self._preset and self._preset.oauth)
        if not service:
            return {"password_file": file} if file else {}
        if "client_id" not in self.answers:
            paragraph(SIGN_IN_SERVICES[service].registration_help, indent="     ")
        self._ask("client_id")
        table = {"provider": service, "client_id": self.answers["client_id"], "token_file": file}
        if service == "google":
            self._ask("client_secret")
            table["client_secret"] = self.answers["client_secret"]
        return {"oauth": {key: value for key, value in table.items() if value}}


def _check_address(address: str) -> None:
    """A Chinese input method types these, and they would hide the provider from us."""
    if set(address) & set("＠。．"):
        message = Phrase("{address} has a full-width @ or dot; type plain ones", address=address)
        raise SettingError(message, "username")


def _likely_mistakes(cause: BaseException | None) -> list[str]:
    """Returns the answers to ask for again after a connection has failed."""
    if isinstance(cause, socket.gaierror | UnicodeError):
        return ["host"]
    if isinstance(cause, ssl.SSLCertVerificationError):
        return ["host"] if cause.verify_code in _WRONG_NAME_IN_CERTIFICATE else ["ca_file"]
    if isinstance(cause, ConnectionRefusedError):
        return ["port"]
    return ["port", "security"]


def _ask_how_it_runs() -> RunsAs:
    if not attended():
        return "headless"
    ways: dict[str, RunsAs] = dict(zip("123", get_args(RunsAs), strict=True))
    paragraph(
        Phrase(
            "How will the filter run?\n"
            "  1. in the background while I am logged in (secret in the keyring)\n"
            "  2. from cron (secret in a file that only I can read)\n"
            "  3. on a server (secret in a file that only I can read)"
        )
    )
    default, answer = "1" if keyring_works() else "3", ""
    while answer not in ways:
        answer = ask(Phrase("Choose 1, 2 or 3"), default)
    return ways[answer]
