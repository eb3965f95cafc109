"""What is left of each grant, and when it will be gone."""
