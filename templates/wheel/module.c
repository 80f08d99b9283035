/*
 * The extension module of a wheel. It turns Python's rows into numbers for the model's C, and the results
 * into Python's objects. It reads only the plainest rows and values itself, and asks the package about the
 * rest.
 */
#include <math.h>
#include <stdlib.h>

#include "predict.h"
#include "settings.h"
#include "stable_abi.h"

#ifndef MODEL_N_COLUMNS
#define MODEL_N_COLUMNS MODEL_N_FEATURES
#endif

/* Fewer rows are done sooner than another thread would give the interpreter's lock back. */
#define FEWEST_ROWS_TO_UNLOCK 64

typedef enum { PREDICTION, PROBABILITIES, RAW, SHAP } result_kind;

static const size_t widths[] = {
    [PREDICTION] = MODEL_N_TARGETS,
    [PROBABILITIES] = MODEL_N_OUTPUTS,
    [RAW] = MODEL_N_RAW,
    [SHAP] = MODEL_N_RAW * (MODEL_N_COLUMNS + 1),
};

typedef struct {
    PyObject *name;
    PyObject *convert; /* takes any value and the name, and gives the number or raises */
    PyObject *plain;   /* what needs no conversion: `float`, a dict of the codes of texts, or None */
} input;

typedef struct {
    input inputs[MODEL_N_FEATURES];
    PyObject *labels;   /* the classes of all targets, one after another */
    PyObject *in_order; /* gives the values of any row, or raises */
    PyObject *check;    /* raises for a row that the model refuses */
} package;

static PyObject *set_up(PyObject *module, PyObject *arguments) {
    package *const own = PyModule_GetState(module);
    PyObject *inputs;
    Py_IncRef(arguments); /* which keeps alive all that is borrowed from it */
    if (!PyArg_ParseTuple(arguments, "OOOO", &inputs, &own->labels, &own->in_order, &own->check)) return NULL;
    for (ptrdiff_t f = 0; f < MODEL_N_FEATURES; f++) {
        input *const each = &own->inputs[f];
        PyObject *const fields = PyTuple_GetItem(inputs, f);
        if (!fields || !PyArg_ParseTuple(fields, "OOO", &each->name, &each->convert, &each->plain)) return NULL;
    }
    Py_IncRef(Py_None);
    return Py_None;
}

/* Reading rows. Each function gives 0 if it has raised an exception. */

static int read_value(const input *feature, PyObject *value, double *cell) {
    if (value == Py_None) {
        *cell = NAN;
        return 1;
    }
    if (feature->plain == ADDRESS_OF(PyFloat_Type)) {
        if (IS_EXACTLY(value, PyFloat_Type)) {
            *cell = PyFloat_AsDouble(value);
            return 1;
        }
        if (IS_EXACTLY(value, PyLong_Type) || IS_EXACTLY(value, PyBool_Type)) {
            *cell = PyLong_AsDouble(value);
            if (*cell != -1 || !PyErr_Occurred()) return 1;
            PyErr_Clear(); /* it is too large for a double, which `convert` says better */
        }
    } else if (feature->plain != Py_None && IS_EXACTLY(value, PyUnicode_Type)) {
        PyObject *const code = PyDict_GetItem(feature->plain, value);
        if (code) {
            *cell = PyLong_AsDouble(code);
            return 1;
        }
    }
    PyObject *const number = PyObject_CallFunctionObjArgs(feature->convert, value, feature->name, NULL);
    if (!number) return 0;
    *cell = PyFloat_AsDouble(number);
    Py_DecRef(number);
    return 1;
}

static int read_sequence(const package *own, PyObject *row, double *cells) {
    const int is_list = IS_EXACTLY(row, PyList_Type);
    for (ptrdiff_t f = 0; f < MODEL_N_FEATURES; f++) {
        PyObject *const value = is_list ? PyList_GetItem(row, f) : PyTuple_GetItem(row, f);
        if (!value || !read_value(&own->inputs[f], value, &cells[f])) return 0;
    }
    return 1;
}

static int read_any_row(const package *own, PyObject *row, double *cells) {
    PyObject *const values = PyObject_CallFunctionObjArgs(own->in_order, row, NULL);
    PyObject *const tuple = values ? PySequence_Tuple(values) : NULL;
    const int is_read = tuple && read_sequence(own, tuple, cells);
    Py_DecRef(tuple);
    Py_DecRef(values);
    return is_read;
}

static int read_dict(const package *own, PyObject *row, double *cells) {
    for (size_t f = 0; f < MODEL_N_FEATURES; f++) {
        PyObject *const value = PyDict_GetItem(row, own->inputs[f].name);
        if (!value) return read_any_row(own, row, cells); /* which names what is absent */
        if (!read_value(&own->inputs[f], value, &cells[f])) return 0;
    }
    return 1;
}

static int read_row(const package *own, PyObject *row, double *cells) {
    if (IS_EXACTLY(row, PyDict_Type)) return read_dict(own, row, cells);
    if (IS_EXACTLY(row, PyList_Type) && PyList_Size(row) == MODEL_N_FEATURES) return read_sequence(own, row, cells);
    if (IS_EXACTLY(row, PyTuple_Type) && PyTuple_Size(row) == MODEL_N_FEATURES) return read_sequence(own, row, cells);
    return read_any_row(own, row, cells);
}

/* Giving results. Each function gives NULL if it has raised an exception. */

static int are_labels(result_kind kind) { return IS_CLASSIFIER && kind == PREDICTION; }

/* Gives item `at` of the results, which are classes or else doubles. */
static PyObject *result_item(const package *own, result_kind kind, const void *results, size_t at) {
    if (!are_labels(kind)) return PyFloat_FromDouble(((const double *)results)[at]);
    const int position = ((const int *)results)[at];
    if (position < 0) {
        PyErr_SetString(*ADDRESS_OF(PyExc_ValueError), "the model refuses this row");
        return NULL;
    }
    PyObject *const label = PyTuple_GetItem(own->labels, position);
    Py_IncRef(label);
    return label;
}

/* Gives the `width` results of a row, which start at item `first`: in a list, or one alone. */
static PyObject *row_result(const package *own, PyObject *row, result_kind kind, const void *results, size_t first,
                            size_t width) {
    if (are_labels(kind) ? ((const int *)results)[first] < 0 : isnan(((const double *)results)[first])) {
        PyObject *const checked = PyObject_CallFunctionObjArgs(own->check, row, NULL);
        if (!checked) return NULL;
        Py_DecRef(checked); /* so the model's own arithmetic gave the NaN */
    }
    if (width == 1 && kind != PROBABILITIES) return result_item(own, kind, results, first);
    PyObject *const list = PyList_New((ptrdiff_t)width);
    for (size_t k = 0; list && k < width; k++) {
        PyObject *const item = result_item(own, kind, results, first + k);
        if (!item) {
            Py_DecRef(list);
            return NULL;
        }
        PyList_SetItem(list, (ptrdiff_t)k, item);
    }
    return list;
}

static void compute(const double *cells, size_t n_rows, result_kind kind, void *results) {
    const model_rows rows = {cells, NULL, n_rows, MODEL_N_FEATURES, 1};
    void *const thread = n_rows >= FEWEST_ROWS_TO_UNLOCK || kind == SHAP ? PyEval_SaveThread() : NULL;
    if (are_labels(kind)) model_predict_rows(&rows, NULL, NULL, results);
    else if (kind == RAW) model_predict_rows(&rows, NULL, results, NULL);
#if EXPLAINS
    else if (kind == SHAP) model_explain_rows(&rows, results);
#endif
    else model_predict_rows(&rows, results, NULL, NULL);
    if (thread) PyEval_RestoreThread(thread);
}

/* The module's functions. Each keeps its cells and then its results in one allocation. */

/* answer(row, kind) */
static PyObject *answer(PyObject *module, PyObject *arguments) {
    const package *const own = PyModule_GetState(module);
    PyObject *row, *result = NULL;
    int kind;
    if (!PyArg_ParseTuple(arguments, "Oi", &row, &kind)) return NULL;
    double *const cells = malloc((MODEL_N_FEATURES + widths[kind]) * sizeof(double));
    if (!cells) return PyErr_NoMemory();
    if (read_row(own, row, cells)) {
        compute(cells, 1, kind, cells + MODEL_N_FEATURES);
        result = row_result(own, row, kind, cells + MODEL_N_FEATURES, 0, widths[kind]);
    }
    free(cells);
    return result;
}

static PyObject *answers_in(double *cells, const package *own, PyObject *rows, size_t n_rows, result_kind kind) {
    double *const results = cells + n_rows * MODEL_N_FEATURES;
    for (size_t r = 0; r < n_rows; r++) {
        if (!read_row(own, PyTuple_GetItem(rows, (ptrdiff_t)r), cells + r * MODEL_N_FEATURES)) return NULL;
    }
    compute(cells, n_rows, kind, results);
    PyObject *const list = PyList_New((ptrdiff_t)n_rows);
    for (size_t r = 0; list && r < n_rows; r++) {
        PyObject *const row = PyTuple_GetItem(rows, (ptrdiff_t)r);
        PyObject *const result = row_result(own, row, kind, results, r * widths[kind], widths[kind]);
        if (!result) {
            Py_DecRef(list);
            return NULL;
        }
        PyList_SetItem(list, (ptrdiff_t)r, result);
    }
    return list;
}

/* answers(tuple of at least one row, kind) */
static PyObject *answers(PyObject *module, PyObject *arguments) {
    PyObject *rows;
    int kind;
    if (!PyArg_ParseTuple(arguments, "O!i", ADDRESS_OF(PyTuple_Type), &rows, &kind)) return NULL;
    const size_t n_rows = (size_t)PyTuple_Size(rows);
    double *const cells = malloc(n_rows * (MODEL_N_FEATURES + widths[kind]) * sizeof(double));
    if (!cells) return PyErr_NoMemory();
    PyObject *const list = answers_in(cells, PyModule_GetState(module), rows, n_rows, kind);
    free(cells);
    return list;
}

#if EXPLAINS
/* explain_score(row, position of a raw score) */
static PyObject *explain_score(PyObject *module, PyObject *arguments) {
    const package *const own = PyModule_GetState(module);
    PyObject *row, *result = NULL;
    int score;
    if (!PyArg_ParseTuple(arguments, "Oi", &row, &score)) return NULL;
    if (score < 0 || score >= MODEL_N_RAW) {
        PyErr_SetString(*ADDRESS_OF(PyExc_ValueError), "the model has no such raw score");
        return NULL;
    }
    double *const cells = malloc((MODEL_N_FEATURES + MODEL_N_COLUMNS + 1) * sizeof(double));
    if (!cells) return PyErr_NoMemory();
    if (read_row(own, row, cells)) {
        void *const thread = PyEval_SaveThread();
        model_explain_score(cells, (size_t)score, cells + MODEL_N_FEATURES);
        PyEval_RestoreThread(thread);
        result = row_result(own, row, SHAP, cells + MODEL_N_FEATURES, 0, MODEL_N_COLUMNS + 1);
    }
    free(cells);
    return result;
}
#endif

static PyMethodDef functions[] = {
    {"set_up", set_up, METH_VARARGS, NULL},
    {"answer", answer, METH_VARARGS, NULL},
    {"answers", answers, METH_VARARGS, NULL},
#if EXPLAINS
    {"explain_score", explain_score, METH_VARARGS, NULL},
#endif
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    .ob_base = {1, NULL},
    .m_name = "_native",
    .m_size = sizeof(package),
    .m_methods = functions,
};

EXPORTED PyObject *PyInit__native(void) { return finds_python() ? PyModuleDef_Init(&definition) : NULL; }
