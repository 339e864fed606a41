"""Turns messages into documents, for files and for IMAP alike."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from imapspam.scoring.document import Document, make_documents
from imapspam.text.headers import split_message
from imapspam.text.identity import identity_of
from imapspam.text.tokens import tokenize_all


class Loaded(NamedTuple):
    document: Document
    identity: str = ""


def load(
    messages: Sequence[bytes], count_words: bool = True, identify: bool = False
) -> list[Loaded | None]:
    """Gives None for a message that cannot be read.

    Only the classic methods need `count_words`, but no document may be stored without it.
    """
    try:
        parts = [split_message(raw) for raw in messages]
        documents = make_documents(tokenize_all(parts, count_words))
        identities = [identity_of(*message) if identify else "" for message in parts]
    except Exception:  # anyone can send us anything, and no message may stop the others
        if len(messages) > 1:
            return [load([raw], count_words, identify)[0] for raw in messages]
        logging.getLogger(__name__).debug("cannot read a message", exc_info=True)
        return [None]
    return list(map(Loaded, documents, identities))
