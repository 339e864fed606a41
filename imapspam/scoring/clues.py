"""The evidence behind a score, in words that a person can read."""

from collections.abc import Iterable
from typing import NamedTuple

from imapspam.scoring.document import Group, keys_of
from imapspam.scoring.model import Batch
from imapspam.scoring.verdict import Method
from imapspam.text.tokens import Tokens

CLUES_EACH_WAY = 10


class Clue(NamedTuple):
    token: str
    effect: float  # its part of the score
    spam: int  # lessons that have it
    ham: int


def clues(batch: Batch, tokens: Tokens, method: Method) -> list[Clue]:
    """For a batch of the one document made from `tokens`."""
    document = batch.documents[0]
    if method == "weighted":
        named = {
            Group.HEADERS: tokens.headers,
            Group.WORDS: tokens.words,
            Group.MARKS: tokens.marks,
        }
        by_key = {
            key: token
            for group, members in named.items()
            for token, key in zip(members, keys_of(members, group).tolist(), strict=True)
        }
        names, rows = [by_key.get(key, "") for key in document.keys.tolist()], batch.tokens.of(0)
    else:
        names, rows = document.words.split(), batch.words.of(0)
    effects = batch.evidence(0, method).tolist()
    return [
        Clue(name, effect, *row[:2])
        for name, effect, row in zip(names, effects, rows.tolist(), strict=True)
        if name and effect
    ]


def strongest(found: Iterable[Clue], sign: int) -> list[Clue]:
    """For spam (1) or good mail (-1). A field's tokens overlap, so one stands for them all."""
    chosen: dict[str, Clue] = {}
    for clue in sorted(found, key=lambda clue: (-sign * clue.effect, -len(clue.token), clue.token)):
        if sign * clue.effect > 0:
            chosen.setdefault("".join(clue.token.partition(":")[:2]), clue)
    return list(chosen.values())[:CLUES_EACH_WAY]
