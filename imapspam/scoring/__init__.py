"""Tokens and counts in; score and evidence out. No I/O."""
