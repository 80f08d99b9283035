"""A model beside labelled rows: how well it scores, and why a node splits as it does."""
