"""Finds a C compiler, builds with it, and opens what it built."""
