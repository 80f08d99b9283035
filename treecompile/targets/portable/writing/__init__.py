"""Typed statements, printed in the syntax of one language."""
