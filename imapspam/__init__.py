"""A personal spam filter for IMAP mailboxes."""

__version__ = "0.3.0"
