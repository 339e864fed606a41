"""The counts as sorted text."""

from collections.abc import Iterator

from imapspam.scoring.document import Group, keys_of
from imapspam.store.lessons import Lessons


def export_lines(lessons: Lessons) -> Iterator[str]:
    """Yields the totals and the counts. Weights are left out, as they follow from the lessons."""
    model = lessons.model
    yield f"lessons\t{model.totals.spam}\t{model.totals.ham}"
    tokens = model.tokens.whole()
    for key, (spam, ham) in zip(tokens.keys.tolist(), tokens.rows.tolist(), strict=True):
        yield f"token\t{key:08x}\t{spam}\t{ham}"
    words = sorted({word for item in lessons.all_documents() for word in item.words.split()})
    rows = model.words.lookup(keys_of(words, Group.WORDS)).tolist()
    for word, row in zip(words, rows, strict=True):
        yield "\t".join(["word", word, *map(str, row)])
