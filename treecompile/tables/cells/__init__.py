"""One column's cells, and the numbers, booleans or categories that they spell."""
