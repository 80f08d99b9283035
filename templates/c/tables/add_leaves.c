/* Adds one leaf of each of `n_trees` trees to the sums of row r, in order. */
TARGET static INLINE void NAME(add_leaves)(double *sums, const tree_leaves *trees, const size_t *leaves, int n_trees,
                                           const matrix *rows, size_t r) {
    (void)rows;
    (void)r;
#if LEAVES_ARE_DENSE
    const double *values[GROUP_SIZE];
    UNROLLED for (int j = 0; j < n_trees; j++) values[j] = VALUES(trees[j], leaves[j]);
#if LEAF_STRIDE == 1
    double sum = *sums;
    UNROLLED for (int j = 0; j < n_trees; j++) sum += *values[j];
    *sums = sum;
#else
    typedef VECTOR(double, LEAF_BYTES < BYTES ? LEAF_BYTES : BYTES) some_sums;
    for (size_t k = 0; k < LEAF_STRIDE; k += sizeof(some_sums) / sizeof(double)) {
        some_sums sum = *(some_sums *)&sums[k];
        UNROLLED for (int j = 0; j < n_trees; j++) sum += *(const some_sums *)&values[j][k];
        *(some_sums *)&sums[k] = sum;
    }
#endif
#else
    UNROLLED for (int j = 0; j < n_trees; j++) ADD_LEAF(sums, VALUE_ROW(trees[j], leaves[j]), rows, r);
#endif
}
