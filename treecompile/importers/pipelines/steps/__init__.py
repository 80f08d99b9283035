"""Follows a block of terms through each kind of fitted step.

`walk` goes through the pipeline and chooses a follower for each step. `scalers`, `encoders` and
`mixing` follow scikit-learn's steps, and `category_encoders` and `skrub` those packages'. Any
other step is traced. `trials` runs a step on made-up values, and `obstacles` words a refusal.
"""
