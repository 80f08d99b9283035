/* One row is read where it lies, so that its columns take no room on the stack. A block is read from `x`. */
#if BYTES == 8
typedef double NAME(reals);
#define ONE_IF(test) ((double)(test))
#define EACH_POINT UNROLLED for (int q = 0; q < SHAP_POINTS; q++) /* so that the points become constants */
#else
typedef VECTOR(double, BYTES) NAME(reals);
typedef VECTOR(int64_t, BYTES) NAME(flags);
#define ONE_IF(test) ((NAME(reals))((NAME(flags))(test) & (NAME(flags))one))
#define EACH_POINT for (int q = 0; q < SHAP_POINTS; q++)
#endif
#define N_VECTORS (BYTES == 8 ? 1 : SHAP_ROWS * 8 / BYTES)
#define EACH_VECTOR for (size_t p = 0; p < N_VECTORS; p++)

typedef struct {
    size_t link, column;
    int next_side;
    double share; /* z, on the way to this node */
    double if_passed[SHAP_POINTS], if_failed[SHAP_POINTS];
    NAME(reals) passes[N_VECTORS], passed_before[N_VECTORS], goes_right[N_VECTORS];
    NAME(reals) product[SHAP_POINTS][N_VECTORS], sum[SHAP_POINTS][N_VECTORS];
} NAME(visit);

/* Arrives at a split: finds the side that each row takes, as 0 or 1. */
TARGET static INLINE void NAME(arrive)(NAME(visit) *at, const NAME(reals) *values) {
    const NAME(reals) zero = {0}, one = zero + 1;
    const size_t split = at->link;
    double sign = 1;
    EACH_VECTOR at->goes_right[p] = ONE_IF(IS_MISSING(values[p])) * (double)shap_missing_right[split];
    for (size_t cut = shap_cut_starts[split]; cut < shap_cut_starts[split + 1]; cut++, sign = -sign) {
        EACH_VECTOR at->goes_right[p] += ONE_IF(values[p] > shap_cuts[cut]) * sign;
    }
    EACH_POINT EACH_VECTOR at->sum[q][p] = zero;
    (void)one;
}

/* Prepares the visit after `at`, to its child on one side. */
TARGET static INLINE void NAME(descend)(NAME(visit) *at, int side, const NAME(visit) *path) {
    const NAME(reals) zero = {0}, one = zero + 1;
    const double share = side ? 1 - shap_left_shares[at->link] : shap_left_shares[at->link];
    NAME(visit) *const child = at + 1;
    const NAME(visit) *before = at; /* the child of the last split above that tests this column, if any */
    while (before > path && before[-1].column != at->column) before--;
    const double share_before = before > path ? before->share : 1;
    child->link = shap_links[SHAP_TREES + 2 * at->link + (size_t)side];
    child->next_side = 0;
    child->share = share_before * share;
    EACH_VECTOR {
        child->passed_before[p] = one;
        if (before > path) child->passed_before[p] = before->passes[p];
        child->passes[p] = child->passed_before[p] * (at->goes_right[p] * (side ? 1.0 : -1.0) + (side ? 0.0 : 1.0));
    }
    EACH_POINT {
        const double t = shap_points[q], z = child->share, old = 1 / (share_before * (1 - t) + t);
        const double on_failing = z * (1 - t) * old - share, on_passing = t * old;
        child->if_passed[q] = shap_weights[q] * ((1 - z) / (z * (1 - t) + t) - (1 - share_before) * old);
        child->if_failed[q] = shap_weights[q] * (-1 / (1 - t) - (1 - share_before) * old);
        EACH_VECTOR {
            const NAME(reals) factor = share + child->passed_before[p] * on_failing + child->passes[p] * on_passing;
            child->product[q][p] = at->product[q][p] * factor;
        }
    }
}

/* Leaves a node: hands its sums to its parent, and credits the column that the parent tests. */
TARGET static INLINE void NAME(ascend)(NAME(visit) *at, NAME(reals) *credited) {
    const NAME(reals) zero = {0};
    EACH_VECTOR {
        NAME(reals) passed = zero, failed = zero;
        EACH_POINT {
            passed += at->sum[q][p] * at->if_passed[q];
            failed += at->sum[q][p] * at->if_failed[q];
            at[-1].sum[q][p] += at->sum[q][p];
        }
        credited[p] += passed * at->passes[p] + failed * (at->passed_before[p] - at->passes[p]);
    }
}

/* Adds what the trees do to one score. `sums` holds some rows for each column. */
TARGET static void NAME(explain_score)(size_t score, const matrix *columns, size_t r, const double *x, double *sums,
                                       void *room) {
    const NAME(reals) zero = {0}, one = zero + 1;
    NAME(visit) *const path = (NAME(visit) *)room;
    for (size_t tree = 0; tree < SHAP_TREES; tree++) {
        const size_t place = score - shap_first_scores[tree];
        NAME(visit) *at = path;
        if (place >= SHAP_WIDTH) continue;
        at->link = shap_links[tree];
        at->next_side = 0;
        EACH_POINT EACH_VECTOR at->product[q][p] = one;
        for (;;) {
            if (at->link + 1 > SHAP_SPLITS) {
                const double value = shap_values[(at->link - SHAP_SPLITS) * SHAP_WIDTH + place];
                EACH_POINT EACH_VECTOR at->sum[q][p] = at->product[q][p] * value;
            } else if (at->next_side < 2) {
                if (at->next_side == 0) {
                    at->column = shap_features[at->link];
                    const double lone = BYTES == 8 ? encoded(columns, r, at->column) : 0;
                    NAME(arrive)(at, (const NAME(reals) *)(BYTES == 8 ? &lone : x + at->column * SHAP_ROWS));
                }
                NAME(descend)(at, at->next_side++, path);
                at++;
                continue;
            }
            if (at == path) break;
            NAME(ascend)(at, (NAME(reals) *)sums + at[-1].column * N_VECTORS);
            at--;
        }
    }
}

#undef ONE_IF
#undef N_VECTORS
#undef EACH_VECTOR
#undef EACH_POINT
