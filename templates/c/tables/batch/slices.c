static void sum_block(workspace *w, const matrix *rows, size_t first, size_t n) {
#if X86_BITS >= 512
    if (__builtin_cpu_supports("avx512dq")) sum_block_avx512(w, rows, first, n);
    else
#endif
#if X86_BITS >= 256
    if (__builtin_cpu_supports("avx2")) sum_block_avx2(w, rows, first, n);
    else
#endif
    sum_block_base(w, rows, first, n);
}
