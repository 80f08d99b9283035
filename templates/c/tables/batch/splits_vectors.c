TARGET static INLINE void NAME(split)(workspace *w, bitmap *reaching, size_t first_split, size_t k) {
    bitmap *const source = &reaching[source_leaves[first_split + k]];
    bitmap *const passing = &w->passing[conditions[first_split + k]];
    EACH_PART {
        const NAME(words) held = PART(*source), moved = held & PART(*passing);
        PART(*source) = held ^ moved;
        PART(reaching[k + 1]) = moved;
    }
}

/* Sends the rows down some trees. A split waits for its parent, so the trees take theirs in turn. */
TARGET static void NAME(grow_trees)(workspace *w, size_t tree) {
    size_t first[IN_STEP + 1], fewest = SIZE_MAX;
    UNROLLED for (size_t j = 0; j <= IN_STEP; j++) first[j] = first_leaves[tree + j] - (tree + j);
    UNROLLED for (size_t j = 0; j < IN_STEP; j++) {
        memset(w->reaching[j], 0xff, sizeof(bitmap));
        fewest = first[j + 1] - first[j] < fewest ? first[j + 1] - first[j] : fewest;
    }
    for (size_t k = 0; k < fewest; k++) {
        UNROLLED for (size_t j = 0; j < IN_STEP; j++) NAME(split)(w, w->reaching[j], first[j], k);
    }
    UNROLLED for (size_t j = 0; j < IN_STEP; j++) {
        for (size_t k = fewest; k < first[j + 1] - first[j]; k++) NAME(split)(w, w->reaching[j], first[j], k);
    }
}

/* Merges a tree's leaves four at a time. Each round yields two bits of every row's leaf number. */
TARGET static INLINE void NAME(find_planes)(workspace *w, bitmap *reaching, size_t n_leaves) {
    const NAME(words) zero = {0};
    for (int plane = 0; plane < LEAF_BITS; plane += 2) {
        NAME(words) low[N_PARTS], high[N_PARTS];
        EACH_PART {
            low[p] = high[p] = zero;
            PART(reaching[n_leaves]) = PART(reaching[n_leaves + 1]) = PART(reaching[n_leaves + 2]) = zero;
        }
        n_leaves = (n_leaves + 3) / 4;
        for (size_t k = 0; k < n_leaves; k++) {
            EACH_PART {
                const NAME(words) second = PART(reaching[4 * k + 1]), fourth = PART(reaching[4 * k + 3]);
                const NAME(words) upper = PART(reaching[4 * k + 2]) | fourth;
                low[p] |= second | fourth;
                high[p] |= upper;
                PART(reaching[k]) = PART(reaching[4 * k]) | second | upper;
            }
        }
        EACH_PART {
            PART(w->planes[plane]) = low[p];
            PART(w->planes[plane + 1]) = high[p];
        }
    }
}
