"""A personal spam filter for IMAP mailboxes."""

__version__ = "0.2.0"
