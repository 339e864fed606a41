"""`status` and `notify_command`: the filter never stops in silence."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from imapspam.cli import notify
from imapspam.running.health import HealthFile
from imapspam.store.database import locked
from imapspam.sync.passes import Pass
from tests.support.box import cli
from tests.support.dovecot import PASSWORD
from tests.support.mail import good, many, spam
from tests.support.relay import Cut

MINUTE, HOUR, DAY = 60, 3600, 86400


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on."""
    real, waited = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(waited))
    return waited.append


def listen(box):
    """Sets a notify_command, and returns a function that gives the texts that are new."""
    file = box.folder / "notified"
    file.touch()
    box.settings["notify_command"] = f"cat >> '{file}'; printf '\\0' >> '{file}'"
    box.configure()

    def new_texts():
        texts = file.read_text().split("\0")[:-1]
        file.write_text("")
        return texts

    return new_texts


def hang_up(command):
    raise Cut


def check(box):
    """The exit status of `status --check`, and the word with which it describes the account."""
    outcome = box.cli("status", "--check")
    return outcome.status, outcome.out.split()[1].rstrip(",")


def test_status_follows_an_account_from_before_its_first_pass(new_box, wait):
    box = new_box()
    assert check(box) == (1, "stale") and not box.database.parent.exists()
    box.once()
    assert check(box) == (0, "learning")
    box.user.deliver(*many(spam, 12), to="junk")
    for number, message in enumerate(many(good, 45)):
        (box.folder / f"{number}.eml").write_bytes(message.raw)
    box.cli("train", *(f"--ham={path}" for path in box.folder.glob("*.eml")))
    box.once()
    since = box.status()["since"]
    wait(5 * MINUTE)
    box.once()
    assert check(box) == (0, "filtering") and box.status()["since"] == since
    wait(40 * DAY)
    assert check(box) == (1, "stale") and box.cli("status").status == 0
    assert box.status()["since"] == box.status()["last_success"]


@pytest.mark.parametrize(
    "pauses",
    [
        [5 * MINUTE] * 3,
        [HOUR] * 3,
        [DAY],
        [7 * DAY] * 2,
        [HOUR, 14 * HOUR, HOUR, 14 * HOUR, HOUR],  # not at night
        [DAY, DAY, MINUTE],  # and once by hand
    ],
)
def test_overdue_follows_the_schedule_of_cron(new_box, wait, pauses):
    box = new_box()
    box.once()
    for pause in pauses:
        wait(pause)
        box.once()
    wait(max(pauses) + MINUTE)
    assert check(box)[0] == 0
    wait(max(pauses) + 70 * MINUTE)
    assert check(box) == (1, "stale")


def test_one_outage_is_not_taken_for_the_schedule(new_box, wait):
    box = new_box()
    for pause in (0, 5 * MINUTE, 20 * HOUR, 5 * MINUTE):
        wait(pause)
        box.once()
    wait(2 * HOUR)
    assert check(box) == (1, "stale")


def test_a_refused_login_is_told_at_once_and_once_and_so_is_the_recovery(box, wait):
    texts = listen(box)
    (box.folder / "password").write_text("wrong")
    assert box.cli("run", "--once").status == 1
    [text] = texts()
    assert "mine" in text and "refused the login" in text
    since = box.status()["since"]
    wait(2 * DAY)
    box.cli("run", "--once")
    assert texts() == [] and check(box) == (1, "failing") and box.status()["since"] == since
    (box.folder / "password").write_text(PASSWORD)
    box.run()
    [text] = texts()
    assert "recovered" in text and check(box) == (0, "filtering")
    assert "resolved" in box.cli("status").out and box.status()["last_error"]["resolved"]


def test_other_failures_are_told_once_they_have_lasted_an_hour(box, wait):
    texts = listen(box)

    def told_after(seconds, is_down):
        wait(seconds)
        box.relay.before = hang_up if is_down else lambda command: None
        assert box.cli("run", "--once").status == is_down
        return len(texts())

    assert [told_after(25 * MINUTE, is_down) for is_down in (1, 1, 1, 0)] == [0, 0, 0, 0]
    assert [told_after(35 * MINUTE, is_down) for is_down in (1, 1, 1, 1, 0)] == [0, 0, 1, 0, 1]


def test_passes_that_are_killed_are_failures_and_are_told(box):
    texts, states = listen(box), []

    def killed_pass():
        def kill(command):
            states.append(HealthFile(box.database).read().condition)
            process.send_signal(signal.SIGKILL)
            raise Cut

        box.relay.before = kill
        process = subprocess.Popen(box.command("run", "--once"))
        assert process.wait() == -signal.SIGKILL

    killed_pass()
    assert states == ["filtering"]  # a pass that is still going is no failure
    assert check(box) == (1, "failing") and "never ended" in box.status()["last_error"]["message"]
    with HealthFile(box.database).editing() as health:
        health.began_at -= 2 * HOUR
    killed_pass()
    assert texts() == []  # one may have been the machine shutting down
    killed_pass()
    [text] = texts()
    assert "never ended" in text
    box.relay.before = lambda command: None
    box.once()
    [text] = texts()
    assert "recovered" in text and box.status()["last_error"]["resolved"]


def test_ctrl_c_is_no_failure(box, monkeypatch):
    monkeypatch.setattr(
        Pass, "run", lambda self, **_: signal.default_int_handler(signal.SIGINT, None)
    )
    assert "cancelled" in box.cli("run", "--once").err
    assert check(box) == (0, "filtering")


def test_a_fault_of_ours_is_recorded_and_debug_shows_where_it_is(box, monkeypatch):
    monkeypatch.setattr(Pass, "run", lambda self, **_: {}["private words"])
    outcome = box.cli("run", "--once")
    assert outcome.status == 1 and "private words" not in outcome.err
    assert check(box) == (1, "failing") and "KeyError" in box.status()["last_error"]["message"]
    assert "Traceback" in box.cli("run", "--once", "--debug").err


def test_a_damaged_database_is_shown_and_told(box, wait):
    texts = listen(box)
    box.database.write_bytes(b"not a database" * 1000)
    for pause in (0, 61 * MINUTE, 61 * MINUTE):
        wait(pause)
        box.cli("run", "--once")
    [text] = texts()
    assert "is damaged" in text and check(box) == (1, "failing")
    [account] = json.loads(box.cli("status", "--json").out)["accounts"]
    assert (account["state"], account["ready"]) == ("failing", False)


def test_a_failure_is_remembered_when_nothing_of_the_state_can_be_written(box):
    as_anyone = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    state = [box.database.parent, *box.database.parent.iterdir()]
    for path in state:
        path.chmod(0o500)
    subprocess.run([*as_anyone, *box.command("run", "--once")], capture_output=True)
    for path in state:
        path.chmod(0o700)
    assert check(box) == (1, "failing") and "writable" in box.status()["last_error"]["message"]
    box.once()
    assert check(box) == (0, "filtering") and not list(Path.home().glob(".imapspam*"))


def test_a_process_that_never_lets_go_of_the_account_is_a_failure(box, wait):
    texts = listen(box)
    with locked(box.database):
        assert box.once() == (0, "", "")
        wait(61 * MINUTE)
        assert box.cli("run", "--once").status == 1
    [text] = texts()
    assert "for over an hour" in text


@pytest.mark.parametrize("seconds_later, state", [(60, "failing"), (-60, "filtering")])
def test_an_error_that_the_first_release_stored_is_read(box, seconds_later, state):
    box.database.with_suffix(".health").unlink()
    error = {"time": time.time() + seconds_later, "message": "cannot connect to {here}"}
    box.sql("INSERT INTO notes VALUES ('last_error', ?)", json.dumps(error))
    assert box.status()["state"] == state
    assert box.status()["last_error"] == {**error, "resolved": state == "filtering"}


def test_a_damaged_record_of_health_stops_nothing(box):
    box.database.with_suffix(".health").write_bytes(b'{"said": "\xff"')
    box.once()
    assert check(box) == (0, "filtering")
    assert box.database.with_suffix(".health").stat().st_mode & 0o077 == 0


def test_doubtful_junk_is_listed_weekly_and_only_as_text(box, wait, monkeypatch):
    monkeypatch.chdir(box.folder)
    texts = listen(box)
    subject = "=?utf-8?q?$(touch_pwned)=1B[2J=0A~!touch_pwned_=E5=91=A8=E6=8A=A5?="
    box.user.deliver(good(1, Subject=subject), spam(1, Subject="plain spam"), to="junk")
    for _ in range(2):
        box.once()
        wait(3.6 * DAY)
    assert texts() == []
    box.run()
    [text] = texts()
    assert "$(touch pwned)" in text and "周报" in text and "plain spam" not in text
    assert "\x1b" not in text and "\n~" not in text and not Path("pwned").exists()
    wait(8 * DAY)
    box.once()
    assert texts() == []


@pytest.mark.parametrize(
    "command, problem",
    [
        ("exit 3", "status 3"),
        (["no-such-program"], "could not start"),
        ("sleep 60 | cat", "did not finish"),
    ],
)
def test_a_failing_command_fails_no_pass_and_is_tried_again(
    new_box, wait, monkeypatch, command, problem
):
    monkeypatch.setattr(notify, "COMMAND_SECONDS", 0.5 if "sleep" in command else 20)
    box = new_box()
    texts = listen(box)
    (box.folder / "password").write_text("wrong")
    box.cli("run", "--once")
    (box.folder / "password").write_text(PASSWORD)
    box.settings["notify_command"] = command
    box.configure()
    assert problem in box.once().err
    assert box.once().err == ""
    wait(16 * MINUTE)
    assert problem in box.once().err
    texts()
    listen(box)
    box.once()
    assert ["recovered" in text for text in texts()] == [True]


def test_a_list_is_run_without_a_shell(new_box):
    box = new_box()
    copy = "import sys; open(sys.argv[1], 'wb').write(sys.stdin.buffer.read())"
    box.settings["notify_command"] = [sys.executable, "-c", copy, str(box.folder / "$a b")]
    box.configure()
    (box.folder / "password").write_text("wrong")
    box.cli("run", "--once")
    assert "refused the login" in (box.folder / "$a b").read_text()


def test_lessons_without_an_account_filter_nothing(tmp_path):
    (tmp_path / "a.eml").write_bytes(spam(1).raw)
    cli("train", "--spam", tmp_path / "a.eml")
    outcome = cli("status", "--check")
    assert outcome.status == 1 and "imapspam init" in outcome.out


def test_status_gives_the_threshold_and_the_mail_that_is_set_aside(box):
    box.configure(filter={"threshold": 1.5})
    box.user.deliver(spam(1))
    box.relay.before = lambda command: "BODY.PEEK[]" in command and "NO cannot read it"
    box.once()
    status, out = box.status(), box.cli("status").out
    assert status["unreadable"] == 1 and status["threshold"]["value"] >= 1.5
    assert "threshold:     {value:+.2f}\n".format(**status["threshold"]) in out
    assert status["threshold"]["one_in"] > 1
    assert "1 that cannot be read" in out


def test_the_weekly_notice_has_nothing_dragged_and_nothing_twice(box, wait):
    texts = listen(box)
    twins = [good(number, From="pat@far.example", Subject="minutes") for number in (1, 2)]
    box.user.deliver(*twins, to="junk")
    box.delivered(good(3, Subject="dragged"))
    box.user.flag(good(3), b"$Junk")
    box.user.drag(good(3), "inbox", "junk")
    box.once()
    wait(8 * DAY)
    box.once()
    [text] = texts()
    assert (text.count("minutes"), text.count("dragged")) == (1, 0)
    for threshold in (9, 0.5):  # a change of mind in between must not list it again
        box.configure({"threshold": threshold})
        box.user.deliver(twins[0]._replace(raw=b"Received: again\r\n" + twins[0].raw), to="junk")
        wait(8 * DAY)
        box.once()
    assert texts() == []
