/*
 * The part of CPython's stable ABI that module.c uses. It is the same in every version from 3.8 and on
 * every platform, so a build needs no Python headers or libraries, least of all another platform's.
 */
#include <stddef.h>

typedef struct PyObject {
    ptrdiff_t ob_refcnt;
    struct PyObject *ob_type;
} PyObject;

typedef struct {
    const char *ml_name;
    PyObject *(*ml_meth)(PyObject *, PyObject *);
    int ml_flags;
    const char *ml_doc;
} PyMethodDef;

typedef struct {
    PyObject ob_base;
    void *m_init;
    ptrdiff_t m_index;
    PyObject *m_copy;
    const char *m_name, *m_doc;
    ptrdiff_t m_size;
    PyMethodDef *m_methods;
    void *m_slots, *m_traverse, *m_clear, *m_free;
} PyModuleDef;

#define METH_VARARGS 1

#define EACH_FUNCTION(X) \
    X(int, PyArg_ParseTuple, (PyObject *, const char *, ...)) \
    X(PyObject *, PyDict_GetItem, (PyObject *, PyObject *)) \
    X(void, PyErr_Clear, (void)) \
    X(PyObject *, PyErr_NoMemory, (void)) \
    X(PyObject *, PyErr_Occurred, (void)) \
    X(void, PyErr_SetString, (PyObject *, const char *)) \
    X(void, PyEval_RestoreThread, (void *)) \
    X(void *, PyEval_SaveThread, (void)) \
    X(double, PyFloat_AsDouble, (PyObject *)) \
    X(PyObject *, PyFloat_FromDouble, (double)) \
    X(PyObject *, PyList_GetItem, (PyObject *, ptrdiff_t)) \
    X(PyObject *, PyList_New, (ptrdiff_t)) \
    X(int, PyList_SetItem, (PyObject *, ptrdiff_t, PyObject *)) \
    X(ptrdiff_t, PyList_Size, (PyObject *)) \
    X(double, PyLong_AsDouble, (PyObject *)) \
    X(PyObject *, PyModuleDef_Init, (PyModuleDef *)) \
    X(void *, PyModule_GetState, (PyObject *)) \
    X(PyObject *, PyObject_CallFunctionObjArgs, (PyObject *, ...)) \
    X(PyObject *, PySequence_Tuple, (PyObject *)) \
    X(PyObject *, PyTuple_GetItem, (PyObject *, ptrdiff_t)) \
    X(ptrdiff_t, PyTuple_Size, (PyObject *)) \
    X(void, Py_DecRef, (PyObject *)) \
    X(void, Py_IncRef, (PyObject *))

#define EACH_VARIABLE(X) \
    X(PyObject, PyBool_Type) \
    X(PyObject, PyDict_Type) \
    X(PyObject, PyFloat_Type) \
    X(PyObject, PyList_Type) \
    X(PyObject, PyLong_Type) \
    X(PyObject, PyTuple_Type) \
    X(PyObject, PyUnicode_Type) \
    X(PyObject, _Py_NoneStruct) \
    X(PyObject *, PyExc_ValueError)

#ifdef _WIN32
/* To link to these names, Windows needs Python's import library. So they are looked up as the module loads. */
#define EXPORTED __declspec(dllexport)
#define ADDRESS_OF(name) (name)

__declspec(dllimport) void *__stdcall LoadLibraryA(const char *name);
__declspec(dllimport) void *__stdcall GetProcAddress(void *library, const char *name);

#define DECLARE_FUNCTION(result, name, parameters) static result(*name) parameters;
#define DECLARE_VARIABLE(type, name) static type *name;
EACH_FUNCTION(DECLARE_FUNCTION)
EACH_VARIABLE(DECLARE_VARIABLE)

#define FIND_FUNCTION(result, name, parameters) \
    if (!(name = (result(*) parameters)GetProcAddress(python, #name))) return 0;
#define FIND_VARIABLE(type, name) \
    if (!(name = (type *)GetProcAddress(python, #name))) return 0;

static int finds_python(void) {
    void *const python = LoadLibraryA("python3.dll"); /* which Python has loaded already */
    if (!python) return 0;
    EACH_FUNCTION(FIND_FUNCTION)
    EACH_VARIABLE(FIND_VARIABLE)
    return 1;
}
#else
#define EXPORTED __attribute__((visibility("default")))
#define ADDRESS_OF(name) (&name)

#define DECLARE_FUNCTION(result, name, parameters) extern EXPORTED result name parameters;
#define DECLARE_VARIABLE(type, name) extern EXPORTED type name;
EACH_FUNCTION(DECLARE_FUNCTION)
EACH_VARIABLE(DECLARE_VARIABLE)

static int finds_python(void) { return 1; }
#endif

#define Py_None ADDRESS_OF(_Py_NoneStruct)
#define IS_EXACTLY(object, type) ((object)->ob_type == ADDRESS_OF(type))
