"""One row through leaf masks."""

from treecompile.lowering.layouts.words.masks import WordMasks
from treecompile.targets.portable.core.leaves import Place
from treecompile.targets.portable.kernels.base import Forest
from treecompile.targets.portable.writing.expressions import Array, Expression

_MASKS_PER_PASS = (6, 5, 4)  # best first


def add_by_masks(forest: Forest, masks: WordMasks, row: Array, sums: Array) -> None:
    code, n_words = forest.code, masks.n_words
    code.comment("Each tree has a field of bits. A feature's rank picks a mask, which clears some.")
    if forest.trees.numbering.symmetric_depth:
        code.comment("After all of them, the cleared bits spell the number of the leaf.")
    else:
        code.comment("A bit stands for a leaf, and after all of them the lowest that is left wins.")
    per_pass = min(_MASKS_PER_PASS, key=lambda count: -forest.n_ranked % count)
    per_pass = min(per_pass, forest.n_ranked)
    n_padded = forest.n_ranked + -forest.n_ranked % per_pass
    chosen = code.scratch("chosen", "index", n_padded)
    with forest.each_feature() as ranker:

        def choose(_: int, rank: Expression) -> None:
            chosen[ranker.feature] = (ranker.first_rank + rank) * n_words

        ranker.rank([row[ranker.column]], choose)
    for spare in range(forest.n_ranked, n_padded):
        chosen[spare] = chosen[0]

    fields = code.scratch("fields", "word", n_words)
    with code.loop("w", 0, n_words) as w:
        fields[w] = 2**code.syntax.word_bits - 1
    table = code.table("masks", masks.masks, "word", stride=n_words)
    with code.loop("first", 0, n_padded, per_pass) as first:
        own = [code.window(f"mask{j}", table, chosen[first + j], n_words) for j in range(per_pass)]
        with code.loop("w", 0, n_words) as w:
            possible = own[0][w]
            for mask in own[1:]:
                possible &= mask[w]
            fields[w] &= possible

    with forest.each_group() as (tree, score):
        leaves = [_leaf(forest, masks, fields, tree, j) for j in range(forest.group_size)]
        forest.add_group(tree, leaves, Place(row), Place(sums, score))


def _leaf(forest: Forest, masks: WordMasks, fields: Array, first: Expression, j: int) -> Expression:
    code, tree = forest.code, first + j
    per_word = code.syntax.word_bits // masks.field_bits
    field = fields[tree >> (per_word.bit_length() - 1)]
    if per_word > 1:
        field >>= (tree & (per_word - 1)) * masks.field_bits
    field = code.let(f"field{j}", field)
    if forest.trees.numbering.symmetric_depth:
        return code.apply("word_to_index", (field & 255) ^ 255, kind="index")
    # One bit is always set, so the fields above this one do not matter.
    return code.apply("trailing_zeros", field, kind="index")
