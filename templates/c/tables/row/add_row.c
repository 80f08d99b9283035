/* Adds up the leaves that row r reached, given as a byte for each tree. */
static INLINE void add_row(const uint8_t *reached, const matrix *rows, size_t r, double *sums) {
    start_sums(sums);
    for (size_t first = 0; first < N_TREES; first += GROUP_SIZE) {
        tree_leaves trees[GROUP_SIZE];
        size_t leaves[GROUP_SIZE];
        UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) {
            trees[j] = LEAVES_OF(first + j);
            leaves[j] = reached[first + j];
        }
        add_leaves_base(&sums[FIRST_SCORE(first)], trees, leaves, GROUP_SIZE, rows, r);
    }
}
