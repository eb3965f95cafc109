"""What a source is made from."""
