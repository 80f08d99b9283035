/* Reads rows from standard input, and writes their outputs: by batch, by row and from threads. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "predict.h"
#include "predict.h"

#define N_THREADS 8

#ifdef NO_THREADS
typedef void *thread_type;
#define pthread_create(thread, attributes, work, out) (*(thread) = (work)(out))
#define pthread_join(thread, out) (*(out) = (thread))
#else
#include <pthread.h>
typedef pthread_t thread_type;
#endif

static size_t n_rows;
static double *rows;

static size_t output_bytes(void) { return n_rows * MODEL_N_OUTPUTS * sizeof(double); }

static double *dirty_outputs(void) { return (double *)memset(malloc(output_bytes()), 0x7a, output_bytes()); }

static void *in_batch(void *out) {
    model_predict_batch(rows, n_rows, (double *)out);
    return out;
}

static void *by_row(void *out) {
    for (size_t r = 0; r < n_rows; r++) model_predict(rows + r * MODEL_N_FEATURES, (double *)out + r * MODEL_N_OUTPUTS);
    return out;
}

/* In batches of 2, 3, 4... rows, which are too few for a block at first, and then fill part of one. */
static void *in_parts(void *out) {
    for (size_t r = 0, n = 2; r < n_rows; r += n++) {
        const size_t left = n_rows - r;
        model_predict_batch(rows + r * MODEL_N_FEATURES, n < left ? n : left, (double *)out + r * MODEL_N_OUTPUTS);
    }
    return out;
}

int main(int argc, char **argv) {
    thread_type threads[N_THREADS];
    if (argc != 2) return 2;
    n_rows = (size_t)atol(argv[1]);
    rows = (double *)malloc(n_rows * MODEL_N_FEATURES * sizeof(double));
    if (fread(rows, MODEL_N_FEATURES * sizeof(double), n_rows, stdin) != n_rows) return 2;
    model_predict_batch(NULL, 0, NULL);
    for (int t = 0; t < N_THREADS; t++) {
        pthread_create(&threads[t], NULL, t % 3 == 0 ? in_batch : t % 3 == 1 ? by_row : in_parts, dirty_outputs());
    }
    for (int t = 0; t < N_THREADS; t++) {
        void *out;
        pthread_join(threads[t], &out);
        fwrite(out, 1, output_bytes(), stdout);
        free(out);
    }
    free(rows);
    return 0;
}
