"""The only place that knows IMAP."""
