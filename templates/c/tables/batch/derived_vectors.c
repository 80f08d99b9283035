/* Runs one instruction on `n` rows, which are whole eights. The result may replace an operand. */
TARGET static INLINE void NAME(run_instruction)(const instruction *step, double *result, const double *a,
                                                const double *b, const double *c, size_t n) {
    typedef VECTOR(double, BYTES) numbers;
    typedef VECTOR(uint64_t, BYTES) words;
    typedef union {
        numbers number;
        words bits;
    } cells;
    const double *const table = instruction_constants + step->first_constant;
    const words zero = {0}, one = zero + bits_of(1.0);

#define EACH_VECTOR(statement) \
    for (size_t r = 0; r < n; r += BYTES / 8) { \
        cells x, y, z; \
        x.number = *(const numbers *)&a[r]; \
        y.number = *(const numbers *)&b[r]; \
        z.number = *(const numbers *)&c[r]; \
        (void)x, (void)y; /* which not every statement reads */ \
        statement; \
        *(numbers *)&result[r] = z.number; \
    } \
    break
#define EACH_TEST(test) EACH_VECTOR(z.bits = ALL_BITS_IF(words, test) & one)
#define EACH_ROW(value) for (size_t r = 0; r < n; r++) result[r] = value; break

    switch (step->operation) {
    case DO_CONSTANT: {
        const uint64_t bits = bits_of(*table);
        EACH_VECTOR(z.bits = zero + bits);
    }
    case DO_COPY: EACH_VECTOR(z = x);
    case DO_ADD: EACH_VECTOR(z.number = x.number + y.number);
    case DO_SUBTRACT: EACH_VECTOR(z.number = x.number - y.number);
    case DO_MULTIPLY: EACH_VECTOR(z.number = x.number * y.number);
    case DO_DIVIDE: EACH_VECTOR(z.number = x.number / y.number);
    case DO_LESS: EACH_TEST(x.number < y.number);
    case DO_LESS_EQUAL: EACH_TEST(x.number <= y.number);
    case DO_GREATER: EACH_TEST(x.number > y.number);
    case DO_GREATER_EQUAL: EACH_TEST(x.number >= y.number);
    case DO_EQUAL: EACH_TEST(x.number == y.number);
    case DO_NOT_EQUAL: EACH_TEST(x.number != y.number);
    case DO_ISNAN: EACH_TEST(IS_MISSING(x.number));
    case DO_LOGICAL_AND: EACH_VECTOR(z.bits = x.bits & y.bits);
    case DO_LOGICAL_OR: EACH_VECTOR(z.bits = x.bits | y.bits);
    case DO_LOGICAL_NOT: EACH_VECTOR(z.bits = x.bits ^ one);
    case DO_WHERE: EACH_VECTOR(z.bits ^= (y.bits ^ z.bits) & ALL_BITS_IF(words, x.number > 0.0));
    OTHER_OPERATIONS
    }
#undef EACH_VECTOR
#undef EACH_TEST
#undef EACH_ROW
}

/* Copies the features of some rows into their registers, and computes the derived columns from them. */
TARGET static void NAME(derive_block)(registers *own, const matrix *rows, size_t first, size_t n) {
    for (size_t start = 0; start < n; start += TILE_ROWS) {
        const size_t n_given = n - start < TILE_ROWS ? n - start : TILE_ROWS, n_padded = (n_given + 7) / 8 * 8;
        for (size_t f = 0; f < N_COLUMNS - N_DERIVED; f++) {
            double *const column = &own->columns[f][start];
            for (size_t r = 0; r < n_given; r++) column[r] = cell(rows, first + start + r, f);
            for (size_t r = n_given; r < n_padded; r++) column[r] = 0;
        }
        /* No compiler knows which instruction comes next, so none can fuse a product with a sum. */
        for (volatile size_t next = 0; next < N_INSTRUCTIONS; next = next + 1) {
            const instruction *const step = &instructions[next];
            NAME(run_instruction)(step, tile_of(own, step->result, start), tile_of(own, step->a, start),
                                  tile_of(own, step->b, start), tile_of(own, step->c, start), n_padded);
        }
    }
}
