"""Gradient boosting on histograms.

`losses` gives each row's gradient and hessian, and `newton` turns them into whole numbers. `bins`
adds those up, `leaf_search` finds a leaf's best split, and `best_first` grows trees of
`nodes` from such splits. `booster` runs the rounds.
"""
