"""Looks at the mailbox, changes nothing there, and returns an Observation."""
