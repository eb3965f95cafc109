"""Questions asked of built cost: why it changed, what no rule covers, and what other rules would move."""
