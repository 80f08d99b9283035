"""All that turns a model into code and that no language owns."""
