/*
 * A value's rank is the number of its feature's cuts that lie below it, so every split becomes an
 * exact test on a small integer. Missing has the rank after the highest.
 *
 * Values and cuts are compared as integer keys in the same order, with missing above infinity. Keys
 * are quick to compare, and a process that flushes tiny numbers to zero cannot change them.
 */
#define SIGN_BIT (UINT64_C(1) << 63)
#define INFINITY_BITS UINT64_C(0x7ff0000000000000)

/* Turns the bits of a double, or of a vector of them, into its key. */
#define MAKE_KEY(type, bits) do { \
        const type size = bits & ~SIGN_BIT; \
        const type negative = 0 - ((bits & (size - (INFINITY_BITS + 1))) >> 63); /* and not NaN */ \
        bits = ((size ^ negative) - negative) ^ SIGN_BIT; \
    } while (0)

typedef union {
    double number;
    uint64_t bits;
} double_bits;

static INLINE uint64_t bits_of(double number) {
    double_bits value;
    value.number = number;
    return value.bits;
}

/* One step of a binary search, with no branch: moves on by `half` if the key is past that many cuts. */
static INLINE size_t advanced(size_t place, size_t half, const uint64_t *cuts, uint64_t key) {
    return place + (half & (0 - (size_t)(key > (cuts + half - 1)[place])));
}

/* Gives the place where the search starts. A bucket is a range of values that holds only a few cuts. */
static INLINE size_t first_place(const ranked_feature *feature, double number) {
#if HAS_BUCKETS
    if (feature->top > 0) {
        double moved = number - feature->origin;
        moved = moved < feature->top ? moved : feature->top;
        moved = moved > feature->bottom ? moved : feature->bottom;
        return bucket_starts[feature->first_bucket + ((bits_of(moved) - bits_of(feature->bottom)) >> feature->shift)];
    }
#endif
    (void)feature;
    (void)number;
    return 0;
}

/* Gives the rank of a value whose search ended at `place`. */
static INLINE size_t rank_at(const ranked_feature *feature, size_t place) {
#if HAS_REMAP
    if (feature->first_remap >= 0) return remap[(size_t)feature->first_remap + place];
#endif
    (void)feature;
    return place;
}

static INLINE size_t rank_of(const ranked_feature *feature, double number) {
    if (HAS_LOOKUPS && feature->first_half == 0) {
        return rank_at(feature, (size_t)(int32_t)(number >= 0 && number < feature->top ? number : feature->top));
    }
    const uint64_t *const cuts = &keys[feature->first_key];
    size_t place = first_place(feature, number);
    uint64_t key = bits_of(number);
    MAKE_KEY(uint64_t, key);
    for (size_t half = feature->first_half; half > 1; half /= 2) place = advanced(place, half, cuts, key);
    return rank_at(feature, place + (key > cuts[place]));
}
