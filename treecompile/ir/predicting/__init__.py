"""From a user's rows to their answers, in numpy.

`binding` and `inputs` read the rows, `reference` scores them, `shapley` explains the scores, and
`shapes` lays out the results.
"""
