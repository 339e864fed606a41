"""Integer counts by key, kept as a few sorted runs whose rows add up.

A change is appended as a small run, and runs of like size are merged. So one lesson does not
rewrite the whole table, and a thousand messages are looked up in one step.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imapspam.scoring.document import Keys, first_of_each

Rows = NDArray[np.int32]
Places = NDArray[np.int32]
GROWTH = 4  # each run is at least this many times as long as the next


class Run(NamedTuple):
    keys: Keys
    rows: Rows


class Table:
    def __init__(self, columns: int, runs: Sequence[Run] = ()) -> None:
        self.columns = columns
        self.runs = list(runs)
        self.unchanged = len(self.runs)  # leading runs that need not be saved again

    def lookup(self, keys: Keys) -> Rows:
        rows = np.zeros((len(keys), self.columns), np.int32)
        for run in self.runs:
            places = run.keys.searchsorted(keys).clip(max=len(run.keys) - 1)
            found = run.rows.take(places, axis=0)
            found[run.keys.take(places) != keys] = 0
            rows += found
        return rows

    def add(self, change: Run) -> None:
        run = _without_zeros(change)
        while self.runs and len(self.runs[-1].keys) < GROWTH * len(run.keys):
            run = _merged([self.runs.pop(), run])
        self.unchanged = min(self.unchanged, len(self.runs))
        if len(run.keys):
            self.runs.append(run)

    def whole(self) -> Run:
        empty = Run(np.zeros(0, np.uint32), np.zeros((0, self.columns), np.int32))
        return _merged(self.runs) if self.runs else empty


class Extract:
    """A working copy of the rows that some documents need, with several tables side by side."""

    def __init__(self, tables: Sequence[Table], keys: Sequence[Keys]) -> None:
        self._tables = tables
        self._keys, self._all_places = distinct(np.concatenate([np.zeros(0, np.uint32), *keys]))
        self._places = cut(self._all_places, [len(own) for own in keys])
        self._before = np.concatenate([table.lookup(self._keys).T for table in tables])
        self._columns = self._before.copy()

    def of(self, index: int) -> Rows:
        """Returns each column's values for the keys of one document."""
        return self._columns.take(self._places[index], axis=1)

    def of_distinct_keys(self) -> tuple[Rows, Places]:
        """Returns the columns, and the place in them of each key of each document in turn."""
        return self._columns, self._all_places

    def add(self, index: int, column: int, amounts: Rows | int) -> None:
        np.add.at(self._columns[column], self._places[index], np.asarray(amounts, np.int32))

    def write_back(self) -> None:
        changes = cut(self._columns - self._before, [table.columns for table in self._tables])
        for table, change in zip(self._tables, changes, strict=True):
            table.add(Run(self._keys, np.ascontiguousarray(change.T)))


def distinct(keys: Keys) -> tuple[Keys, Places]:
    """Returns the distinct keys in order, and the place of each given key among them."""
    # Sorting each key together with its position is several times faster than np.unique.
    packed = keys.astype("<u8")
    packed <<= 32
    packed |= np.arange(len(packed), dtype=np.uint32)
    packed.sort()
    positions, in_order = packed.view("<u4").reshape(-1, 2).T
    first = first_of_each(in_order)
    places = np.empty(len(packed), np.int32)
    places[positions] = first.cumsum(dtype=np.int32) - 1
    return in_order[first], places


def cut(values: NDArray[np.int32], lengths: Sequence[int]) -> list[NDArray[np.int32]]:
    return [values[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def _merged(runs: Sequence[Run]) -> Run:
    keys = np.concatenate([run.keys for run in runs])
    keys.sort()
    keys = keys[first_of_each(keys)]
    rows = np.zeros((len(keys), runs[0].rows.shape[1]), np.int32)
    for run in runs:
        places = keys.searchsorted(run.keys)
        rows[places] = rows.take(places, axis=0) + run.rows
    return _without_zeros(Run(keys, rows))


def _without_zeros(run: Run) -> Run:
    keep = reduce(np.bitwise_or, run.rows.T) != 0
    return run if keep.all() else Run(run.keys[keep], run.rows.compress(keep, axis=0))
