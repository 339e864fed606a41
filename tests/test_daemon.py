"""`run`, as a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import tomllib
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import tomli_w

import imapspam
from imapspam import config
from imapspam.credentials import Credential
from imapspam.imap.connection import Connection
from imapspam.imap.watching import Watcher
from imapspam.running.health import HealthFile
from imapspam.running.session import Session
from imapspam.sync.report import Report
from tests.support.box import LONG, PROGRAM, Box, eventually
from tests.support.direct import account_of
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.mail import good, spam
from tests.support.user import DELETED

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def program_with(change):
    """The program, with a constant changed in the daemon's own process."""
    imports = "from imapspam import cli; from imapspam.imap import connection"
    return [
        sys.executable,
        "-c",
        f"{imports}; from imapspam.running import daemon; {change}; cli.main()",
    ]


@contextmanager
def daemon(box, poll_seconds, *others, program=PROGRAM, cwd=None):
    accounts = [{**other.account, "name": other.folder.name} for other in others]
    box.config.write_text(
        tomli_w.dumps(
            {**box.settings, "poll_seconds": poll_seconds, "accounts": [*accounts, box.account]}
        )
    )
    with (box.folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*program, "--config", box.config, "run"],
            cwd=cwd,
            stdout=log,
            stderr=log,
            env={**os.environ, "TZ": "CST-8"},
        )
    try:
        yield process
        process.terminate()
        assert process.wait(30) == 0
        assert "Traceback" not in (box.folder / "log").read_text()
    finally:
        process.kill()
        process.wait()


def wait_until_quiet(box, process):
    """Until the listener is connected, and no pass has been running for a while."""
    samples = []

    def is_quiet():
        samples.append(len(box.relay.links) == 1 and not children(process))
        return samples[-15:] == [True] * 15

    eventually(is_quiet)


def is_filtered(box, message):
    box.user.deliver(message)
    eventually(lambda: box.user.where(message) == ["junk"])


@pytest.mark.parametrize("profile", ["pymap", "dovecot"])
def test_the_first_pass_is_at_once_and_idle_brings_the_next(new_box, profile):
    box = new_box(profile).fill()
    with daemon(box, 3600):
        eventually(lambda: box.relay.count("IDLE"))
        is_filtered(box, spam(1))
        is_filtered(box, spam(2))
        assert box.cli("backup", box.folder / "copy").status == 0


@needs_proc
@pytest.mark.parametrize("profile", ["dovecot", "netease", "qq"])
def test_a_quiet_mailbox_costs_no_logins_and_every_kind_of_drag_is_noticed(new_box, profile):
    box = new_box(profile).train()
    with daemon(box, 0.1) as process:
        wait_until_quiet(box, process)
        looks = box.relay.count("EXAMINE")
        eventually(lambda: box.relay.count("EXAMINE") > looks + 20)
        assert box.relay.count("LOGIN") == 1 + 3  # the training; the listener, and a pass each side
        box.user.drag(good(1000), "inbox", "junk")
        eventually(lambda: box.learned() == (1, -1))
        wait_until_quiet(box, process)
        box.user.drag(good(1000), "junk", "archive")
        eventually(lambda: box.learned() == (0, 0))


@needs_proc
@pytest.mark.parametrize("profile", ["dovecot", "icloud"])
def test_our_own_move_costs_no_second_login(new_box, profile):
    box = new_box(profile).train()
    with daemon(box, 0.1) as process:
        wait_until_quiet(box, process)
        logins = box.relay.count("LOGIN")
        is_filtered(box, spam(1))
        wait_until_quiet(box, process)
        assert box.relay.count("LOGIN") == logins + 1


@needs_proc
@pytest.mark.parametrize("source, target", [("inbox", "junk"), ("junk", "archive")])
@pytest.mark.parametrize("moment", ["UID MOVE", "UID SEARCH"])
def test_a_drag_beside_our_own_move_is_still_noticed(box, source, target, moment):
    dragged, done = good(1000) if source == "inbox" else spam(1000), []

    def drag(command):
        if command.startswith(moment) and box.relay.count("UID MOVE") and not done:
            done.append(command)
            box.user.drag(dragged, source, target)

    with daemon(box, 0.1) as process:
        wait_until_quiet(box, process)
        box.user.deliver(spam(1))
        box.relay.after = drag
        eventually(lambda: box.learned() == ((1, -1) if source == "inbox" else (-1, 1)))


def test_the_watcher_sees_what_leaves_the_counts_as_they_were(new_box):
    box, changes = new_box("netease").fill(), []  # it gives no UIDNEXT
    watcher = Watcher(lambda: changes.append(1))
    with closing(Connection(account_of(box), Credential(PASSWORD))) as connection:

        def has_changed():
            changes.clear()
            watcher.look(connection)
            return bool(changes)

        assert has_changed() and not has_changed()
        box.user.flag(good(1001), "\\Flagged")
        assert not has_changed()
        box.user.destroy(good(1000), "inbox")
        box.user.deliver(good(1))
        assert has_changed()
        box.user.flag(spam(1000), DELETED, folder="junk")
        assert has_changed() and not has_changed()


def test_a_pass_runs_now_and_then_with_no_sign_of_change(box):
    with daemon(box, 0.1, program=program_with("daemon.QUIET_SECONDS = 0.5")):
        eventually(lambda: box.relay.count("LOGIN") > 6)


def test_filtering_goes_on_where_the_listener_is_turned_away(box):
    box.relay.before = lambda command: command == "IDLE" and "BAD not today"
    with daemon(box, 0.2):
        eventually(lambda: box.relay.count("IDLE") > 1)
        is_filtered(box, spam(1))


@needs_proc
def test_the_password_is_asked_for_once_and_again_only_when_it_is_refused(box):
    asked = box.folder / "asked"
    box.configure(password_file=None, password_command=f"echo >> '{asked}'; echo '{PASSWORD}'")
    exposed = []

    def look_at_the_child(command):
        if "BODY.PEEK" in command:
            files = (Path(f"/proc/{children(process)[0]}", name) for name in ("cmdline", "environ"))
            exposed.extend(PASSWORD.encode() in file.read_bytes() for file in files)

    with daemon(box, 0.2) as process:
        box.relay.before = look_at_the_child
        is_filtered(box, spam(1))
        box.relay.cut()
        is_filtered(box, spam(2))
        wait_until_quiet(box, process)
        assert asked.read_text() == "\n"
        box.relay.before = lambda command: command.startswith("LOGIN") and "NO wrong password"
        logins = box.relay.count("LOGIN")
        box.user.deliver(spam(3))
        eventually(lambda: len(asked.read_text()) > 2)
        assert box.relay.count("LOGIN") == logins + 1 and box.status()["state"] == "failing"
    assert exposed and not any(exposed) and PASSWORD not in log_of(box)


def test_the_keyring_is_asked_once(box, monkeypatch):
    (box.folder / "counting.py").write_text(
        "from keyring.backends import null\n"
        "class Keyring(null.Keyring):\n"
        "    def get_password(self, service, user):\n"
        f"        open({str(box.folder / 'asked')!r}, 'a').write('once')\n"
        f"        return {PASSWORD!r}\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(box.folder))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "counting.Keyring")
    box.configure(password_file=None)
    with daemon(box, 3600):
        is_filtered(box, spam(1))
        is_filtered(box, spam(2))
    assert (box.folder / "asked").read_text() == "once"


def test_mail_that_arrives_just_before_idle_ends_it(box, dovecot):
    account = account_of(box)
    account.port = dovecot.port  # the relay would part the news from the answer to IDLE
    with closing(Connection(account, Credential(PASSWORD))) as connection:
        connection.exchange(["EXAMINE INBOX"])
        box.user.deliver(spam(1))
        idling = threading.Thread(target=connection.idle, args=[3600], daemon=True)
        idling.start()
        eventually(lambda: not idling.is_alive())


def test_a_changed_password_is_read_with_no_failure(box):
    session = Session(settings := config.load(box.config), settings.accounts[0])
    session.account.password_file, session.account.password_command = "", f"echo '{PASSWORD}'"
    session.credential = Credential("the old one")
    with session:
        session.run(Report())
    assert session.credential.secret == PASSWORD and box.status()["last_error"] is None


@needs_proc
def test_it_goes_on_when_the_package_is_upgraded_under_it(box, monkeypatch):
    package = box.folder / "site" / "imapspam"
    shutil.copytree(Path(imapspam.__file__).parent, package)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    with daemon(box, 3600, cwd=box.folder) as process:
        wait_until_quiet(box, process)
        (package / "__init__.py").write_text('__version__ = "99.0"')
        is_filtered(box, spam(1))
    assert any('"99.0"' in command for command in box.relay.commands)


def test_no_file_in_the_working_folder_is_run(box):
    for module in ("email", "json", "numpy"):
        (box.folder / f"{module}.py").write_text("raise SystemExit(9)")
    with daemon(box, 3600, cwd=box.folder):
        is_filtered(box, spam(1))
        (box.folder / "imapspam.py").touch()
        is_filtered(box, spam(2))


def test_without_idle_it_polls_and_survives_sleep(new_box):
    box = new_box("netease").train()
    with daemon(box, 0.1) as process:
        is_filtered(box, spam(1))
        process.send_signal(signal.SIGSTOP)
        box.relay.cut()
        box.user.drag(good(1000), "inbox", "junk")
        time.sleep(1.5)  # longer than the scheduler would forgive by default
        process.send_signal(signal.SIGCONT)
        eventually(lambda: box.learned() == (1, -1))


@needs_proc
def test_silently_dead_connections_are_replaced(box):
    impatient = program_with("connection.PROBE_SECONDS = connection.READ_SECONDS = 2")
    with daemon(box, 0.5, program=impatient) as process:
        wait_until_quiet(box, process)
        [listening] = box.relay.links
        listening.silent = True
        is_filtered(box, spam(1))
        eventually(lambda: any(link.verb == "IDLE" and not link.silent for link in box.relay.links))


def test_failing_accounts_stop_no_other_and_are_not_hammered(box, new_box):
    refused, stuck = new_box(name="refused"), new_box(name="stuck")
    (refused.folder / "password").write_text("wrong")
    stuck.relay.before = lambda command: setattr(stuck.relay.links[-1], "silent", True)
    refused_database = box.database.with_stem("refused")
    with daemon(box, 0.5, refused, stuck):
        is_filtered(box, spam(1))
        eventually(lambda: "refused the login" in log_of(box))
        tried = HealthFile(refused_database).read().tried_at
        eventually(lambda: HealthFile(refused_database).read().tried_at > tried)
    assert refused.relay.count("LOGIN") == 1
    assert (box.folder / "log").read_text().count("refused the login") == 1


def log_of(box):
    return (box.folder / "log").read_text()


def test_it_follows_its_config_and_keeps_the_old_one_if_the_new_is_broken(box, new_box):
    added = new_box(name="added").fill()
    with daemon(box, 3600):
        eventually(lambda: box.relay.count("IDLE"))
        settings = tomllib.loads(box.config.read_text())
        [listening] = [link for link in box.relay.links if link.verb == "IDLE"]
        box.config.write_text("poll_seconds = ")
        eventually(lambda: "keeping the old config" in log_of(box))
        is_filtered(box, spam(1))
        eventually(lambda: "moved to Junk" in log_of(box))  # that pass keeps the old config

        settings["filter"]["block"] = ["pest@example.org"]
        settings["accounts"].append({**added.account, "name": "added"})
        box.config.write_text(tomli_w.dumps(settings))
        is_filtered(box, good(1, From="pest@example.org"))
        eventually(lambda: added.relay.count("IDLE"))
        is_filtered(added, spam(2))
        assert listening in box.relay.links

        del settings["accounts"][0]
        box.config.write_text(tomli_w.dumps(settings))
        eventually(lambda: not box.relay.links)
    assert log_of(box).count("keeping the old config") == 1


def test_it_notifies_and_is_soon_overdue_once_it_has_stopped(box, monkeypatch):
    notified = box.folder / "notified"
    box.settings["notify_command"] = f"cat >> '{notified}'"
    box.user.deliver(good(1, Subject="wanted"), to="junk")
    with HealthFile(box.database).editing() as health:
        health.digest_at -= 8 * 86400
    (box.folder / "password").write_text("wrong")
    with daemon(box, 0.2):
        eventually(lambda: "refused the login" in log_of(box))
        (box.folder / "password").write_text(PASSWORD)
        eventually(lambda: "wanted" in notified.read_text())
    text = notified.read_text()
    assert [text.count(words) for words in ("refused", "recovered", "wanted")] == [1, 1, 1]
    assert box.cli("status", "--check").status == 0
    later = time.time() + 15 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert box.cli("status", "--check").status == 1


@needs_proc
def test_mail_is_read_in_a_child_whose_death_is_a_failure_that_passes(box):
    def kill_the_child(command):
        if "BODY.PEEK" in command:
            box.relay.before = lambda command: None
            os.kill(children(process)[0], signal.SIGKILL)

    with daemon(box, 0.2) as process:
        box.relay.before = kill_the_child
        is_filtered(box, spam(1, Subject="=?utf-8?b?5Luj5byA5Y+R56Wo?="))
        eventually(lambda: box.status()["last_error"]["resolved"] and not children(process))
        assert "status -9" in box.status()["last_error"]["message"]
        assert "numpy" not in Path(f"/proc/{process.pid}/maps").read_text()


@needs_proc
def test_a_child_that_is_ended_again_and_again_is_a_failure_and_is_told(box):
    notified = box.folder / "notified"
    box.settings["notify_command"] = f"cat >> '{notified}'"

    def end_the_child(command):
        if command.startswith("LOGIN"):
            os.kill(children(process)[0], signal.SIGTERM)

    with daemon(box, 3) as process:
        box.relay.before = end_the_child
        eventually(lambda: "status -15" in log_of(box))
        assert box.cli("status", "--check").status == 1 and not notified.exists()
        with HealthFile(box.database).editing() as health:
            health.since -= 3600
        eventually(lambda: notified.exists() and "status -15" in notified.read_text())


def test_stopping_the_daemon_in_the_middle_of_a_pass_is_no_failure(box):
    box.user.deliver(spam(1))

    def stall(command):
        box.relay.links[-1].silent = "BODY.PEEK" in command

    box.relay.before = stall
    with daemon(box, 3600):
        eventually(lambda: any(link.silent for link in box.relay.links))
    eventually(lambda: not box.relay.links)
    assert box.status()["last_error"] is None


def test_it_signs_in_with_oauth(new_box, token_server):
    box = new_box("outlook").fill()
    oauth = {"provider": "microsoft", "client_id": "my-client", "token_file": "tokens"}
    urls = {"token_url": f"{token_server.url}/token", "sign_in_url": f"{token_server.url}/sign-in"}
    box.configure(password_file=None, oauth=oauth | urls)
    assert box.cli("login").status == 0
    with daemon(box, 3600):
        eventually(lambda: box.relay.count("IDLE"))
        assert token_server.refreshes and box.status()["state"] == "filtering"


def children(process):
    found = []
    for listing in Path(f"/proc/{process.pid}/task").glob("*/children"):
        with suppress(OSError):  # the thread has just ended
            found += map(int, listing.read_text().split())
    return found


def footprint(process):
    resident_pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return resident_pages * os.sysconf("SC_PAGESIZE") >> 20, len(
        os.listdir(f"/proc/{process.pid}/fd")
    )


@needs_proc
def test_memory_and_handles_stay_flat_while_the_server_restarts(dovecot, tmp_path):
    restarts, looks = (10, 200) if LONG else (2, 50)
    with (
        Dovecot() as server,
        Box.on(server, tmp_path) as box,
        daemon(box.train(), 0.02) as process,
    ):
        samples = []
        for number in range(restarts + 1):
            is_filtered(box, spam(number))
            goal = box.relay.count("IDLE") + looks
            eventually(lambda goal=goal: box.relay.count("IDLE") >= goal, seconds=120)
            samples.append(footprint(process))
            box.user.client.logout()
            box.relay.cut()
            server.stop()
            server.start()
            box.user.connect()
    print(f"{box.relay.count('IDLE')} looks; (MB, handles): {samples}")
    assert samples[-1][0] - samples[0][0] <= 8
    assert samples[-1][1] - samples[0][1] <= 4  # for a pass in progress
