"""The ranked layouts, repacked for languages that have only plain words and check every index.

`search` ranks a value. `masks` and `walk` are kernels for one row, and `slices` and `walk` are
kernels for batches. `choice` picks among them. All number a tree's leaves from left to right.
"""
