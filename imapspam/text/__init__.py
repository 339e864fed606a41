"""Bytes to tokens. No I/O."""
