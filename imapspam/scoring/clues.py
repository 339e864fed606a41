"""The evidence behind a score, in words that a person can read."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from imapspam.language import Phrase
from imapspam.scoring import classic
from imapspam.scoring.document import Document, Group, keys_of, make_document
from imapspam.scoring.model import IN_GOOD, IN_SPAM, WEIGHT, Batch, Model
from imapspam.scoring.senders import Fact
from imapspam.scoring.table import Rows
from imapspam.scoring.verdict import Method, Score
from imapspam.scoring.weighted import WEIGHT_UNIT, Counts, Layout
from imapspam.text.tokens import Tokens

CLUES_EACH_WAY = 10

_WORDING = Phrase("wording")
_ROUTE = Phrase("sending software and route")
_ADDRESS = Phrase("the sender's name and address")
_LINKS = Phrase("links")
_PROTECTION = Phrase("the sender has no spam of this kind to its name")
_SCRIPT = Phrase("your older lessons split this language into other words")
_PRIOR = Phrase("the share of spam among the lessons")
_ADDRESS_FIELDS = ("from:", "reply-to:", "sender:", "return-path:")
_FACTS = {
    Fact.AUTHENTICATED: Phrase("the sender's domain is authenticated"),
    Fact.UNAUTHENTICATED: Phrase("the sender's domain is not authenticated"),
    Fact.FORGED: Phrase("the sender's address is forged"),
    Fact.NAME_MATCHES_DOMAIN: Phrase("the name matches the domain"),
    Fact.NAME_MATCHES_ADDRESS: Phrase("the name matches the address but not the domain"),
    Fact.NAME_DIFFERS: Phrase("the name does not match the domain"),
    Fact.NO_NAME: Phrase("there is no name to compare with the domain"),
    Fact.LINKS_HOME: Phrase("a link goes to the sender's domain"),
    Fact.LINKS_ELSEWHERE: Phrase("no link goes to the sender's domain"),
    Fact.NO_LINKS: Phrase("there are no links"),
}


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
    return Explanation(score, bar, [wording, *(part for part in parts if part.effect)], clues)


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
    for_sender, for_script = model.discounts(document, float(effects.sum()))
    fact_effects = model.state.sender_weights.effects
    return clues, [
        *(Part(name, totals[name]) for name in (_LINKS, _ROUTE, _ADDRESS)),
        *(Part(_FACTS[fact], fact_effects[fact]) for fact in document.provenance.facts),
        Part(_PROTECTION, -for_sender),
        Part(_SCRIPT, -for_script),
    ]


def _clues(names: list[str], effects: Counts, columns: Rows) -> list[Clue]:
    found = map(Clue, names, effects.tolist(), columns[IN_SPAM].tolist(), columns[IN_GOOD].tolist())
    return [clue for clue in found if clue.token and clue.effect]
