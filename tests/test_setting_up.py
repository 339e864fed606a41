"""`init` and `doctor`."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from imapspam import config
from imapspam.cli import init
from imapspam.errors import UsageError
from imapspam.providers import SIGN_IN_SERVICES
from tests.support.box import PROGRAM, cli
from tests.support.dovecot import PASSWORD
from tests.support.mail import spam
from tests.support.terminal import converse


def as_cron():
    return {key: os.environ[key] for key in ("HOME", "PYTHONPATH") if key in os.environ}


def test_a_new_user_gets_a_filtered_mailbox_from_init_and_one_more_command(new_box, dovecot):
    box = new_box().fill()
    shown = converse(
        [*PROGRAM, "init"],
        [
            ("address", box.username),
            ("IMAP server", "127.0.0.1"),
            ("Port", dovecot.tls_port),
            ("Security", ""),
            ("certificate", dovecot.ca_file),
            ("Choose", "2"),
            ("Password", "mistyped"),
            ("Password", PASSWORD),
            ("Use the folder Unsure", ""),
        ],
    )
    assert "of your latest 6 spam I would have caught 6, and junked none of 22" in shown
    assert "Learning" in shown and "service cron" in shown and PASSWORD not in shown
    [account] = config.load(config.default_path()).accounts
    assert {
        os.stat(path).st_mode & 0o777 for path in (account.password_file, config.default_path())
    } == {0o600}
    assert not account.unsure_folder
    box.user.deliver(spam(1))
    line = cli("service", "cron").out.split(maxsplit=5)[5]
    subprocess.run(
        line,
        shell=True,
        check=True,
        env=as_cron(),
        capture_output=True,
    )
    assert box.user.where(spam(1)) == ["junk"]
    assert len(list(box.folder.parent.rglob("*.sqlite3"))) == 1


def test_init_asks_again_only_what_was_wrong(new_box, dovecot, tmp_path):
    box = new_box()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        shown = converse(
            [*PROGRAM, "init"],
            [
                ("address", "me＠example。com"),
                ("address", f"typo-{box.username}"),
                ("IMAP server", "imaps://127.0.0.1/"),
                ("IMAP server", "127.0.0.1"),
                ("Port", "99999"),
                ("Port", unused.getsockname()[1]),
                ("Security", "ssh"),
                ("Security", "TLS"),
                ("certificate file", ""),
                ("Port", dovecot.tls_port),
                ("certificate file", tmp_path / "missing.pem"),
                ("certificate file", dovecot.ca_file),
                ("Choose", "3"),
                *[("Password", "wrong")] * 3,
                ("address", box.username),
                ("Password", PASSWORD),
                ("Use the folder Unsure", "y"),
            ],
        )
    assert shown.count("IMAP server (") == 2 and "imapspam login" not in shown
    [account] = config.load(config.default_path()).accounts
    assert (account.name, account.port) == (box.username, dovecot.tls_port)
    assert account.unsure_folder == "Unsure"
    assert os.listdir(os.path.dirname(account.password_file)) == [box.username]


def server_flags(box):
    return "--host", "127.0.0.1", "--port", box.relay.port, "--security", "none"


def test_init_from_flags_alone_never_overwrites(new_box):
    box = new_box("pymap").fill()
    arguments = "init", box.username, *server_flags(box)
    assert cli(*arguments, stdin=b"wrong").status == 1 and not config.default_path().exists()
    assert (
        "learned 12 spam and 45 good"
        in cli(*arguments, stdin=(box.folder / "password").read_bytes()).out
    )
    written = config.default_path().read_bytes()
    assert cli(*arguments).status == 2 and config.default_path().read_bytes() == written


@pytest.mark.parametrize("folder", ["", "Maybe"])
def test_init_offers_nothing_when_options_answer_every_question(new_box, folder):
    box = new_box()
    options = *server_flags(box), "--password-file", box.folder / "password"
    options += ("--unsure-folder", folder) if folder else ()
    converse([*PROGRAM, "init", box.username, *map(str, options)], [])
    assert config.load(config.default_path()).accounts[0].unsure_folder == folder


def test_init_refuses_the_inbox_as_unsure_folder(new_box):
    box = new_box()
    outcome = cli("init", box.username, *server_flags(box), "--unsure-folder", "Inbox")
    assert outcome.status == 2 and "already the inbox" in outcome.err
    assert not config.default_path().exists()


@pytest.mark.parametrize("layout", ["tables", "inline"])
def test_init_adds_an_account_to_a_config(new_box, layout):
    first, second = new_box(), new_box(name="second")
    keys = [f"{key} = {json.dumps(value)}" for key, value in first.account.items()]
    accounts = {
        "tables": "[[Accounts]]\n" + "\n".join(keys),
        "inline": f"accounts = [{{ {', '.join(keys)} }}]",
    }[layout]
    text = (
        f'# mine\nstate_dir = "state"\n{accounts}\n\n# strict\n[filter]\nthreshold = 0.9  # why\n'
    )
    first.config.write_text(text)
    arguments = "init", second.username, *server_flags(second)
    assert first.cli(*arguments, "--state-dir", "elsewhere").status == 2
    assert "another name" in first.cli("--account", "MINE", *arguments).err
    assert first.cli(*arguments, stdin=b"wrong").status == 1 and first.config.read_text() == text
    assert first.cli(*arguments, stdin=PASSWORD.encode()).status == 0
    assert text[text.index("\n# strict") :] in first.config.read_text()
    first.once()
    names = [account["name"] for account in first.cli("status", "--json").json()["accounts"]]
    assert names == ["mine", second.username]


@pytest.mark.parametrize("made_by", ["init", "hand"])
def test_cron_finds_the_state_of_a_config_that_names_none(new_box, made_by):
    box = new_box("pymap")
    state = Path(os.environ["XDG_DATA_HOME"], "imapspam")
    box.once()
    state.parent.mkdir(parents=True)
    (box.folder / "state").rename(state)
    del box.settings["state_dir"]
    box.configure()
    if made_by == "init":  # the place of its password file is all that cron has to go by
        (state / "secrets").mkdir()
        box.configure(password_file=str((box.folder / "password").rename(state / "secrets/mine")))
    else:
        box.cli("status")
    subprocess.run(box.command("run", "--once"), env=as_cron(), check=True)
    assert list(box.folder.parent.rglob("*.sqlite3")) == [state / "accounts/mine.sqlite3"]


def test_of_two_databases_the_shell_takes_the_one_that_cron_keeps_up(new_box):
    box = new_box("pymap")
    del box.settings["state_dir"]
    box.configure()
    stale = Path(os.environ["XDG_DATA_HOME"], "imapspam/accounts/mine.sqlite3")
    stale.parent.mkdir(parents=True)
    stale.touch()
    subprocess.run(box.command("run", "--once"), env=as_cron(), check=True)
    assert box.status()["last_success"]


def test_doctor_tells_if_cron_would_use_another_database(new_box):
    box = new_box()
    del box.settings["state_dir"]
    box.configure()
    (box.folder / ".config.toml.state").mkdir()  # so that the note cannot be written
    assert "cron would use another database" in box.cli("doctor").out


def test_init_and_doctor_say_which_folders_they_did_not_find(new_box):
    box = new_box()
    for folder in ("trash", "sent"):
        box.user.remove_folder(folder)
    initialized = cli("init", box.username, *server_flags(box), stdin=PASSWORD.encode())
    for outcome in (initialized, box.cli("doctor")):
        assert outcome.status == 0 and "junk_folder" not in outcome.out
        assert "set trash_folder" in outcome.out and "set sent_folder" in outcome.out


def test_without_standard_streams_it_filters_and_keeps_a_bounded_log(box, monkeypatch, tmp_path):
    log = tmp_path / "log" / "imapspam.log"
    log.parent.mkdir()
    log.write_text("old\n" * 300_000)
    as_pythonw = (
        "import pathlib, sys, imapspam.cli, platformdirs;"
        f"platformdirs.user_log_path = lambda *_, **__: pathlib.Path({str(log.parent)!r});"
        "sys.stdin = sys.stdout = sys.stderr = None; imapspam.cli.main()"
    )
    command = [sys.executable, "-c", as_pythonw, "--config", box.config, "run", "--once"]
    box.user.deliver(spam(1))
    subprocess.run(command, check=True)
    assert box.user.where(spam(1)) == ["junk"]
    box.config.write_text("nonsense = 1")
    assert subprocess.run(command).returncode == 2
    assert "to Junk" in Path(f"{log}.1").read_text()
    assert "unknown setting nonsense" in log.read_text() and "old\n" not in log.read_text()


@pytest.mark.parametrize(
    ("service", "profile", "advice"),
    [("microsoft", "outlook", "App registrations"), ("google", "gmail", "privacy policy")],
)
def test_init_with_oauth(new_box, token_server, monkeypatch, service, profile, advice):
    box = new_box(profile).fill()
    local = SIGN_IN_SERVICES[service]._replace(
        token_url=f"{token_server.url}/token", sign_in_url=f"{token_server.url}/sign-in"
    )
    monkeypatch.setitem(SIGN_IN_SERVICES, service, local)
    monkeypatch.setattr("webbrowser.open", token_server.browse)
    monkeypatch.setenv("IMAPSPAM_CLIENT_SECRET", "my-secret")
    arguments = "init", box.username, *server_flags(box), "--oauth", service
    assert advice in cli(*arguments).out
    assert "Backtest" in cli(*arguments, "--client-id", "my-client").out
    assert cli("run", "--once") == (0, "", "")


@pytest.mark.parametrize(
    ("arguments", "host", "advice"),
    [
        (["Me@163.COM"], "imap.163.com", "授权码"),
        (["me@gmail.com"], "imap.gmail.com", "app password"),
        (["me@own.example", "--provider", "Exmail"], "imap.exmail.qq.com", "客户端专用密码"),
    ],
)
def test_presets_fill_in_the_server_and_say_where_the_password_is(
    monkeypatch, arguments, host, advice
):
    def stop_before_connecting(account, *details, must_reach_server):
        raise UsageError(f"{account.host}:{account.port}")

    monkeypatch.setattr(init, "obtain_credential", stop_before_connecting)
    outcome = cli("init", *arguments)
    assert f"{host}:993" in outcome.err and advice in outcome.out


def problems(box):
    outcome = box.cli("doctor", "--json")
    findings = json.loads(outcome.out)
    return outcome.status, {
        item["check"]: item["result"] for item in findings if item["result"] != "ok"
    }


def test_doctor_finds_each_kind_of_trouble(box, monkeypatch):
    (box.folder / "password").chmod(0o600)
    assert problems(box) == (0, {})
    monkeypatch.setenv("MAIL_PASSWORD", PASSWORD)
    box.configure(password_file=None, password_env="MAIL_PASSWORD")
    assert problems(box) == (0, {"under cron": "warning"})
    healthy = {
        **box.account,
        "password_env": None,
        "password_file": "password",
        "junk_folder": None,
    }
    (box.folder / "wrong").touch(0o600)
    (box.folder / "wrong").write_text("wrong")
    for change, check in (
        ({"password_file": "missing"}, "credential"),
        ({"password_file": "wrong"}, "sign-in"),
        ({"junk_folder": "Typo"}, "folders"),
        ({"security": "tls", "port": box.server.tls_port}, "TLS"),
    ):
        box.configure(**{**healthy, **change})
        assert problems(box) == (1, {check: "failed"})
    box.configure(**healthy)
    box.database.write_bytes(b"garbage" * 999)
    assert problems(box) == (1, {"database": "failed"})
    box.config.write_text("nonsense = 1")
    assert problems(box) == (2, {"config": "failed"})
