"""The four methods, against examples worked out on paper."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imapspam.scoring.document import make_document
from imapspam.scoring.model import Batch, Model
from imapspam.scoring.screening import suspects
from imapspam.scoring.table import Run, Table
from imapspam.scoring.verdict import Totals
from imapspam.scoring.weighted import score
from imapspam.text.tokens import Tokens, tokenize
from tests.support.mail import good, many, spam


def document(text):
    return make_document(tokenize(text if isinstance(text, bytes) else text.encode()))


def taught(lessons):
    model = Model()
    batch = Batch(model, [item for item, _ in lessons])
    steps = [batch.learn(index, label) for index, (_, label) in enumerate(lessons)]
    batch.commit()
    return model, steps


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
    return taught([(document(text), label) for text, label in texts])[0]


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
    model, steps = taught([(first, "spam"), (second, "ham")])
    assert steps == [3, 3]  # a surprise of 1, over the least size that a message counts as
    # x = sqrt(0.29 / 25); the rates are 1/2 and 0, with a floor of 0.025; the weight is 3x.
    expected = 0.29 / 25 * (math.log(0.525 / 0.025) + 3)
    assert model.scores([first], "weighted", None)[0].value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("spam_count", "ham_count", "verdict"),
    [(1000, 1000, "spam"), (10, 10, "unsure"), (1000, 50, "unsure"), (9, 0, "unsure")],
)
def test_few_or_swamped_good_lessons_make_it_cautious(spam_count, ham_count, verdict):
    assert score(0.85, Totals(spam_count, ham_count), None).verdict == verdict


def test_unlearning_in_any_order_leaves_nothing():
    lessons = [
        (document(m.raw), label)
        for kind, label in ((spam, "spam"), (good, "ham"))
        for m in many(kind, 20)
    ]
    model, steps = taught(lessons)
    assert model.tokens.whole().rows[:, 2].any()
    for index in random.Random(1).sample(range(40), 40):
        batch = Batch(model, [lessons[index][0]])
        batch.count(0, lessons[index][1], steps[index], -1)
        batch.commit()
    assert (len(model.tokens.whole().keys), len(model.words.whole().keys), model.totals) == (
        0,
        0,
        Totals(),
    )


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
    inbox = [document(m.raw) for m in (*many(spam, 5, start=1), *many(good, 50))]
    assert suspects([document(m.raw) for m in many(spam, 20)], inbox) == set(range(5))
