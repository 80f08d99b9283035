"""From a model to the plan that the templates print.

`plan.py` chooses between `expression.py` and `query.py`, which put their form together in the order
in which it runs: `inputs.py` reads the columns, `derived.py` computes from them, `trees.py` and
`sums.py` give the raw scores, and `answers.py` the answers. Each appends to the chain in
`stages.py`. `columns.py` names what is read and given, `forms.py` makes a view or a dbt model, and
`lines.py` lays out text.
"""
