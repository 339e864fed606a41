"""The real pipeline against an embedded IMAP server."""
