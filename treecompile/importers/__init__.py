"""Models from other libraries. Each importer folds its library's quirks into plain cuts."""
