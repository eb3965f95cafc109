"""Speed, cost and accuracy, each printed beside its target. Run with `make bench`, or `make bench ONLY=scale`."""
