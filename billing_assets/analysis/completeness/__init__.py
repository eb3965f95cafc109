"""Which days each source has delivered, and so how far a total can be trusted."""
