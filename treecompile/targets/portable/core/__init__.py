"""The functions from a row of numbers to its answers."""
