/*
 * Adds up the leaves that some rows reached. Each addition of a row waits for the one before, so the
 * rows take turns. Linear leaves read row r of `rows`, and so come one row at a time.
 */
TARGET static ADDING_INLINE void NAME(add_rows)(const leaf_bytes *reached, row_sums *sums, size_t n,
                                                const matrix *rows, size_t r) {
    for (size_t first = 0; first < N_TREES; first += GROUP_SIZE) {
        tree_leaves trees[GROUP_SIZE];
        UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) {
            trees[j] = LEAVES_OF(first + j);
            KEEP_SCALAR(trees[j]);
        }
        for (size_t i = 0; i < n; i++) {
            size_t leaves[GROUP_SIZE];
            UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) leaves[j] = reached[i].of_tree[first + j];
            NAME(add_leaves)(&sums[i][FIRST_SCORE(first)], trees, leaves, GROUP_SIZE, rows, r);
        }
    }
}
