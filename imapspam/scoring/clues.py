"""The evidence behind a score, in words that a person can read."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from imapspam.language import Phrase
from imapspam.scoring import classic
from imapspam.scoring.document import Document, Group, keys_of, make_document
from imapspam.scoring.model import IN_GOOD, IN_SPAM, WEIGHT, Batch, Model
from imapspam.scoring.table import Rows
from imapspam.scoring.verdict import Method, Score
from imapspam.scoring.weighted import WEIGHT_UNIT, Counts, Layout, credit
from imapspam.text.provenance import Provenance
from imapspam.text.tokens import Tokens

CLUES_EACH_WAY = 10

_WORDING = Phrase("wording")
_ROUTE = Phrase("sending software and route")
_ADDRESS = Phrase("the sender's name and address")
_LINKS = Phrase("links")
_ESTABLISHED = Phrase("it is proven to come from a well-known domain")
_PRIOR = Phrase("the share of spam among the lessons")
_ADDRESS_FIELDS = ("from:", "reply-to:", "sender:", "return-path:")


class Clue(NamedTuple):
    token: str
    effect: float  # its part of the score
    spam: int  # lessons that have it
    ham: int


class Part(NamedTuple):
    name: Phrase
    effect: float


class Explanation(NamedTuple):
    score: Score
    threshold: float  # on the score's own scale
    parts: list[Part]  # these add up to the score
    clues: list[Clue]
    sender: Provenance


def explain(model: Model, tokens: Tokens, method: Method, threshold: float | None) -> Explanation:
    document = make_document(tokens)
    batch = Batch(model, [document])
    [score] = batch.scores(method, threshold)
    if method == "weighted":
        bar = model.calibration.threshold(threshold)
        clues, parts = _weighted_evidence(model, document, tokens, batch.tokens.of(0))
    else:
        bar, counts = classic.threshold(method, threshold), batch.words.of(0)
        effects = classic.evidence(method, counts, document.occurrences, model.totals)
        clues = _clues(document.words.split(), effects, counts)
        parts = [Part(_PRIOR, classic.prior(method, model.totals))]
    # The wording is all the rest, which takes in the 4-grams since they have no names.
    wording = Part(_WORDING, score.value - sum(part.effect for part in parts))
    parts = [wording, *(part for part in parts if part.effect)]
    return Explanation(score, bar, parts, clues, model.sender_of(document))


def strongest(found: Iterable[Clue], sign: int) -> list[Clue]:
    """Returns the best clues for spam (1) or good mail (-1), with one for each header field."""
    chosen: dict[str, Clue] = {}
    for clue in sorted(found, key=lambda clue: (-sign * clue.effect, -len(clue.token), clue.token)):
        if sign * clue.effect > 0:
            field, colon, _ = clue.token.partition(":")
            chosen.setdefault(field + colon, clue)
    return list(chosen.values())[:CLUES_EACH_WAY]


def _weighted_evidence(
    model: Model, document: Document, tokens: Tokens, columns: Rows
) -> tuple[list[Clue], list[Part]]:
    layout, found = Layout([document]), model.frequencies(columns)
    effects = layout.spread(layout.say_per_rarity(found.rarity)) * found.rarity * found.log_ratio
    effects += layout.spread(layout.strengths) * columns[WEIGHT] / WEIGHT_UNIT
    named = {Group.HEADERS: tokens.headers, Group.WORDS: tokens.words, Group.MARKS: tokens.marks}
    by_key = {
        key: token
        for group, members in named.items()
        for token, key in zip(members, keys_of(members, group).tolist(), strict=True)
    }
    clues = _clues([by_key.get(key, "") for key in document.keys.tolist()], effects, columns)
    totals: dict[Phrase, float] = defaultdict(float)
    for clue in clues:
        if clue.token.startswith("link:"):
            totals[_LINKS] += clue.effect
        elif clue.token in tokens.headers and not clue.token.startswith("subject:"):
            totals[_ADDRESS if clue.token.startswith(_ADDRESS_FIELDS) else _ROUTE] += clue.effect
    by_tokens = float(effects.sum())
    return clues, [
        *(Part(name, totals[name]) for name in (_LINKS, _ROUTE, _ADDRESS)),
        Part(_ESTABLISHED, -credit(model.sender_of(document), by_tokens)),
    ]


def _clues(names: list[str], effects: Counts, columns: Rows) -> list[Clue]:
    found = map(Clue, names, effects.tolist(), columns[IN_SPAM].tolist(), columns[IN_GOOD].tolist())
    return [clue for clue in found if clue.token and clue.effect]
