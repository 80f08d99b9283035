"""A whole model as one HTML file: the `page`, and the `payload` that its script runs on."""
