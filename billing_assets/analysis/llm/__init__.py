"""What language models cost, by the token and by the unit, and whether their caches pay."""
