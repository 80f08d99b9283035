"""Trees as flat tables, for code that loops over them."""
