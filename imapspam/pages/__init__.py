"""Self-contained HTML pages: their frame, their charts, and the report on a mailbox."""
