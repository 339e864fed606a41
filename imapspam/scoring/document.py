"""A message as the model holds it: tokens hashed to 32-bit keys.

Keys and documents are stored, so the hashing here is part of the database format.
"""

import math
from collections.abc import Collection
from enum import IntEnum
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

if TYPE_CHECKING:
    from imapspam.text.tokens import Tokens

Keys = NDArray[np.uint32]
GROUP_SHIFT = 30  # a key is two bits of group and thirty of hash


class Group(IntEnum):
    HEADERS = 0
    WORDS = 1
    GRAMS = 2
    MARKS = 3


# Each group's say in a score, however many tokens it has.
SHARES = (0.34, 0.29, 0.28, 0.09)
SMALL_GROUP = 25  # fewer tokens than this get less than the group's full say


class Document(Struct, frozen=True, array_like=True):
    packed_keys: bytes
    strengths: tuple[float, ...]  # of one token, for each group
    words: str  # distinct body words, separated by spaces
    packed_occurrences: bytes  # of each of those words

    @property
    def keys(self) -> Keys:
        return np.frombuffer(self.packed_keys, "<u4")

    @property
    def strength(self) -> NDArray[np.float64]:
        """Of each key."""
        return np.array(self.strengths).take(self.keys >> GROUP_SHIFT)

    @property
    def word_keys(self) -> Keys:
        return keys_of(self.words.split(), Group.WORDS)

    @property
    def occurrences(self) -> NDArray[np.int32]:
        return np.frombuffer(self.packed_occurrences, "<u2").astype(np.int32)


def keys_of(tokens: Collection[str], group: Group) -> Keys:
    encoded = "\n".join(tokens).encode("utf-8", "replace").split(b"\n")  # tokens hold no line end
    return _in_group(np.fromiter(map(crc32, encoded), np.uint32, len(tokens)) >> 2, group)


def make_document(tokens: "Tokens") -> Document:
    keys = np.concatenate(
        (
            keys_of(tokens.headers, Group.HEADERS),
            keys_of(tokens.words, Group.WORDS),
            _gram_keys(tokens.excerpt),
            keys_of(tokens.marks, Group.MARKS),
        )
    )
    keys.sort()
    keys = keys[first_of_each(keys)]
    sizes = np.bincount(keys >> GROUP_SHIFT, minlength=len(Group)).tolist()
    return Document(
        keys.astype("<u4").tobytes(),
        tuple(
            math.sqrt(share / max(size, SMALL_GROUP))
            for share, size in zip(SHARES, sizes, strict=True)
        ),
        " ".join(tokens.occurrences),
        np.fromiter(tokens.occurrences.values(), "<u2").tobytes(),
    )


def first_of_each(sorted_keys: Keys) -> NDArray[np.bool_]:
    """Marks where each distinct key starts."""
    first = np.ones(len(sorted_keys), bool)
    first[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return first


def _gram_keys(excerpt: bytes) -> Keys:
    """A fixed half of all byte 4-grams, which scores as well as all of them in half the space."""
    grams: Keys = np.ndarray(max(len(excerpt) - 3, 0), "<u4", excerpt, strides=1)
    mixed = (grams * np.uint64(0x9E3779B97F4A7C15) >> 33).astype(np.uint32)
    return _in_group(mixed[mixed >> GROUP_SHIFT == 0], Group.GRAMS)


def _in_group(hashes: NDArray[np.integer], group: Group) -> Keys:
    return (hashes | np.uint32(group << GROUP_SHIFT)).astype(np.uint32, copy=False)
