#if __STDC_HOSTED__ && HAS_VECTORS
/* Explains the `n` rows from `first`. `x` and `sums` have room for SHAP_ROWS rows of each column. */
static void explain_block(const matrix *rows, size_t first, size_t n, double *out, double *x, double *sums,
                          void *path) {
    void (*explain)(size_t, const matrix *, size_t, const double *, double *, void *) = explain_score_base;
    int is_blank[SHAP_ROWS];
#if X86_BITS >= 256
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) explain = explain_score_avx2;
#endif
#if X86_BITS >= 512
    if (__builtin_cpu_supports("avx512f")) explain = explain_score_avx512;
#endif
    memset(x, 0, N_COLUMNS * SHAP_ROWS * sizeof(double));
    for (size_t r = 0; r < n; r++) {
        FIND_COLUMNS(columns, at, rows, first + r);
        for (size_t column = 0; column < N_COLUMNS; column++) x[column * SHAP_ROWS + r] = encoded(columns, at, column);
        is_blank[r] = IS_REFUSED(columns, at);
    }
    for (size_t score = 0; score < N_RAW; score++) {
        memset(sums, 0, N_COLUMNS * SHAP_ROWS * sizeof(double));
        explain(score, NULL, 0, x, sums, path);
        for (size_t r = 0; r < n; r++) {
            write_values(values_of(out, first + r, score), score, sums + r, SHAP_ROWS, is_blank[r]);
        }
    }
}

/* Explains all the rows, if they are enough to fill vectors and there is memory. Gives how many it did. */
static size_t explain_blocks(const matrix *rows, double *out) {
    const size_t n_cells = N_COLUMNS * SHAP_ROWS;
    const size_t size = 2 * n_cells * sizeof(double) + SHAP_PATH_LENGTH * sizeof(visit_base);
    char *const memory = rows->n_rows < 8 ? NULL : (char *)malloc(size + 64);
    if (!memory) return 0;
    double *const x = (double *)(void *)(memory + 64 - (uintptr_t)memory % 64);
    for (size_t first = 0; first < rows->n_rows; first += SHAP_ROWS) {
        const size_t n = rows->n_rows - first < SHAP_ROWS ? rows->n_rows - first : SHAP_ROWS;
        explain_block(rows, first, n, out, x, x + n_cells, x + 2 * n_cells);
    }
    free(memory);
    return rows->n_rows;
}
#else
#define explain_blocks(rows, out) 0
#endif

static void explain_one(const matrix *rows, size_t r, size_t score, double *values) {
    FIND_COLUMNS(columns, at, rows, r);
    visit_one path[SHAP_PATH_LENGTH];
    for (size_t column = 0; column < N_COLUMNS; column++) values[column] = 0;
    explain_score_one(score, columns, at, NULL, values, path);
    write_values(values, score, values, 1, IS_REFUSED(columns, at));
}

static void explain_row(const matrix *rows, size_t r, double *out) {
    for (size_t score = 0; score < N_RAW; score++) explain_one(rows, r, score, values_of(out, r, score));
}
