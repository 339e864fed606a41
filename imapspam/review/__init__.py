"""Looking back at decisions, and taking them back."""
