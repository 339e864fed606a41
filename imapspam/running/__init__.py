"""Running passes: signing in, the daemon, and the record of how they have been going."""
