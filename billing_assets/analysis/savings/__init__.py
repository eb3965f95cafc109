"""Ways to spend less, and what came of them. Nothing here changes anything at a vendor."""
