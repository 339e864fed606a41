"""Cutting long work into pieces of bounded size."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

BATCH_SIZE = 1000  # documents worked on at once, which bounds memory

_Item = TypeVar("_Item")


def in_batches(items: Sequence[_Item], size: int = BATCH_SIZE) -> Iterator[Sequence[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
