"""The stored model depends on the set of its lessons alone, and format 1 is brought up to date."""

import gzip
import random
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from imapspam.errors import StoreError
from imapspam.scoring.splitting import Splitting
from imapspam.scoring.verdict import Totals
from imapspam.store import ledger_schema
from imapspam.store import lessons as stored_lessons
from imapspam.store.database import open_database
from imapspam.store.export import export_lines
from imapspam.store.lessons import Lessons
from imapspam.store.readiness import read_threshold
from imapspam.store.records import Lesson, Origin
from tests.support import today
from tests.support.mail import good, many, novel, spam
from tests.support.models import documents, fitted, junked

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


@pytest.mark.parametrize("source", [Origin.USER, Origin.SLIP])
def test_dragging_there_and_back_changes_nothing(new_database, source):
    database = filled(new_database("a"))
    before = behaviour(database)
    assert behaviour(teach(database, KEPT[:40], "spam", source)) != before
    assert behaviour(teach(database, KEPT[:40], "ham")) == before


def test_a_slip_is_counted_but_teaches_nothing(new_database):
    database, extra = filled(new_database("a")), many(novel, 12)
    before = behaviour(database)
    teach(teach(database, extra, "spam", Origin.SLIP), extra, "ham", Origin.SETTLED)
    assert (behaviour(database), Lessons(database).model.totals[:2]) == (before, (42, 80))
    assert junked(Lessons(database).model, [novel(1)]) == []
    assert junked(Lessons(teach(database, extra, "spam")).model, [novel(1)]) == ["novel-1"]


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
    assert (model.totals, model.history.counts, model.state.contested) == (Totals(), {}, 0)
    assert len(Lessons(database).documents(mail.key for mail in JUNK)) == len(JUNK)


@pytest.mark.parametrize("method", ["weighted", "bayes"])
def test_a_second_opinion_forgets_the_messages_own_lesson(new_database, monkeypatch, method):
    missed = today.pitch(900)
    database = teach(filled(new_database("a")), [missed], "ham", Origin.SETTLED)
    lessons = Lessons(database)
    own = lessons.documents([missed.key])
    second = lessons.second_opinions(own, method, None)[missed.key]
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
        assert all(document.sender for document in lessons.all_documents())
        assert read_threshold(database, None).value < 1
        assert junked(lessons.model, [spam(7), good(7)]) == ["spam-7"]
    assert (format_1.read_bytes() == before) == (mode != "write")
    assert sql(format_1, "PRAGMA user_version") == [(2 if mode == "write" else 1,)]


def test_a_damaged_database_of_format_1_is_left_untouched(format_1):
    sql(format_1, "UPDATE documents SET checksum = 0 WHERE rowid = 30")
    before = format_1.read_bytes()
    with pytest.raises(StoreError, match="is damaged"), open_database(format_1):
        pass
    assert format_1.read_bytes() == before


def test_a_migration_that_fails_at_its_end_changes_nothing(format_1, monkeypatch):
    before = format_1.read_bytes()
    monkeypatch.setattr(ledger_schema, "FROM_FORMAT_1", ("SELECT * FROM nowhere",))
    with pytest.raises(StoreError), open_database(format_1):
        pass
    assert format_1.read_bytes() == before


def test_facts_that_old_lessons_lack_do_not_count_against_new_mail(format_1):
    with open_database(format_1) as database:
        model = Lessons(teach(database, JUNK, "spam")).model
    assert max(model.state.sender_weights.effects.values()) == 0


def test_words_that_old_lessons_lack_count_less_until_good_mail_has_them():
    [thai] = documents([spam(1, body="ขอบคุณสำหรับข้อความของคุณ")])
    assert thai.splitting == Splitting.NEW
    junk = [(document, "spam") for document in (thai, *documents(many(spam, 12)))]

    def score(*splittings):
        kept = zip(documents(many(good, len(splittings))), splittings, strict=True)
        model = fitted(junk + [(replace(d, splitting=how), "ham") for d, how in kept])
        return model.scores([thai], "weighted", None)[0].value

    usual = score(*[Splitting.NEW] * 80)
    assert score(*[Splitting.OLD] * 80) < usual - 0.5
    assert score(*[Splitting.OLD, Splitting.NEW] * 40) > usual - 0.1
