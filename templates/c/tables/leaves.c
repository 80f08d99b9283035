/* The trees of a group add to the same scores. Each tree numbers its own leaves from zero. */
#if LEAVES_SHARE_ROWS
typedef size_t tree_leaves;
#define LEAVES_OF(tree) first_leaves[tree]
#define VALUE_ROW(leaves, leaf) ((size_t)row_of_leaf[(leaves) + (leaf)])
#define VALUES(leaves, leaf) (&leaf_values[VALUE_ROW(leaves, leaf) * LEAF_STRIDE])
#else
typedef const double *tree_leaves;
#define LEAVES_OF(tree) (&leaf_values[(size_t)first_leaves[tree] * LEAF_STRIDE])
#define VALUES(leaves, leaf) (&(leaves)[(leaf) * LEAF_STRIDE])
#endif
#define FIRST_SCORE(tree) (N_RAW == LEAF_WIDTH ? 0 : (size_t)first_scores[(tree) / GROUP_SIZE])
