"""One column's cells, and the numbers, booleans, dates or categories that they spell.

`column` is the way in. It builds on `stored`, and reads single words with `numbers` and `dates`,
and whole columns with `arrow_text`. `percents` and `matching` fit a column to a model's feature.
"""
