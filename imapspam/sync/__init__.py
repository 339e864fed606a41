"""One pass over a mailbox: observe, decide, act."""
