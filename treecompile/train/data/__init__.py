"""A user's rows, labels and weights, as arrays of ranks and whole numbers."""
