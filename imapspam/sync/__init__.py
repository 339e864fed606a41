"""One pass over a mailbox. Start at `Pass._round` in passes.py, which calls the rest in order."""
