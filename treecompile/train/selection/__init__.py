"""Choosing the kind and size of a model by its held-out score."""
