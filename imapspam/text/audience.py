"""Whom a message is written for. The ledger stores this, and must not have to load a parser."""

from typing import Literal

# Mail is written to a person, sent in bulk, or posted to a list on which many people write.
Audience = Literal["person", "bulk", "discussion"]
