/*
 * A node packs a slot of the row's ranks, the jump to its left child, and an operand. The right child
 * follows the left, and a leaf jumps nowhere. Each feature has two slots, with missing as the lowest
 * rank and as the highest.
 */
#define SLOT(node) ((size_t)((node) & (((node_type)1 << SLOT_BITS) - 1)))
#define JUMP(node) ((size_t)((node) >> SLOT_BITS & (((node_type)1 << JUMP_BITS) - 1)))
#define OPERAND(node) ((size_t)((node) >> (SLOT_BITS + JUMP_BITS)))
#define LEAF(node) (OPERAND(node) - LEAF_BASE)

static INLINE size_t goes_right(node_type node, const rank_type *ranks) {
#if HAS_SIDES
    const size_t bit = OPERAND(node) + ranks[SLOT(node)];
    return sides[bit / 32] >> bit % 32 & 1;
#else
    return ranks[SLOT(node)] > OPERAND(node);
#endif
}

static INLINE size_t next_node(size_t at, const rank_type *ranks) {
    at += JUMP(nodes[at]) + goes_right(nodes[at], ranks);
    KEEP_SCALAR(at);
    return at;
}

/* Fills the two slots of ranked feature i. */
static INLINE void set_slots(rank_type *ranks, size_t i, const ranked_feature *feature, double number) {
    const size_t rank = rank_of(feature, number);
    ranks[2 * i] = (rank_type)(rank > feature->n_cuts ? 0 : rank);
    ranks[2 * i + 1] = (rank_type)rank;
}
