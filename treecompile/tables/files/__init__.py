"""Files of each format, opened as tables that give their columns block by block."""
