static void find_row_leaves(const matrix *rows, size_t r, uint8_t *reached) {
    uint8_t facts[N_FACTS + FACT_RUN + 64] = {0};
    for (size_t i = 0; i < N_RANKED; i++) {
        /* Copies of one fixed length are quickest. What runs over, the next feature overwrites. */
        typedef struct { uint8_t bytes[FACT_RUN]; } run;
        const size_t rank = rank_of(&ranked_features[i], cell(rows, r, ranked_features[i].column));
        *(run *)&facts[first_facts[i]] = *(const run *)&fact_table[fact_starts[i] + rank * fact_counts[i]];
    }
#if X86_BITS >= 512
    if (__builtin_cpu_supports("avx512vbmi")) follow_lanes_avx512(facts, reached);
    else
#endif
#if X86_BITS >= 256
    if (__builtin_cpu_supports("avx2")) follow_lanes_avx2(facts, reached);
    else
#endif
#if X86_BITS >= 128
    if (__builtin_cpu_supports("ssse3")) follow_lanes_ssse3(facts, reached);
    else
#endif
    follow_lanes_base(facts, reached);
}
