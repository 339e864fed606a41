"""A message as the model holds it: tokens hashed to 32-bit keys.

Keys and documents are stored, so the hashing here is part of the database format.
"""

import struct
from collections.abc import Collection, Sequence
from enum import IntEnum
from itertools import chain, pairwise
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from imapspam.text.provenance import Provenance

if TYPE_CHECKING:
    from imapspam.text.tokens import Tokens

Keys = NDArray[np.uint32]
GROUP_SHIFT = 30  # a key is two bits of group and thirty of hash
READING = 3  # the edition of how mail is read; raise it when stored documents become outdated


class Group(IntEnum):
    HEADERS = 0
    WORDS = 1
    GRAMS = 2
    MARKS = 3


class Document(Struct, frozen=True, array_like=True):
    packed_keys: bytes  # distinct and in order, so that each group's keys lie together
    sizes: tuple[int, ...]  # the number of keys in each group
    words: str  # distinct body words, separated by spaces
    packed_occurrences: bytes  # how often each of those words occurs
    provenance: Provenance = Provenance()
    reading: int = READING
    is_notice: bool = False  # a code, alert, receipt or the like
    is_wrapper: bool = False  # an invitation, or a file without words
    is_list_reply: bool = False  # an answer in a discussion on a mailing list

    @property
    def keys(self) -> Keys:
        return np.frombuffer(self.packed_keys, "<u4")

    @property
    def word_keys(self) -> Keys:
        return keys_of(self.words.split(), Group.WORDS)

    @property
    def occurrences(self) -> NDArray[np.int32]:
        return np.frombuffer(self.packed_occurrences, "<u2").astype(np.int32)

    def without_words(self) -> "Document":
        """Returns a smaller copy, which serves every purpose but the classic methods."""
        return replace(self, words="", packed_occurrences=b"")


def keys_of(tokens: Collection[str], group: Group) -> Keys:
    encoded = "\n".join(tokens).encode("utf-8", "replace").split(b"\n")  # tokens hold no line end
    return _in_group(np.fromiter(map(crc32, encoded), np.uint32, len(tokens)) >> 2, group)


def make_document(tokens: "Tokens") -> Document:
    return make_documents([tokens])[0]


def make_documents(messages: Sequence["Tokens"]) -> list[Document]:
    """Many at once, because each call to numpy costs more than the work on one message."""
    if not messages:
        return []
    owners = np.arange(len(messages), dtype=np.uint64) << 32
    pieces: list[NDArray[np.integer]] = []
    for group, sets in (
        (Group.HEADERS, [tokens.headers for tokens in messages]),
        (Group.WORDS, [tokens.words for tokens in messages]),
        (Group.MARKS, [tokens.marks for tokens in messages]),
    ):
        keys = keys_of(list(chain.from_iterable(sets)), group)
        pieces.append(owners.repeat(list(map(len, sets))) | keys)
    pieces.append(_gram_keys([tokens.excerpt for tokens in messages], owners))
    packed = np.concatenate(pieces)  # each key with its message in the upper half
    packed.sort()
    packed = packed[first_of_each(packed)]
    sizes = np.bincount(
        (packed >> GROUP_SHIFT).astype(np.intp), minlength=len(Group) * len(messages)
    )
    sizes = sizes.reshape(-1, len(Group))
    data, ends = packed.astype("<u4").tobytes(), (4 * sizes.sum(axis=1).cumsum()).tolist()
    return [
        Document(
            data[start:end],
            tuple(own_sizes),
            " ".join(tokens.occurrences),
            struct.pack(f"<{len(tokens.occurrences)}H", *tokens.occurrences.values()),
            tokens.provenance,
            is_wrapper=tokens.is_wrapper,
            is_notice=tokens.is_notice,
            is_list_reply=tokens.is_list_reply,
        )
        for tokens, own_sizes, (start, end) in zip(
            messages, sizes.tolist(), pairwise([0, *ends]), strict=True
        )
    ]


def first_of_each(sorted_keys: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Marks where each distinct key starts."""
    first = np.ones(len(sorted_keys), bool)
    first[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return first


def _gram_keys(excerpts: list[bytes], owners: NDArray[np.integer]) -> NDArray[np.integer]:
    """A fixed half of all byte 4-grams, which scores as well as all of them in half the space."""
    grams = [np.ndarray(max(len(text) - 3, 0), "<u4", text, strides=1) for text in excerpts]
    mixed = np.concatenate(grams) * np.uint64(0x9E3779B97F4A7C15) >> 33
    kept = mixed >> GROUP_SHIFT == 0
    keys: NDArray[np.integer] = owners.repeat(list(map(len, grams)))[kept]
    return keys | _in_group(mixed[kept], Group.GRAMS)


def _in_group(hashes: NDArray[np.integer], group: Group) -> Keys:
    return (hashes | np.uint32(group << GROUP_SHIFT)).astype(np.uint32, copy=False)
