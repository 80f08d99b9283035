/*
 * Exact path-dependent TreeSHAP. Along a path, each feature has a share z of the training weight
 * that passes its tests, and a factor z(1 - t) + t if the row passes them too, or else z(1 - t).
 * A leaf gives a feature the integral over t of the other features' factors, which a few points
 * find exactly. Products go down the tree and sums come up it, so each node is visited once.
 */
#define SHAP_ROWS 64

/* Gives the number that splits compare. For a category that is its code, with unknown after the last. */
static double encoded(const matrix *columns, size_t r, size_t column) {
    const double value = cell(columns, r, column);
#if SHAP_HAS_CATEGORIES
    size_t low = shap_category_starts[column], high = shap_category_starts[column + 1];
    const size_t n_categories = high - low;
    if (n_categories == 0 || IS_MISSING(value)) return value;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (shap_categories[middle] == value) return (double)shap_category_codes[middle];
        if (shap_categories[middle] < value) low = middle + 1;
        else high = middle;
    }
    return (double)n_categories;
#else
    return value;
#endif
}

static double *values_of(double *out, size_t r, size_t score) {
    return out + (r * N_RAW + score) * (N_COLUMNS + 1);
}

/* Writes the values of one score from a sum for each column. Those lie `stride` apart, perhaps in `values`. */
static void write_values(double *values, size_t score, const double *sums, size_t stride, int is_blank) {
    const double blank = is_blank ? (double)NAN : 0;
    for (size_t column = 0; column < N_COLUMNS; column++) values[column] = blank + sums[column * stride] * SHAP_UNIT;
    values[N_COLUMNS] = blank + shap_base_values[score];
}
