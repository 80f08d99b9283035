"""The rows of each node, and their sums by rank."""
