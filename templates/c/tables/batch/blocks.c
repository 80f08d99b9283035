typedef struct {
    workspace trees;
#if N_DERIVED
    double columns[N_COLUMNS][BLOCK_ROWS + 8];
#endif
} block;

#if N_DERIVED
/* Copies the features of some rows, and computes their derived columns, eight rows in step. */
static matrix derived_block(block *b, const matrix *rows, size_t first, size_t n) {
    const matrix columns = {b->columns[0], NULL, n, 1, BLOCK_ROWS + 8};
    const double minus_zero = unknown_minus_zero();
    for (size_t start = 0; start < n; start += 8) {
        for (size_t f = 0; f < N_COLUMNS - N_DERIVED; f++) {
            UNROLLED for (size_t r = start; r < start + 8; r++) b->columns[f][r] = r < n ? cell(rows, first + r, f) : 0;
        }
        for (size_t j = 0; j < 8; j++) derive(&b->columns[0][0] + start + j, BLOCK_ROWS + 8, minus_zero);
    }
    return columns;
}
#endif

/* Answers the `n` rows from `first`, whose columns are those from `at` on. */
static void predict_block(workspace *w, const matrix *columns, size_t at, size_t first, size_t n, double *out,
                          double *raw, int *classes) {
    double scores[N_SUMS];
    start_sums(scores);
    for (size_t r = 0; r < (LEAF_WIDTH == 1 ? BLOCK_ROWS : n); r++) {
        for (size_t k = 0; k < N_SUMS; k++) SUM(w, r, k) = scores[k];
    }
    sum_block(w, columns, at, n);
    for (size_t r = 0; r < n; r++) {
        for (size_t k = 0; k < N_RAW; k++) scores[k] = SUM(w, r, k);
#if MAY_REFUSE
        if (is_refused(columns, at + r)) refuse(RESULTS_OF(first + r));
        else
#endif
        answer(scores, RESULTS_OF(first + r));
    }
}

/* Answers rows block by block, for as long as that pays. Gives how many it answered. */
static size_t predict_blocks(const matrix *rows, double *out, double *raw, int *classes) {
    char *const memory = (char *)malloc(sizeof(block) + 64);
    size_t done = 0;
    while (memory && rows->n_rows - done >= FEWEST_BLOCK_ROWS) {
        block *const b = (block *)(void *)(memory + 64 - (uintptr_t)memory % 64);
        const size_t n = rows->n_rows - done < BLOCK_ROWS ? rows->n_rows - done : BLOCK_ROWS;
#if N_DERIVED
        const matrix columns = derived_block(b, rows, done, n);
        predict_block(&b->trees, &columns, 0, done, n, out, raw, classes);
#else
        predict_block(&b->trees, rows, done, done, n, out, raw, classes);
#endif
        done += n;
    }
    free(memory);
    return done;
}
