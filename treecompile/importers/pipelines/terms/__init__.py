"""The columns inside a pipeline, as expressions over its raw inputs.

`term` defines them, `formulas` has what their formulas share, and each other file builds one
family of terms. Nothing here knows a pipeline's steps.
"""
