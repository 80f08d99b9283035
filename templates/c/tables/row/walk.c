/* Takes the trees of a group in step, so that the processor overlaps their loads. */
static void sum_row(const matrix *rows, size_t r, double *sums) {
    rank_type ranks[2 * N_RANKED];
#if STARTED_TOGETHER
    uint32_t started[STARTED_TOGETHER];
#endif
    for (size_t i = 0; i < N_RANKED; i++) {
        set_slots(ranks, i, &ranked_features[i], cell(rows, r, ranked_features[i].column));
    }
    start_sums(sums);
    for (size_t first = 0; first < N_TREES; first += GROUP_SIZE) {
        tree_leaves trees[GROUP_SIZE];
        size_t leaves[GROUP_SIZE];
#if SYMMETRIC_DEPTH
        /* A symmetric tree has one node for each level, which gives one bit of the leaf's number. */
        UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) leaves[j] = 0;
        for (size_t at = first * SYMMETRIC_DEPTH; at < (first + 1) * SYMMETRIC_DEPTH; at++) {
            UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) {
                leaves[j] += leaves[j] + goes_right(nodes[at + j * SYMMETRIC_DEPTH], ranks);
                KEEP_SCALAR(leaves[j]);
            }
        }
#else
        size_t at[GROUP_SIZE];
#if STARTED_TOGETHER
        /* These trees do not stay in cache, so many walks start together, and their misses overlap. */
        if (first % STARTED_TOGETHER == 0) {
            const size_t n = N_TREES - first < STARTED_TOGETHER ? N_TREES - first : STARTED_TOGETHER;
            for (size_t j = 0; j < n; j++) started[j] = (uint32_t)roots[first + j];
            for (int step = 0; step < ROW_STEPS; step++) {
                for (size_t j = 0; j < n; j++) started[j] = (uint32_t)next_node(started[j], ranks);
            }
        }
        UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) at[j] = started[first % STARTED_TOGETHER + j];
#else
        UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) at[j] = roots[first + j];
        for (int step = 0; step < ROW_STEPS; step++) {
            UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) at[j] = next_node(at[j], ranks);
        }
#endif
        for (;;) {
            node_type all = 0;
            UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) all |= nodes[at[j]];
            if (JUMP(all) == 0) break;
            UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) at[j] = next_node(at[j], ranks);
        }
        UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) leaves[j] = LEAF(nodes[at[j]]);
#endif
        UNROLLED for (size_t j = 0; j < GROUP_SIZE; j++) trees[j] = LEAVES_OF(first + j);
        add_leaves_base(&sums[FIRST_SCORE(first)], trees, leaves, GROUP_SIZE, rows, r);
    }
}
