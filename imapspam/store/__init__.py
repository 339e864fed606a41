"""One SQLite database per account: the model's counts, its lessons, and the ledger."""
