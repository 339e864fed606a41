"""The four methods, against examples worked out on paper."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imapspam.scoring.clues import explain
from imapspam.scoring.document import make_document
from imapspam.scoring.fitting import suspects
from imapspam.scoring.table import Run, Table
from imapspam.scoring.verdict import calibrate
from imapspam.text.tokens import Tokens, tokenize
from tests.support import today
from tests.support.mail import good, many, spam
from tests.support.models import documents, fitted, model_of


def document(text):
    return make_document(tokenize(text.encode()))


@pytest.fixture(scope="module")
def model():
    """Spam has 5 words in 2 messages, and good mail 6 in 3. `a` is too short to count."""
    texts = [
        ("buy pills pills", "spam"),
        ("buy now a", "spam"),
        ("meet now", "ham"),
        ("meet later", "ham"),
        ("buy lunch", "ham"),
    ]
    return fitted([(document(text), label) for text, label in texts])


def odds(model, text, method):
    return math.exp(model.scores([document(text)], method, None)[0].value)


def test_graham(model):
    # buy: 1 / (1/3). pills: (1/2) / 0.01, once. meet: 0.01 / (2/3). Unknown: 0.4 / 0.6.
    assert odds(model, "buy pills pills meet unknown a", "graham") == pytest.approx(
        3 * 50 * 0.015 * 2 / 3
    )
    [verdict] = model.scores([document("buy pills meet unknown")], "graham", None)
    assert verdict.verdict == "unsure"  # a probability of 0.6


def test_graham_takes_the_fifteen_words_farthest_from_even(model):
    unknown = " ".join(f"word{n}" for n in range(30))
    assert odds(model, f"{unknown} pills meet", "graham") == pytest.approx(
        50 * 0.015 * (2 / 3) ** 13
    )


def test_joint_and_bayes(model):
    # buy: (2/5) / (1/6). pills: (2/5) / (1/6), twice. meet: (1/5) / (2/6).
    expected = 2.4**3 * 0.6
    assert odds(model, "buy pills pills meet unknown", "joint") == pytest.approx(expected)
    assert odds(model, "buy pills pills meet unknown", "bayes") == pytest.approx(expected * 2 / 3)


@pytest.mark.parametrize(
    ("word", "ratio", "verdict"), [("pills", 2.4, "spam"), ("meet", 0.6, "ham")]
)
def test_five_thousand_words_do_not_underflow(model, word, ratio, verdict):
    [result] = model.scores([document(f"{word} " * 5000)], "joint", None)
    assert result == (pytest.approx(5000 * math.log(ratio)), verdict)


def test_weighted():
    first, second = (make_document(Tokens(set(), {word}, set(), b"", Counter())) for word in "xy")
    model = fitted([(first, "spam"), (second, "ham")])
    # The token's strength is sqrt(0.28 / 15). Its rates are 1/2 and 0, with a floor of 0.03.
    # Alone, each lesson scores zero. Its step is the largest allowed.
    expected = 0.28 / 15 * (math.log(0.53 / 0.03) + 4)
    assert model.scores([first], "weighted", None)[0].value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("method", ["weighted", "graham", "joint", "bayes"])
def test_the_parts_of_an_explanation_add_up_to_the_score(method):
    model = model_of(today.spam_mail(30), today.good_mail(60))
    for mail in (today.imitation("code", 900), today.notice("code", 900), today.scam(900)):
        found = explain(model, tokenize(mail.raw), method, None)
        assert [found.score] == model.scores(documents([mail]), method, None)
        assert sum(part.effect for part in found.parts) == pytest.approx(found.score.value)
        assert (found.score.verdict == "spam") == (found.score.value > found.threshold)


def test_an_explanation_names_what_is_known_of_the_sender():
    model = model_of([today.imitation("code", n) for n in range(14)], many(today.letter, 45))
    fake, real = (
        dict(explain(model, tokenize(mail.raw), "weighted", None).parts)
        for mail in (today.imitation("code", 900), today.notice("code", 900))
    )
    assert fake["wording"] > 1 and fake["sending software and route"] > 0
    credit = "it is proven to come from a well-known domain"
    assert real["wording"] > 1 and real[credit] <= -1.5 and credit not in fake


def threshold_for(spam_scores, good_scores=(-2.0,) * 100):
    return calibrate(spam_scores, good_scores).fitted


def test_the_threshold_follows_the_median_spam_within_bounds():
    least = 0.3 + 0.5 / (1 + 100 / 25)
    assert threshold_for([0.0, 1.0, 9.0] * 20) == pytest.approx(least + 0.35 * 1)
    assert threshold_for([-1.0]) == pytest.approx(least)
    assert threshold_for([9.0] * 40) == pytest.approx(least + 0.35 * 2.5 * math.sqrt(1 / 2))


def test_a_few_odd_lessons_do_not_move_the_threshold():
    odd = threshold_for([-3.0] * 5 + [2.0] * 15, [4.0] * 5 + [-2.0] * 95)
    assert odd == threshold_for([2.0] * 20)


def test_spam_that_swamps_the_good_lessons_raises_the_threshold():
    even, triple, swamped = (threshold_for([1.0] * count) for count in (100, 300, 2000))
    assert even == triple < swamped - 1


def test_a_configured_threshold_moves_the_measured_one():
    calibration = calibrate([2.0], [n / 100 for n in range(-50, 49)])
    low, default, high = (calibration.threshold(setting) for setting in (0.1, 0.5, 0.9))
    assert 0 < low < default == calibration.threshold(None) < high
    assert (calibration.one_in(0.395), calibration.one_in(high)) == (10, 100)


@given(st.lists(st.dictionaries(st.integers(0, 40), st.integers(-2, 2)), max_size=12))
def test_a_table_is_the_sum_of_its_changes(changes):
    table, expected = Table(1), Counter()
    for change in changes:
        keys = sorted(change)
        table.add(
            Run(
                np.array(keys, np.uint32),
                np.array([change[k] for k in keys], np.int32).reshape(-1, 1),
            )
        )
        expected.update(change)
    assert table.lookup(np.arange(41, dtype=np.uint32))[:, 0].tolist() == [
        expected[k] for k in range(41)
    ]


def test_screening_finds_a_campaign_in_the_inbox():
    inbox = documents([*many(spam, 5, start=1), *many(good, 50)])
    assert suspects(documents(many(spam, 20)), inbox) == set(range(5))


def test_screening_tells_a_real_code_from_its_imitation():
    inbox = documents([today.imitation("code", 99), today.notice("code", 99)])
    inbox += documents(many(today.letter, 50))
    assert suspects(documents([today.imitation("code", n) for n in range(14)]), inbox) == {0}


def test_the_subject_is_cut_into_grams_like_the_text():
    model = model_of([spam(n, Subject="watchmakers") for n in range(20)], many(good, 50))
    like, unlike = (
        make_document(tokenize(f"Subject: {subject}\n\n".encode())._replace(headers=set()))
        for subject in ("watchmaker", "zzzzzzzzzz")
    )
    high, low = model.scores([like, unlike], "weighted", None)
    assert high.value > 0.2 and low.value == 0
