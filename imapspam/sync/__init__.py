"""One pass over a mailbox. Start at rounds.py, which calls observe/, decide/ and act/ in turn."""
