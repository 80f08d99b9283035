static void sum_row(const matrix *rows, size_t r, double *sums) {
    leaf_bytes reached;
    find_row_leaves(rows, r, reached.of_tree);
    start_sums(sums);
    ADD_ROWS((&reached, (row_sums *)sums, 1, rows, r));
}

#if MOST_ROWS_TOGETHER > 1
/* Answers a few rows, from `first` on. Gives how many. */
static size_t predict_together(const matrix *rows, size_t first, results *next) {
    const size_t n = rows->n_rows - first < MOST_ROWS_TOGETHER ? rows->n_rows - first : MOST_ROWS_TOGETHER;
    leaf_bytes reached[MOST_ROWS_TOGETHER];
    row_sums sums[MOST_ROWS_TOGETHER];
    int has_no_answer[MOST_ROWS_TOGETHER];
    for (size_t i = 0; i == 0 || i < n; i++) { /* n is never 0, which compilers cannot tell */
        FIND_COLUMNS(columns, at, rows, first + i);
        has_no_answer[i] = IS_REFUSED(columns, at);
        find_row_leaves(columns, at, reached[i].of_tree);
        start_sums(sums[i]);
    }
    ADD_ROWS((reached, sums, n, NULL, 0));
    for (size_t i = 0; i < n; i++) finish_row(next, sums[i], has_no_answer[i]);
    return n;
}
#endif
