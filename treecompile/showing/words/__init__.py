"""One tree in words: its questions, outcomes and rules. Every other view builds on `tree`."""
