"""From delimited text to rows of cells.

`lines` and `records` split the text, `layout` finds its separator and header, and `checking`
refuses ragged rows.
"""
