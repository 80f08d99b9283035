"""The best split of each node."""
