static void sum_block(workspace *w, const matrix *rows, size_t first, size_t n) {
    ON_WIDEST(sum_block, (w, rows, first, n));
}
