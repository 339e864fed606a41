"""`run`, as a process of its own."""

import os
import signal
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
import tomli_w

from imapspam.running.health_file import HealthFile
from tests.support.box import LONG, Box, eventually
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.mail import good, spam

IMPATIENT = (
    "import imapspam.imap.connection as c, imapspam.cli as m; c.PROBE_SECONDS = 0.5; m.main()"
)


@contextmanager
def daemon(box, poll_seconds, *others):
    accounts = [{**other.account, "name": other.folder.name} for other in others]
    box.config.write_text(
        tomli_w.dumps(
            {**box.settings, "poll_seconds": poll_seconds, "accounts": [*accounts, box.account]}
        )
    )
    with (box.folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-c", IMPATIENT, "--config", box.config, "run"],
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
    assert box.relay.count("LOGIN") == 2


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


def test_silently_dead_connections_are_replaced(box):
    with daemon(box, 0.5):
        eventually(lambda: box.relay.count("IDLE"))
        dead = list(box.relay.links)
        eventually(
            lambda: all(
                link.verb in ("IDLE", "EXAMINE", "FETCH")
                for link in dead
                if link in box.relay.links
            )
        )
        time.sleep(0.1)
        for link in dead:
            link.silent = True
        is_filtered(box, spam(1))
        eventually(lambda: any(link.verb == "IDLE" and not link.silent for link in box.relay.links))


def test_failing_accounts_stop_no_other_and_are_not_hammered(box, new_box):
    refused, stuck = new_box(name="refused"), new_box(name="stuck")
    (refused.folder / "password").write_text("wrong")
    stuck.relay.before = lambda command: setattr(stuck.relay.links[-1], "silent", True)
    with daemon(box, 0.05, refused, stuck):
        is_filtered(box, spam(1))
        eventually(lambda: box.relay.count("NOOP") > 20 and refused.relay.count("LOGIN"))
    assert refused.relay.count("LOGIN") == 1
    assert (box.folder / "log").read_text().count("refused the login") == 1


def log_of(box):
    return (box.folder / "log").read_text()


def test_it_follows_its_config_and_keeps_the_old_one_if_the_new_is_broken(box, new_box):
    added = new_box(name="added").fill()
    with daemon(box, 3600):
        eventually(lambda: box.relay.count("IDLE"))
        logins, settings = box.relay.count("LOGIN"), tomllib.loads(box.config.read_text())
        box.config.write_text("poll_seconds = ")
        eventually(lambda: "keeping the old config" in log_of(box))
        is_filtered(box, spam(1))

        settings["filter"]["block"] = ["pest@example.org"]
        settings["accounts"].append({**added.account, "name": "added"})
        box.config.write_text(tomli_w.dumps(settings))
        is_filtered(box, good(1, From="pest@example.org"))
        eventually(lambda: added.relay.count("IDLE"))
        is_filtered(added, spam(2))
        assert box.relay.count("LOGIN") == logins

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


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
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
    listings = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(child) for listing in listings for child in listing.read_text().split()]


def footprint(process):
    resident_pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return resident_pages * os.sysconf("SC_PAGESIZE") >> 20, len(
        os.listdir(f"/proc/{process.pid}/fd")
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_and_handles_stay_flat_while_the_server_restarts(dovecot, tmp_path):
    restarts, passes = (10, 200) if LONG else (2, 50)
    with (
        Dovecot() as server,
        Box.on(server, tmp_path) as box,
        daemon(box.train(), 0.005) as process,
    ):
        samples = []
        for number in range(restarts + 1):
            is_filtered(box, spam(number))
            goal = box.relay.count("NOOP") + passes
            eventually(lambda goal=goal: box.relay.count("NOOP") >= goal, seconds=120)
            samples.append(footprint(process))
            box.user.client.logout()
            box.relay.cut()
            server.stop()
            server.start()
            box.user.connect()
    print(f"{box.relay.count('NOOP')} passes; (MB, handles): {samples}")
    assert samples[-1][0] - samples[0][0] <= 8
    assert samples[-1][1] - samples[0][1] <= 4  # a pass in progress holds that many
