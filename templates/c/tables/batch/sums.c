/* A block keeps each score's sums together if a leaf has one value, and else each row's. */
#if LEAF_WIDTH == 1
typedef double block_sums[N_SUMS][BLOCK_ROWS + 8];
#define SUM(w, r, score) (w)->sums[score][r]
#else
typedef double block_sums[BLOCK_ROWS][N_SUMS];
#define SUM(w, r, score) (w)->sums[r][score]
#endif
