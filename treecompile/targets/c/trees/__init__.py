"""The trees in each layout of C, and the code that explains them."""
