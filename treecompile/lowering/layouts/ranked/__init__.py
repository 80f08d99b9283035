"""The fast layouts, which first replace each value by its rank among its feature's cuts.

Read in this order:

- `groups`, `numbering`, `search` and `ranks` prepare the trees, and `trees` holds the result.
- `lookups` ranks the derived columns that are look-ups, with no search.
- `lanes`, `masks` and `walk` are kernels for one row. `slices` and `walk` are kernels for batches.
- `costs` estimates each kernel on a machine, and `choice` picks among them.

Each gives flat arrays by name, and knows no language.
"""
