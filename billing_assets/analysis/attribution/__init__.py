"""Rules: matching them, what they leave uncovered, and what other rules would do."""
