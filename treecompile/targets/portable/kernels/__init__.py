"""The kernels of `lowering/layouts/words/`, for one row and for blocks of rows."""
