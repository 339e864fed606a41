"""`restore` and `train` before or after `init`."""

import pytest

from imapspam import config
from tests.support.box import PROGRAM, cli
from tests.support.dovecot import PASSWORD
from tests.support.mail import spam
from tests.support.terminal import converse


def init_arguments(box):
    server = "--host", "127.0.0.1", "--port", str(box.relay.port), "--security", "none"
    return "init", box.username, *server, "--runs-as", "cron"


def init(box, *more):
    outcome = cli(*init_arguments(box), *more, stdin=PASSWORD.encode())
    assert outcome.status == 0, outcome.err
    return outcome.out


def spam_lessons():
    return cli("status", "--json").json()["accounts"][0]["spam"]


def orphans(tmp_path):
    return list(tmp_path.rglob("default.sqlite3"))


@pytest.fixture
def saved(box):
    """A backup that knows 12 spam, which the server has purged since."""
    assert box.cli("backup", box.folder / "saved").status == 0
    box.user.empty("junk")
    return box.folder / "saved"


@pytest.mark.parametrize("order", ["init first", "restore first", "another state folder"])
def test_restore_and_init_in_either_order(box, saved, tmp_path, order):
    if order == "init first":
        init(box)
    assert cli("restore", saved).status == 0
    if order != "init first":
        more = ["--state-dir", tmp_path / "elsewhere"] if order == "another state folder" else []
        assert "starts from what you restored" in init(box, *more)
    box.user.deliver(spam(1))
    assert spam_lessons() == 12 and cli("run", "--once").status == 0
    assert box.user.where(spam(1)) == ["junk"] and not orphans(tmp_path)


@pytest.mark.parametrize("config_from", ["init", "an editor"])
def test_training_before_there_is_an_account(new_box, tmp_path, config_from):
    box = new_box()
    (tmp_path / "spam.eml").write_bytes(spam(1).raw)
    assert cli("train", "--spam", tmp_path / "spam.eml").status == 0
    if config_from == "init":
        init(box)
    else:
        config.default_path().parent.mkdir(parents=True)
        config.default_path().write_text('[[accounts]]\nusername = "me"\nhost = "127.0.0.1"')
    assert spam_lessons() == 1 and not orphans(tmp_path)


def test_another_accounts_backup_needs_a_confirmation(box, saved, new_box):
    init(new_box(name="other"))
    status, _, err = cli("restore", saved)
    assert status == 2 and box.username in err and "--yes" in err
    converse([*PROGRAM, "restore", saved], [("anyway", "")], status=1)
    assert spam_lessons() == 0
    assert cli("restore", saved, "--yes").status == 0 and spam_lessons() == 12


def test_init_does_not_take_another_accounts_state_unasked(saved, new_box):
    other = new_box(name="other")
    cli("restore", saved)
    assert "is not used" in init(other) and spam_lessons() == 0
    config.default_path().unlink()
    command = [*PROGRAM, "--account", "again", *init_arguments(other)]
    converse(command, [("Password", PASSWORD), ("anyway", "y")])
    assert spam_lessons() == 12
