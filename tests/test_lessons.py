"""The stored model depends only on the set of its lessons, and old formats are migrated."""

import gzip
import random
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from imapspam.errors import StoreError
from imapspam.scoring.verdict import Totals
from imapspam.store import lessons as stored_lessons
from imapspam.store import migration
from imapspam.store.database import open_database
from imapspam.store.ledger import Ledger
from imapspam.store.lessons import Lessons, export_lines
from imapspam.store.readiness import OWN_SERVERS, read_threshold
from imapspam.store.records import Lesson, Origin
from tests.support import today
from tests.support.mail import good, many, novel, spam
from tests.support.models import documents, junked

FIXTURES = Path(__file__).parent / "fixtures"
JUNK, KEPT = today.spam_mail(30), today.good_mail(80)
PROBES = documents([*today.spam_mail(20, start=500), *today.good_mail(20, start=500)])


@pytest.fixture
def new_database(tmp_path):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(open_database(tmp_path / name))


def teach(database, mail, label, source=Origin.USER):
    lessons = Lessons(database)
    with database.transaction():
        lessons.keep_documents(dict(zip((m.key for m in mail), documents(mail), strict=True)))
        lessons.teach([Lesson(item.key, label, source) for item in mail])
        lessons.save()
    return database


def filled(database):
    return teach(teach(database, JUNK, "spam"), KEPT, "ham")


def withdraw(database, mail):
    lessons = Lessons(database)
    with database.transaction():
        lessons.withdraw(item.key for item in mail)
        lessons.save()


def behaviour(database):
    return Lessons(database).model.scores(PROBES, "weighted", None), read_threshold(database, None)


def test_the_order_of_the_lessons_does_not_matter(new_database):
    work = [(mail, "spam") for mail in JUNK] + [(mail, "ham") for mail in KEPT]
    random.Random(1).shuffle(work)
    shuffled = new_database("shuffled")
    for start in range(0, len(work), 10):
        for label in ("ham", "spam"):
            teach(shuffled, [mail for mail, its in work[start : start + 10] if its == label], label)
    assert behaviour(shuffled) == behaviour(filled(new_database("plain")))


def test_dragging_there_and_back_changes_nothing(new_database):
    database = filled(new_database("a"))
    before = behaviour(database)
    assert behaviour(teach(database, KEPT[:40], "spam")) != before
    assert behaviour(teach(database, KEPT[:40], "ham")) == before


def test_a_new_reading_takes_the_place_of_a_lessons_document(new_database):
    database, plain = new_database("a"), filled(new_database("plain"))
    lessons = Lessons(database)
    outdated = [replace(document, reading=1) for document in documents(many(novel, 5))]
    with database.transaction():
        lessons.keep_documents(dict(zip((m.key for m in JUNK), outdated, strict=False)))
    lessons = Lessons(filled(database))
    assert behaviour(database) != behaviour(plain)
    with database.transaction():
        lessons.replace_documents(dict(zip((m.key for m in JUNK), documents(JUNK), strict=True)))
        lessons.save()
    assert behaviour(database) == behaviour(plain)
    assert lessons.all() == Lessons(plain).all()
    assert list(export_lines(lessons)) == list(export_lines(Lessons(plain)))


def test_the_mailboxs_own_server_is_stored(new_database):
    assert OWN_SERVERS.read(filled(new_database("a"))) == ("example.com",)
    assert OWN_SERVERS.read(teach(new_database("b"), many(good, 20), "ham")) == ()


def test_a_large_model_learns_a_drag_at_once_and_refits_after_ten(new_database, monkeypatch):
    monkeypatch.setattr(stored_lessons, "ALWAYS_REFITTED", 0)
    junk, drags = today.spam_mail(60), many(novel, 10)
    database = teach(teach(new_database("a"), junk, "spam"), KEPT, "ham")
    threshold = read_threshold(database, None)
    assert junked(Lessons(teach(database, drags[:1], "spam")).model, [novel(1)]) == ["novel-1"]
    assert read_threshold(database, None) == threshold
    for drag in drags[1:]:
        teach(database, [drag], "spam")
    at_once = teach(teach(new_database("b"), junk + drags, "spam"), KEPT, "ham")
    assert behaviour(database) == behaviour(at_once)


def test_withdrawing_every_lesson_leaves_nothing(new_database, monkeypatch):
    database = teach(filled(new_database("a")), KEPT[:10], "spam")
    assert Lessons(database).model.fitted.whole().rows.any(axis=0).all()
    monkeypatch.setattr(Lessons, "_needs_refit", lambda _: False)  # a refit would hide leftovers
    withdraw(database, JUNK + KEPT)
    model = Lessons(database).model
    assert [len(table.whole().keys) for table in (model.tokens, model.fitted, model.words)] == [
        0
    ] * 3
    assert (model.totals, model.state.contested) == (Totals(), 0)
    assert len(Lessons(database).documents(mail.key for mail in JUNK)) == len(JUNK)


@pytest.mark.parametrize("method", ["weighted", "bayes"])
def test_a_second_opinion_forgets_the_messages_own_lesson(new_database, monkeypatch, method):
    missed = today.pitch(900)
    database = teach(filled(new_database("a")), [missed], "ham", Origin.SETTLED)
    lessons = Lessons(database)
    own = lessons.documents([missed.key])
    second = lessons.scores_without(own, {missed.key: [missed.key]}, method, None)[missed.key]
    assert second.verdict == "spam"
    assert second.value > lessons.model.scores(list(own.values()), method, None)[0].value
    monkeypatch.setattr(Lessons, "_needs_refit", lambda _: False)
    withdraw(database, [missed])
    assert [second] == Lessons(database).model.scores(list(own.values()), method, None)


@pytest.fixture
def format_1(tmp_path):
    """The fixture holds the first run of `Box.fill`, one rescue, and one drag into Junk."""
    path = tmp_path / "old.sqlite3"
    path.write_bytes(gzip.decompress((FIXTURES / "format-1.sqlite3.gz").read_bytes()))
    return path


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("mode", ["write", "read", "scratch"])
def test_format_1_keeps_its_counts_and_gains_senders_and_a_threshold(format_1, mode):
    before = format_1.read_bytes()
    with open_database(format_1, mode) as database:
        lessons = Lessons(database)
        exported = gzip.decompress((FIXTURES / "format-1.export.gz").read_bytes()).decode()
        assert list(export_lines(lessons)) == exported.splitlines()
        assert all(document.provenance.address for document in lessons.all_documents())
        assert {document.reading for document in lessons.all_documents()} == {1}
        assert read_threshold(database, None)
        assert junked(lessons.model, [spam(7), good(7)]) == ["spam-7"]
    assert (format_1.read_bytes() == before) == (mode != "write")
    assert sql(format_1, "PRAGMA user_version") == [(3 if mode == "write" else 1,)]


def test_a_damaged_database_of_format_1_is_left_untouched(format_1):
    sql(format_1, "UPDATE documents SET checksum = 0 WHERE rowid = 30")
    before = format_1.read_bytes()
    with pytest.raises(StoreError, match="is damaged"), open_database(format_1):
        pass
    assert format_1.read_bytes() == before


def test_a_migration_that_fails_at_its_end_changes_nothing(format_1, monkeypatch):
    before = format_1.read_bytes()
    monkeypatch.setattr(migration, "MESSAGES", "SELECT * FROM nowhere")
    with pytest.raises(StoreError), open_database(format_1):
        pass
    assert format_1.read_bytes() == before


def test_old_lessons_say_nothing_about_the_mailboxs_server(format_1):
    with open_database(format_1) as database:
        assert junked(Lessons(teach(database, JUNK, "spam")).model, [today.notice("code", 1)]) == []
        assert OWN_SERVERS.read(teach(database, KEPT[:30], "ham")) == ("example.com",)


@pytest.fixture
def format_2(tmp_path):
    """The fixture holds a first run, a rescue, a drag, and a slip of twelve letters."""
    path = tmp_path / "old.sqlite3"
    path.write_bytes(gzip.decompress((FIXTURES / "format-2.sqlite3.gz").read_bytes()))
    return path


@pytest.mark.parametrize("mode", ["write", "read", "scratch"])
def test_format_2_keeps_its_counts_and_learns_who_is_established(format_2, mode):
    before = format_2.read_bytes()
    with open_database(format_2, mode) as database:
        lessons = Lessons(database)
        exported = gzip.decompress((FIXTURES / "format-2.export.gz").read_bytes()).decode()
        assert list(export_lines(lessons)) == exported.splitlines()
        assert {document.reading for document in lessons.all_documents()} == {2}
        senders = map(lessons.model.sender_of, lessons.all_documents())
        # The bank sent two codes, of which one was relayed.
        assert [s.address for s in senders if s.established] == ["login@bank.example.org"]
        assert sum(lesson[1:] == ("spam", Origin.SLIP) for lesson in lessons.all()) == 12
        assert junked(lessons.model, [today.scam(7), today.letter(7)]) == ["mail-scam-7"]
    assert (format_2.read_bytes() == before) == (mode != "write")


def test_the_ledger_of_format_2_learns_who_was_relayed(format_2):
    with open_database(format_2) as database:
        records = Ledger(database).sent_by(["login@bank.example.org"], [])
    senders = {(r.envelope.sender_name == "Pat via Bank", r.envelope.relayed) for r in records}
    assert senders == {(True, True), (False, False)}


def test_the_lessons_of_format_2_can_be_unlearned_exactly(format_2):
    with open_database(format_2) as database, database.transaction():
        lessons = Lessons(database)
        lessons.withdraw(lesson.identity for lesson in lessons.all())
        assert not any(
            table.whole().keys.size for table in (lessons.model.tokens, lessons.model.fitted)
        )
