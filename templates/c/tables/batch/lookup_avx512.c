/*
 * With AVX-512, the values of a small tree's leaves fit in registers, and one instruction looks up
 * half of a value for each of 16 rows.
 */
typedef VECTOR(uint32_t, 64) halves;
typedef VECTOR(int32_t, 64) signed_halves;

/* Gives each lane the one of the 32 lanes of a and b that the lowest bits of its place name. */
TARGET static INLINE halves picked(halves a, halves b, halves places) {
    __asm__("vpermt2d {%2, %1, %0|%0, %1, %2}" : "+v"(a) : "v"(places), "v"(b));
    return a;
}

TARGET static INLINE halves looked_up(const halves *table, halves leaves) {
    halves found[N_TABLES];
    UNROLLED for (int k = 0; k < N_TABLES; k++) found[k] = picked(table[2 * k], table[2 * k + 1], leaves);
    UNROLLED for (int bit = 5; bit < LEAF_BITS; bit++) {
        const halves is_set = (halves)((signed_halves)(leaves << (31 - bit)) >> 31);
        UNROLLED for (int k = 0; 2 * k + 1 < N_TABLES; k++) {
            found[k] = found[2 * k] ^ ((found[2 * k] ^ found[2 * k + 1]) & is_set);
        }
    }
    return found[0];
}

TARGET static void add_group_by_lookup(workspace *w, size_t tree) {
    const halves evens = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    const halves even_pairs = {0, 16, 2, 18, 4, 20, 6, 22, 8, 24, 10, 26, 12, 28, 14, 30};
    for (size_t j = 0; j < GROUP_SIZE; j++) {
        const halves *const values = (const halves *)LEAVES_OF(tree + j); /* leaf_values ends in padding */
        UNROLLED for (int k = 0; k < 2 * N_TABLES; k++) {
            ((halves *)w->low_halves[j])[k] = picked(values[2 * k], values[2 * k + 1], evens);
            ((halves *)w->high_halves[j])[k] = picked(values[2 * k], values[2 * k + 1], evens + 1);
        }
    }
    for (size_t part = 0; part < 8; part++) {
        /* Byte b of the eight words of this part belongs to the eight rows from 64b + 8 * part. */
        doubles_avx512 *const kept = (doubles_avx512 *)&SUM(w, 8 * part, FIRST_SCORE(tree)), sums[8];
        UNROLLED for (int b = 0; b < 8; b++) sums[b] = kept[8 * b];
        for (size_t j = 0; j < GROUP_SIZE; j++) {
            const halves leaves = *(const halves *)w->leaf_numbers[j][0][part].words;
            UNROLLED for (int b = 0; b < 4; b++) {
                const halves low = looked_up((const halves *)w->low_halves[j], leaves >> 8 * b);
                const halves high = looked_up((const halves *)w->high_halves[j], leaves >> 8 * b);
                sums[b] += (doubles_avx512)picked(low, high, even_pairs);
                sums[b + 4] += (doubles_avx512)picked(low, high, even_pairs + 1);
            }
        }
        UNROLLED for (int b = 0; b < 8; b++) kept[8 * b] = sums[b];
    }
}
