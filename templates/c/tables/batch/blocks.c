typedef struct {
#if N_DERIVED
    registers derived; /* a whole number of cache lines */
#endif
    workspace trees;
} block;

/* Answers the `n` rows from `first`. */
static void predict_block(workspace *w, const matrix *columns, size_t first, size_t n, results *next) {
    double scores[N_SUMS];
    start_sums(scores);
#ifdef FEWEST_LOOKUP_ROWS /* from which on the sums of a whole block are added to */
    const size_t n_started = n < FEWEST_LOOKUP_ROWS ? n : BLOCK_ROWS;
#else
    const size_t n_started = n;
#endif
    for (size_t r = 0; r < n_started; r++) {
        for (size_t k = 0; k < N_SUMS; k++) SUM(w, r, k) = scores[k];
    }
    sum_block(w, columns, first, n);
    for (size_t r = 0; r < n; r++) {
        for (size_t k = 0; k < N_RAW; k++) scores[k] = SUM(w, r, k);
        finish_row(next, scores, IS_REFUSED(columns, first + r));
    }
}

/* Answers rows block by block, for as long as that pays. Gives how many it answered. */
static size_t predict_blocks(const matrix *rows, results *next) {
    char *const memory = (char *)malloc(sizeof(block) + 64);
    size_t done = 0;
    while (memory && rows->n_rows - done >= FEWEST_BLOCK_ROWS) {
        block *const b = (block *)(void *)(memory + 64 - (uintptr_t)memory % 64);
        const size_t n = rows->n_rows - done < BLOCK_ROWS ? rows->n_rows - done : BLOCK_ROWS;
#if N_DERIVED
        const matrix columns = {(const double *)b->derived.columns, NULL, n, 1, BLOCK_ROWS + 8};
        ON_WIDEST(derive_block, (&b->derived, rows, done, n));
        predict_block(&b->trees, &columns, 0, n, next);
#else
        predict_block(&b->trees, rows, done, n, next);
#endif
        done += n;
    }
    free(memory);
    return done;
}
