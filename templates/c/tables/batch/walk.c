/* Deep trees take a block of rows one tree at a time, so that its nodes stay in cache. */
typedef struct {
    block_sums sums;
    rank_type ranks[BLOCK_ROWS][2 * N_RANKED];
    uint32_t at[BLOCK_ROWS];
    uint16_t walking[BLOCK_ROWS + 4];
} workspace;

/* Takes eight rows in step, as deep as most rows go. Gives the number that are still walking. */
static size_t start_walks(workspace *w, size_t tree, size_t n) {
    /* Few rows mostly miss the cache, and more misses overlap when all rows take each step together. */
    const int steps_at_once = n < 2048 ? 1 : BLOCK_STEPS;
    size_t n_walking = 0, coming = tree + 1 < N_TREES ? roots[tree + 1] : 0;
    for (size_t r = 0; r < n || r % 8; r++) w->at[r] = (uint32_t)roots[tree];
    for (int depth = 0; depth < BLOCK_STEPS; depth += steps_at_once) {
        for (size_t r = 0; r < n; r += 8) {
            size_t at[8];
            UNROLLED for (size_t j = 0; j < 8; j++) at[j] = w->at[r + j];
            for (int step = 0; step < steps_at_once; step++) {
                UNROLLED for (size_t j = 0; j < 8; j++) at[j] = next_node(at[j], w->ranks[r + j]);
            }
            UNROLLED for (size_t j = 0; j < 8; j++) w->at[r + j] = (uint32_t)at[j];
            for (int line = 0; line < 4 && coming < N_NODES; line++, coming += 64 / sizeof(node_type)) {
                PREFETCH(&nodes[coming]);
            }
        }
    }
    for (size_t r = 0; r < n; r++) {
        w->walking[n_walking] = (uint16_t)r;
        n_walking += JUMP(nodes[w->at[r]]) != 0;
    }
    return n_walking;
}

/* Takes a few more steps for each row that is still walking, four rows in step, and drops the arrivals. */
static size_t continue_walks(workspace *w, size_t n_walking) {
    size_t kept = 0;
    for (size_t i = n_walking; i % 4; i++) w->walking[i] = w->walking[n_walking - 1];
    for (size_t i = 0; i < n_walking; i += 4) {
        const rank_type *ranks[4];
        size_t at[4];
        UNROLLED for (size_t j = 0; j < 4; j++) {
            ranks[j] = w->ranks[w->walking[i + j]];
            at[j] = w->at[w->walking[i + j]];
        }
        UNROLLED for (int step = 0; step < 3; step++) {
            UNROLLED for (size_t j = 0; j < 4; j++) at[j] = next_node(at[j], ranks[j]);
        }
        UNROLLED for (size_t j = 0; j < 4; j++) {
            const uint16_t r = w->walking[kept] = w->walking[i + j];
            w->at[r] = (uint32_t)at[j];
            kept += (i + j < n_walking) & (JUMP(nodes[at[j]]) != 0);
        }
    }
    return kept;
}

static void sum_block(workspace *w, const matrix *rows, size_t first, size_t n) {
    for (size_t i = 0; i < N_RANKED; i++) {
        const ranked_feature feature = ranked_features[i];
        for (size_t r = 0; r < n; r++) set_slots(w->ranks[r], i, &feature, cell(rows, first + r, feature.column));
        for (size_t r = n; r % 8; r++) set_slots(w->ranks[r], i, &feature, 0);
    }
    for (size_t tree = 0; tree < N_TREES; tree++) {
        const tree_leaves leaves = LEAVES_OF(tree);
        const size_t score = FIRST_SCORE(tree);
        size_t n_walking = start_walks(w, tree, n);
        while (n_walking > 0) n_walking = continue_walks(w, n_walking);
        for (size_t r = 0; r < n; r++) {
            const size_t leaf = LEAF(nodes[w->at[r]]);
            add_leaves_base(&SUM(w, r, score), &leaves, &leaf, 1, rows, first + r);
        }
    }
}
