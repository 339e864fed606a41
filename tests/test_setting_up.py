"""`init`, `doctor` and `service`."""

import json
import os
import plistlib
import pty
import subprocess

import pytest

from imapspam import config
from imapspam.cli import init
from imapspam.errors import UsageError
from tests.support.box import PROGRAM, cli
from tests.support.dovecot import PASSWORD
from tests.support.mail import spam


def converse(command, dialogue):
    """Answers each prompt in a terminal, and returns all that was shown."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    os.close(theirs)
    shown = b""
    with open(ours, "r+b", buffering=0) as terminal:
        for prompt, answer in dialogue:
            start = len(shown)
            while prompt.encode() not in shown[start:] or not shown.endswith(b": "):
                shown += terminal.read(4096)
            terminal.write(f"{answer}\n".encode())
        try:
            while more := terminal.read(4096):
                shown += more
        except OSError:  # how Linux says that the other end has closed
            pass
    assert process.wait() == 0, shown
    return shown.decode()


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
        ],
    )
    assert "of your latest 6 spam I would have caught 6, and junked none of 22" in shown
    assert "Learning" in shown and "service cron" in shown and PASSWORD not in shown
    [account] = config.load(config.default_path()).accounts
    assert {
        os.stat(path).st_mode & 0o777 for path in (account.password_file, config.default_path())
    } == {0o600}
    box.user.deliver(spam(1))
    line = cli("service", "cron").out.split(maxsplit=5)[5]
    subprocess.run(
        line,
        shell=True,
        check=True,
        env={key: os.environ[key] for key in ("HOME", "XDG_DATA_HOME")},
        capture_output=True,
    )
    assert box.user.where(spam(1)) == ["junk"]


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


@pytest.mark.parametrize(
    ("service", "profile", "advice"),
    [("microsoft", "outlook", "App registrations"), ("google", "gmail", "Desktop app")],
)
def test_init_with_oauth(new_box, token_server, monkeypatch, service, profile, advice):
    box = new_box(profile).fill()
    local = init.SIGN_IN_SERVICES[service]._replace(
        token_url=f"{token_server.url}/token", sign_in_url=f"{token_server.url}/sign-in"
    )
    monkeypatch.setitem(init.SIGN_IN_SERVICES, service, local)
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
    def stop_before_connecting(account, must_reach_server):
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


def test_service_texts_quote_an_awkward_path(tmp_path):
    path = tmp_path / "100% mine's" / "c.toml"
    path.parent.mkdir()
    path.write_text('[[accounts]]\nusername = "me@qq.com"')
    texts = {
        kind: cli("--config", path, "service", kind).out
        for kind in ("systemd", "launchd", "cron", "windows")
    }
    assert plistlib.loads(texts["launchd"].encode())["ProgramArguments"] == [
        *PROGRAM,
        "--config",
        str(path),
        "run",
    ]
    assert f'''--config "{tmp_path}/100%% mine's/c.toml" run\n''' in texts["systemd"]
    assert "100\\% mine'\"'\"'s/c.toml' run --once" in texts["cron"]
    assert "100% mine''s/c.toml\" run'" in texts["windows"]
