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

/* Interleaves the lower or the upper parts of each 16 bytes of a and b. */
#define INTERLEAVE(instruction, result, a, b) \
    __asm__(instruction " {%2, %1, %0|%0, %1, %2}" : "=v"(result) : "v"(a), "v"(b))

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
        /* Joining the halves will mix the rows of bytes b and b + 4, so mix their sums alike for a while. */
        UNROLLED for (int b = 0; b < 4; b++) {
            INTERLEAVE("vunpcklpd", sums[b], kept[8 * b], kept[8 * (b + 4)]);
            INTERLEAVE("vunpckhpd", sums[b + 4], kept[8 * b], kept[8 * (b + 4)]);
        }
        for (size_t j = 0; j < GROUP_SIZE; j++) {
            const halves leaves = *(const halves *)w->leaf_numbers[j][0][part].words;
            UNROLLED for (int b = 0; b < 4; b++) {
                const halves low = looked_up((const halves *)w->low_halves[j], leaves >> 8 * b);
                const halves high = looked_up((const halves *)w->high_halves[j], leaves >> 8 * b);
                doubles_avx512 first, second;
                INTERLEAVE("vpunpckldq", first, low, high);
                INTERLEAVE("vpunpckhdq", second, low, high);
                sums[b] += first;
                sums[b + 4] += second;
            }
        }
        UNROLLED for (int b = 0; b < 4; b++) {
            INTERLEAVE("vunpcklpd", kept[8 * b], sums[b], sums[b + 4]);
            INTERLEAVE("vunpckhpd", kept[8 * (b + 4)], sums[b], sums[b + 4]);
        }
    }
}
