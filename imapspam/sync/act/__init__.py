"""Carries decisions out, in the database and in the mailbox."""
