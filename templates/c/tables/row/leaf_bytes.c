/* The leaf that one row reaches in each tree. Whole vectors may be written past the last. */
typedef struct {
    uint8_t of_tree[(N_TREES + 63) / 64 * 64];
} leaf_bytes;

typedef double row_sums[N_SUMS];

/* Leaves of several values are added by the widest vectors. Inlining lets a lone sum stay in a register. */
#if LEAVES_ARE_WIDE
#define ADDING_INLINE
#define ADD_ROWS(arguments) ON_WIDEST(add_rows, arguments)
#else
#define ADDING_INLINE INLINE
#define ADD_ROWS(arguments) add_rows_base arguments
#endif
