"""The database under damage, a full disk, a kill, a backup and its size limit."""

import gzip
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from imapspam.store import lessons
from imapspam.store.database import locked
from imapspam.text.envelope import read_envelope
from tests.support.box import cli
from tests.support.mail import good, many, spam

FIXTURES = Path(__file__).parent / "fixtures"


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def flip_a_count(box):
    [(rows,)] = box.sql("SELECT substr(keys, 1, 32) FROM counts WHERE name = 'tokens'")
    overwrite(box.database, box.database.read_bytes().index(rows), b"\xff")


DAMAGE = {
    "garbage": lambda box: box.database.write_bytes(b"not a database" * 999),
    "cut short": lambda box: os.truncate(box.database, 40_000),
    "a bad page": lambda box: overwrite(box.database, 5 * 16384, b"\xa5" * 16384),
    "a flipped count": flip_a_count,
    "another program's": lambda box: box.sql("PRAGMA application_id = 7"),
    "newer": lambda box: box.sql("PRAGMA user_version = 99"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_database_is_refused_and_left_untouched(box, damage):
    DAMAGE[damage](box)
    before = box.database.read_bytes()
    box.user.deliver(spam(1))
    for command in (["run", "--once"], ["export"], ["backup", box.folder / "copy"]):
        outcome = box.cli(*command)
        assert (
            outcome.status == 1
            and ("upgrade" if damage == "newer" else "is damaged") in outcome.err
        )
    assert box.database.read_bytes() == before
    assert box.user.where(spam(1)) == ["inbox"]


def pending_work(box):
    box.user.drag(good(1000), "inbox", "junk")
    box.user.deliver(*many(spam, 150, start=1))
    return box.export()


def assert_recovers(box, before):
    assert box.export() == before
    assert len(box.user.rows("junk")) == 13
    box.run()
    assert (box.learned(), len(box.user.rows("junk"))) == ((1, -1), 163)


def test_a_full_disk_loses_nothing(box):
    before, size = pending_work(box), box.database.stat().st_size
    done = subprocess.run(
        box.command("run", "--once"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "disk has room" in done.stderr
    assert_recovers(box, before)


def test_a_read_only_folder_loses_nothing(box):
    before = pending_work(box)
    # Root ignores permissions unless it gives that power up.
    as_anyone = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    box.database.parent.chmod(0o500)
    done = subprocess.run(
        [*as_anyone, *box.command("run", "--once")], capture_output=True, text=True
    )
    box.database.parent.chmod(0o700)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "is writable" in done.stderr
    assert_recovers(box, before)


KILLED_IN_A_WRITE = """
import os, sys
from imapspam.cli.app import invoke
from imapspam.store.ledger import Ledger
def die(ledger, *arguments):
    ledger._db.rows("PRAGMA cache_size = 1")
    ledger._db.rows("UPDATE documents SET body = zeroblob(9000)")  # reaches the file itself
    os.kill(os.getpid(), 9)
Ledger.save_cursors = die
invoke(sys.argv[1:])
"""


def test_a_kill_during_a_write_loses_nothing_and_frees_the_lock(box):
    before = pending_work(box)
    done = subprocess.run(
        [sys.executable, "-c", KILLED_IN_A_WRITE, "--config", box.config, "run", "--once"]
    )
    assert done.returncode == -signal.SIGKILL and Path(f"{box.database}-journal").exists()
    assert_recovers(box, before)


def test_a_pass_gives_way_to_one_that_holds_the_lock(box):
    box.user.deliver(spam(1))
    with locked(box.database):
        done = subprocess.run(box.command("run", "--once"), capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert box.user.where(spam(1)) == ["inbox"]


def test_backup_and_restore(box):
    copy, before = box.folder / "copy", box.export()
    with locked(box.database):
        assert box.cli("backup", copy).status == 0
    assert box.cli("backup", copy).status == 2
    box.user.drag(good(1000), "inbox", "junk")
    box.once()
    later = box.export()
    (box.folder / "bad").write_bytes(copy.read_bytes()[:50_000])
    assert box.cli("restore", box.folder / "bad").status == 1
    assert box.export() == later
    aside = box.cli("restore", copy).out.split()[-1]
    assert box.export() == before
    box.run()  # catches up with the mailbox
    assert box.export() == later
    box.database.write_bytes(b"garbage" * 999)
    assert box.cli("restore", aside).status == 0
    assert box.export() == later
    assert {path.stat().st_mode & 0o077 for path in (copy, *(box.folder / "state").rglob("*"))} == {
        0
    }


def test_the_model_forgets_the_oldest_settled_lessons_exactly(new_box, monkeypatch):
    box, fresh = new_box().train(), new_box(name="fresh")
    (box.folder / "trained.eml").write_bytes(good(1).raw)
    box.cli("train", "--ham", box.folder / "trained.eml")
    monkeypatch.setattr(lessons, "MAX_LESSONS", 3)
    box.user.drag(spam(1000), "junk", "inbox")
    box.configure({"settle_days": 0})
    for number in (2, 3):
        box.user.deliver(good(number), flags=[b"\\Seen"])
        box.once()
        box.once()
    survivors = {row[0] for row in box.sql("SELECT identity FROM lessons WHERE label = 'spam'")}
    fresh.user.deliver(
        *(m for m in many(spam, 12) if read_envelope(m.raw).identity in survivors), to="junk"
    )
    fresh.user.deliver(good(1), spam(1000), good(3))
    fresh.once()
    assert box.export() == fresh.export()


def test_train_does_not_replace_the_first_run(new_box):
    box = new_box().fill()
    (box.folder / "one.eml").write_bytes(good(1000).raw)
    box.cli("train", "--spam", box.folder / "one.eml")
    box.user.deliver(spam(1))
    box.run()
    assert (box.learned(), box.user.where(spam(1))) == ((1, -1), ["inbox"])


def test_a_database_of_format_1_opens_whole(tmp_path):
    """The fixture holds the first run of `Box.fill`, one rescue, and one drag into Junk."""
    config = tmp_path / "config.toml"
    config.write_text('state_dir = "."')
    (tmp_path / "stored").write_bytes(
        gzip.decompress((FIXTURES / "format-1.sqlite3.gz").read_bytes())
    )
    assert cli("--config", config, "restore", tmp_path / "stored").status == 0
    assert (
        cli("--config", config, "export").out
        == gzip.decompress((FIXTURES / "format-1.export.gz").read_bytes()).decode()
    )
    [status] = cli("--config", config, "status", "--json").json()["accounts"]
    assert (status["spam"], status["ham"]) == (13, 45)
    assert (
        cli("--config", config, "classify", "--json", "-", stdin=good(7).raw).json()[0]["verdict"]
        == "ham"
    )
    (tmp_path / "known.eml").write_bytes(spam(1001).raw)
    assert (
        "12 spam and 46 good"
        in cli("--config", config, "train", "--ham", tmp_path / "known.eml").out
    )
    with closing(sqlite3.connect(tmp_path / "default.sqlite3")) as connection:
        assert connection.execute(
            "SELECT count(*) FROM messages WHERE state = 'rescued'"
        ).fetchone() == (1,)


def test_a_rescue_outlives_restoring_an_older_backup(box):
    box.cli("backup", box.folder / "copy")
    box.user.deliver(spam(1))
    box.once()
    box.user.drag(spam(1), "junk", "inbox")
    box.once()
    box.cli("restore", box.folder / "copy")
    box.run()
    assert box.user.where(spam(1)) == ["inbox"]
