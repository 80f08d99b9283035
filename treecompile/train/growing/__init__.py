"""Trees that grow a level at a time, and forests of them."""
