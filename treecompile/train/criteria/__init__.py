"""What a node predicts, and how good a split is, for each kind of label."""
