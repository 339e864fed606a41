"""How much of their wording two messages have in common."""

from collections.abc import Mapping

import numpy as np

from imapspam.scoring.document import GROUP_SHIFT, Document, Group, Keys

FEWEST_KEYS = 40  # a text is taken to have at least these, so that two short ones are never alike


class Samples:
    """Some named documents, arranged to find the one that is nearest to another."""

    def __init__(self, documents: Mapping[str, Document]) -> None:
        self._names = sorted(documents)
        wordings = [_wording(documents[name]) for name in self._names]
        self._sizes = np.array([len(wording) for wording in wordings], int)
        keys = np.concatenate([np.zeros(0, np.uint32), *wordings])
        order = keys.argsort()
        self._keys = keys[order]
        self._owners = np.arange(len(wordings)).repeat(self._sizes)[order]

    def nearest(self, document: Document) -> tuple[str, float]:
        """Returns a sample's name, and the share of their joint wording that both have."""
        if not self._names:
            return "", 0
        wording = _wording(document)
        starts = self._keys.searchsorted(wording, "left")
        lengths = self._keys.searchsorted(wording, "right") - starts
        # Every position from each start to the end of its run of equal keys.
        places = (starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())
        shared = np.bincount(self._owners[places], minlength=len(self._names))
        likeness = shared / np.maximum(self._sizes + len(wording) - shared, FEWEST_KEYS)
        best = int(likeness.argmax())
        return self._names[best], float(likeness[best])


def _wording(document: Document) -> Keys:
    groups = document.keys >> GROUP_SHIFT
    wording: Keys = document.keys[(groups == Group.WORDS) | (groups == Group.GRAMS)]
    return wording
