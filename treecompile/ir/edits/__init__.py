"""Changes to a model that users ask for, each of which gives a new model."""
