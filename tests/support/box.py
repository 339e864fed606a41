"""A mailbox on a real server, with imapspam configured for it."""

import copy
import io
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from typing import NamedTuple

import tomli_w

from imapspam.cli.app import invoke
from tests.support.dovecot import PASSWORD
from tests.support.mail import good, many, spam
from tests.support.profiles import PROFILES
from tests.support.relay import Relay
from tests.support.user import SEEN, User

LONG = bool(os.environ.get("IMAPSPAM_LONG"))  # the longer run of docs/safety.md
PROGRAM = [sys.executable, "-m", "imapspam"]
BASE = (12, 45)  # the spam and good lessons of a trained box


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def cli(*arguments, stdin=b""):
    """Runs a command in this process, which saves starting Python a thousand times."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    real_stdin, sys.stdin = sys.stdin, io.TextIOWrapper(io.BytesIO(stdin))
    try:
        with redirect_stdout(out), redirect_stderr(err):
            status = invoke([str(argument) for argument in arguments])
    finally:
        sys.stdin = real_stdin
    return Outcome(status, *(stream.buffer.getvalue().decode() for stream in (out, err)))


def peak_megabytes(command):
    """Of the largest process that a command runs. It must succeed without a warning."""
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", probe, *command], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return int(done.stdout.split()[-1]) >> (20 if sys.platform == "darwin" else 10)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Box:
    def __init__(
        self, folder, port, username, password=PASSWORD, profile=PROFILES["dovecot"], **options
    ):
        folder.mkdir(exist_ok=True)
        self.folder, self.username, self.server = folder, username, options.pop("server", None)
        self.user = User(port, username, password, profile, **options)
        self.relay = Relay(port, profile)
        self.config = folder / "config.toml"
        self.database = folder / "state/accounts/mine.sqlite3"
        (folder / "password").write_text(password)
        self.settings = {"state_dir": "state", "filter": {}}
        self.account = {
            "name": "mine",
            "username": username,
            "host": "127.0.0.1",
            "port": self.relay.port,
            "security": "none",
            "password_file": str(folder / "password"),
        }
        if not profile.all_mail and profile.archive != "Archive":  # these have no standard one
            self.account["archive_folder"] = profile.archive
        self.configure()

    @classmethod
    def on(cls, dovecot, folder, profile="dovecot", like=None):
        """With `like`, starts as a copy of that box: its mail, UIDs, settings and state."""
        profile = PROFILES[profile] if isinstance(profile, str) else profile
        username = dovecot.new_user(like and like.username)
        box = cls(
            folder, dovecot.port, username, profile=profile, server=dovecot, create_folders=not like
        )
        if like:
            subprocess.run(["cp", "-a", like.folder / "state", folder], check=True)
            box.sql("UPDATE notes SET value = replace(value, ?, ?)", like.username, username)
            box.user.folders = dict(like.user.folders)
            its_own = ("username", "port", "password_file")
            account = {key: value for key, value in like.account.items() if key not in its_own}
            box.configure(like.settings["filter"], **account)
        return box

    def second_machine(self):
        """Another installation on the same mailbox, after its first run."""
        other = copy.copy(self)
        other.folder = self.folder / "second"
        other.folder.mkdir()
        other.config = other.folder / "config.toml"
        other.database = other.folder / "state/accounts/mine.sqlite3"
        other.configure()
        other.once()
        return other

    def while_paused_after(self, verb, other):
        """Makes a whole pass in the middle of one of the other machine's."""

        def interrupt(command):
            if command.startswith(verb):
                self.relay.after = lambda command: None
                subprocess.run(self.command("run", "--once"), check=True, capture_output=True)

        self.relay.after = interrupt
        other.once()
        self.relay.after = lambda command: None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.relay.close()
        with suppress(Exception):
            self.user.client.logout()
        assert self.relay.violations == []

    def configure(self, filter=(), **account):
        """None removes a setting."""
        self.settings["filter"].update(filter)
        self.account = {k: v for k, v in {**self.account, **account}.items() if v is not None}
        self.config.write_text(
            tomli_w.dumps({**self.settings, "accounts": [self.account]}), "utf-8"
        )

    def cli(self, *arguments, **options):
        return cli("--config", self.config, *arguments, **options)

    def command(self, *arguments):
        return [*PROGRAM, "--config", str(self.config), *map(str, arguments)]

    def once(self):
        outcome = self.cli("run", "--once")
        assert outcome.status == 0, outcome.err
        return outcome

    def run(self):
        """A pass, and the proof that another straight after it changes nothing."""
        outcome = self.once()
        before = self.user.snapshot(), self.model()
        again = self.once()
        assert (again.out, again.err) == ("", "")
        assert (self.user.snapshot(), self.model()) == before
        return outcome

    def places(self, *mail):
        """The folders of these messages, as words."""
        places = self.user.places()
        return " ".join(place for message in mail for place in places[message.key])

    def delivered(self, *mail):
        """Delivers mail, makes a pass, and tells where the mail ended."""
        self.user.deliver(*mail)
        self.run()
        return self.places(*mail)

    def fill(self):
        self.user.deliver(*many(spam, BASE[0]), to="junk")
        self.user.deliver(*many(good, BASE[1]), flags=[SEEN])
        return self

    def train(self):
        self.fill().once()
        assert self.learned() == (0, 0)
        return self

    def status(self):
        return self.cli("status", "--json").json()["accounts"][0]

    def learned(self):
        """Spam and good lessons beyond those of the first run."""
        status = self.status()
        return status["spam"] - BASE[0], status["ham"] - BASE[1]

    def export(self):
        return self.cli("export").out

    def model(self):
        """Every lesson, and the checksum of every count."""
        lessons = self.sql("SELECT identity, label, source FROM lessons ORDER BY identity")
        return lessons, self.sql("SELECT name, position, checksum FROM counts ORDER BY 1, 2")

    def sql(self, query, *parameters):
        with closing(sqlite3.connect(self.database)) as connection, connection:
            return connection.execute(query, parameters).fetchall()

    def rebuild(self, *folders):
        """Gives folders a new UIDVALIDITY and new UIDs, as restoring a server does."""
        user = self.user
        for folder in folders:
            user.create("Rebuilt")
            user.empty(folder, into="Rebuilt")
            user.client.select_folder("Rebuilt")
            if folder == "inbox":
                self._renew_inbox()
            else:
                user.client.delete_folder(user.folders[folder])
                user.client.create_folder(user.folders[folder])
            user.empty("Rebuilt", into=folder)
            user.remove_folder("Rebuilt")

    def _renew_inbox(self):
        if not self.server:  # pymap: renaming the inbox leaves a new one
            self.user.client.rename_folder("INBOX", "Old")
            self.user.client.delete_folder("Old")
            return
        self.user.client.logout()
        self.server.renew_inbox(self.username)
        self.user.connect()
