"""`train`, `classify`, `tokens` and `evaluate`, with no config and no server."""

import csv
import mailbox
import subprocess

import pytest

from imapspam.evaluation.corpus import Entry
from imapspam.evaluation.measures import Result, measures
from imapspam.scoring.verdict import Score
from tests.support.box import PROGRAM, cli
from tests.support.mail import good, many, spam


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(folder, mail):
    folder.mkdir(exist_ok=True)
    for message in mail:
        (folder / f"{message.key}.eml").write_bytes(message.raw)
    return folder


def totals():
    [account] = cli("status", "--json").json()["accounts"]
    return account["spam"], account["ham"]


@pytest.fixture
def trained(tmp_path):
    cli(
        "train",
        "--spam",
        save(tmp_path / "s", many(spam, 10)),
        "--ham",
        save(tmp_path / "h", many(good, 10)),
    )
    assert totals() == (10, 10)


def test_a_message_counts_once_in_any_container(tmp_path, trained):
    before = cli("export").out
    for box in (mailbox.mbox("spam.mbox"), mailbox.Maildir("maildir")):
        for message in many(spam, 10):
            box.add(message.raw.replace(b"\r\n", b"\n"))
        box.close()
    mailbox.Maildir("maildir").add_folder("Other").add(good(1).raw)
    (tmp_path / "maildir/dovecot-uidlist").write_text("3 V1 N1")
    assert (
        "read 20 messages and learned 0"
        in cli("train", "--spam", "spam.mbox", "--spam", "maildir").out
    )
    assert cli("export").out == before
    assert cli("classify", "--json", "spam.mbox").json()[9]["path"] == "spam.mbox#10"


def test_training_under_the_other_label_relabels(trained):
    before = cli("export").out
    cli("train", "--ham", "s/spam-1000.eml")
    assert totals() == (9, 11)
    cli("train", "--spam", "s/spam-1000.eml")
    assert cli("export").out == before


def test_text_files_differ_by_content_not_by_encoding(tmp_path):
    for name, text, encoding in (
        ("a", "明天下午开会讨论项目进展", "utf-8-sig"),
        ("b", "明天下午开会讨论项目进展\r\n", "gbk"),
        ("c", "明天下午开会讨论项目进展", "utf-16"),
        ("d", "other", "ascii"),
    ):
        (tmp_path / f"{name}.txt").write_bytes(text.encode(encoding))
    cli("train", *(word for name in "abcd" for word in ("--ham", f"{name}.txt")))
    assert totals() == (0, 2)
    assert "word\t开会讨论\t0\t1\t0\t1" in cli("export").out


@pytest.mark.parametrize("method", ["weighted", "graham", "joint", "bayes"])
def test_classify_files_and_standard_input_by_any_method(tmp_path, trained, method):
    (tmp_path / "c.toml").write_text(f'[filter]\nmethod = "{method}"')
    save(tmp_path, [good(1)])
    results = cli(
        "--config", "c.toml", "classify", "--json", "good-1.eml", "-", stdin=spam(1).raw
    ).json()
    assert [(result["path"], result["verdict"]) for result in results] == [
        ("good-1.eml", "ham"),
        ("-", "spam"),
    ]


def test_worker_processes_give_the_same_model(tmp_path, monkeypatch):
    folder = save(tmp_path / "s", many(spam, 400))
    subprocess.run([*PROGRAM, "train", "--spam", folder], check=True, capture_output=True)
    parallel = cli("export").out
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    (tmp_path / "c.toml").write_text('state_dir = "serial"')
    cli("--config", "c.toml", "train", "--spam", folder)
    assert (
        parallel.startswith("lessons\t400\t0")
        and cli("--config", "c.toml", "export").out == parallel
    )


def test_files_that_are_not_mail(tmp_path, trained):
    (tmp_path / "s/photo.png").write_bytes(b"\x89PNG\0\0")
    in_a_folder = cli("train", "--spam", "s")
    assert in_a_folder.status == 0 and "skipped 1: 1 not mail" in in_a_folder.err
    for path in ("s/photo.png", "missing"):
        named = cli("train", "--spam", path)
        assert named.status == 2 and path in named.err
    assert totals() == (10, 10)


def test_tokens_and_explain_a_file(trained):
    assert {"subject:hello", "cheap"} <= set(
        cli("tokens", "-", stdin=b"Subject: Hello\n\ncheap").out.split("\n")
    )
    found = cli("explain", "--json", "s/spam-1000.eml").json()
    assert (found["verdict"], found["learned_as"]) == ("spam", "spam")
    assert all(clue["spam"] > clue["ham"] for clue in found["spam_clues"]) and found["spam_clues"]


@pytest.fixture
def index(tmp_path):
    mail = [m for pair in zip(many(spam, 30), many(good, 30), strict=True) for m in pair]
    mail[0] = spam(1000, Subject="<script>alert(1)</script>")
    save(tmp_path / "data", mail)
    (tmp_path / "full").mkdir()
    lines = [f"{'spam' if m.key[0] == 's' else 'ham'} ../data/{m.key}.eml\n" for m in mail]
    (tmp_path / "full/index").write_text("".join(lines))
    return tmp_path / "full/index"


def read_scores():
    with open("scores.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_evaluate_scores_before_it_learns(tmp_path, index):
    out = cli(
        "evaluate", index, "--limit", 50, "--scores", "scores.csv", "--report", "page.html"
    ).out
    rows = read_scores()
    assert len(rows) == 50 and "1-ROCA" in out
    assert rows[0] == {
        "path": "../data/spam-1000.eml",
        "label": "spam",
        "score": "0.0",
        "verdict": "unsure",
    }
    assert [row["verdict"] for row in rows[-2:]] == ["spam", "ham"]
    page = (tmp_path / "page.html").read_text()
    assert page.count("<figure") == 3 and "&lt;script&gt;" in page and "<script" not in page
    assert not (tmp_path / "home/XDG_DATA_HOME").exists()


def test_evaluate_scores_as_the_live_filter_does(index, trained):
    index.write_text(
        "".join(f"spam ../s/spam-{n}.eml\nham ../h/good-{n}.eml\n" for n in range(1000, 1010))
        + "spam ../data/spam-1020.eml\n" * 2
    )
    cli("evaluate", index, "--train", 20, "--scores", "scores.csv")
    [live] = cli("classify", "--json", "data/spam-1020.eml").json()
    assert [float(row["score"]) for row in read_scores()] == [live["score"]] * 2


def test_an_index_as_people_save_it(index):
    clean = cli("evaluate", index).out
    text = (
        index.read_text().replace("spam ", "SPAM\t").replace("/", "\\").replace("\n", " \r\n\r\n")
    )
    index.write_bytes(text.encode("utf-16"))
    assert cli("evaluate", index).out == clean


@pytest.mark.parametrize(
    ("line", "complaint"),
    [("junk ../data/x", "line 61 is 'junk"), ("ham gone", "line 61: there is no file gone")],
)
def test_a_bad_index_line_is_named(index, line, complaint):
    index.write_text(index.read_text() + line)
    outcome = cli("evaluate", index)
    assert outcome.status == 2 and complaint in outcome.err


def test_measures_on_paper():
    scores = [
        ("spam", 3, "spam"),
        ("spam", 1, "unsure"),
        ("spam", 2, "spam"),
        ("ham", 2, "spam"),
        ("ham", -1, "ham"),
    ]
    found = measures(
        [Result(Entry(None, label), Score(value, verdict)) for label, value, verdict in scores]
    )
    # Of six pairs, one is misranked and one is tied. Losing nothing misses the two at or below 2.
    assert list(found.values()) == pytest.approx(
        [3 / 5, 2 / 3, 2 / 3, 1 / 2, 2 / 3, 1.5 / 6, 2 / 3]
    )
