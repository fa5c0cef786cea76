/* millrace._engine, which reads results, finds the ranks and adds up counts. _engine.pyi describes
 * its functions. */
#include <Python.h>

#include "arrow_stream.h"
#include "base/array.h"
#include "base/module.h"
#include "supervisor/launcher.h"
#include "text_sums.h"

PyMODINIT_FUNC PyInit__engine(void);

static const char SOURCE[] = "millrace.source";
static const char READER[] = "millrace.reader";
static const char STREAM[] = "arrow_array_stream";

static PyObject *raise_failure(const failure *why)
{
    if (why->error_number == ENOMEM) {
        return PyErr_NoMemory();
    }
    PyObject *message = PyUnicode_DecodeFSDefault(why->message);
    PyObject *module = message != NULL ? PyImport_ImportModule("millrace.result") : NULL;
    PyObject *error = NULL;
    if (module != NULL) {
        error = why->error_number != 0
                    ? PyObject_CallFunction(PyExc_OSError, "iO", why->error_number, message)
                    : PyObject_CallMethod(module, "ResultError", "O", message);
    }
    if (error != NULL) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    }
    Py_XDECREF(error);
    Py_XDECREF(module);
    Py_XDECREF(message);
    return NULL;
}

static void free_source(PyObject *capsule)
{
    row_source_release(PyCapsule_GetPointer(capsule, SOURCE));
}

static int as_source(PyObject *capsule, void *source)
{
    return (*(row_source **)source = PyCapsule_GetPointer(capsule, SOURCE)) != NULL;
}

static PyObject *open_source(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    int kind;
    Py_ssize_t memory;
    if (!PyArg_ParseTuple(arguments, "yin", &path, &kind, &memory)) {
        return NULL;
    }
    failure why = {0};
    PyThreadState *saved = PyEval_SaveThread();
    row_source *source = row_source_open(path, (table_file_kind)kind, (size_t)memory, &why);
    PyEval_RestoreThread(saved);
    if (source == NULL) {
        return raise_failure(&why);
    }
    PyObject *capsule = PyCapsule_New(source, SOURCE, free_source);
    if (capsule == NULL) {
        row_source_release(source);
    }
    return capsule;
}

static PyObject *get_manifest(PyObject *module, PyObject *capsule)
{
    (void)module;
    row_source *source;
    if (!as_source(capsule, &source)) {
        return NULL;
    }
    if (source->stored == NULL) {
        return PyUnicode_FromString("{}");
    }
    char *text = json_dumps(result_get_manifest(source->stored), 0);
    PyObject *made = text != NULL ? PyUnicode_FromString(text) : PyErr_NoMemory();
    free(text);
    return made;
}

/* Takes over the item, which may be NULL. */
static void set_item(PyObject **list, size_t index, PyObject *item)
{
    if (item == NULL || PyList_SetItem(*list, (Py_ssize_t)index, item) != 0) {
        Py_CLEAR(*list);
    }
}

static PyObject *get_fields(PyObject *module, PyObject *capsule)
{
    (void)module;
    row_source *source;
    PyObject *list =
        as_source(capsule, &source) ? PyList_New((Py_ssize_t)source->columns->count) : NULL;
    for (size_t i = 0; list != NULL && i < source->columns->count; i++) {
        const mr_field *field = &source->columns->fields[i];
        set_item(&list, i, Py_BuildValue("ss", field->name, field_type_show(field).text));
    }
    return list;
}

static PyObject *find_text(PyObject *module, PyObject *capsule)
{
    (void)module;
    row_source *source;
    if (!as_source(capsule, &source)) {
        return NULL;
    }
    failure why = {0};
    PyThreadState *saved = PyEval_SaveThread();
    bool ok = row_source_find_text(source, &why);
    PyEval_RestoreThread(saved);
    return ok ? Py_NewRef(Py_None) : raise_failure(&why);
}

/* From a source, a list of column numbers, and the rows of a chunk. */
static chunk_reader *new_reader(PyObject *arguments)
{
    row_source *source;
    PyObject *list;
    Py_ssize_t rows = 1;
    if (!PyArg_ParseTuple(arguments, "O&O!|n", as_source, &source, &PyList_Type, &list, &rows)) {
        return NULL;
    }
    size_t count = (size_t)PyList_Size(list);
    size_t *chosen = calloc(count + 1, sizeof *chosen);
    for (size_t i = 0; chosen != NULL && i < count && !PyErr_Occurred(); i++) {
        chosen[i] = PyLong_AsSize_t(PyList_GetItem(list, (Py_ssize_t)i));
        if (chosen[i] >= source->columns->count) {
            PyErr_SetString(PyExc_IndexError, "no such column");
        }
    }
    chunk_reader *reader = NULL;
    if (!PyErr_Occurred() &&
        (chosen == NULL || !(reader = chunk_reader_new(source, chosen, count, (size_t)rows)))) {
        PyErr_NoMemory();
    }
    free(chosen);
    return reader;
}

static PyObject *check_arrays(PyObject *module, PyObject *arguments)
{
    (void)module;
    chunk_reader *reader = new_reader(arguments);
    if (reader == NULL) {
        return NULL;
    }
    PyThreadState *saved = PyEval_SaveThread();
    bool ok = row_source_check_arrays(reader->source, reader->chosen, reader->count, &reader->why);
    PyEval_RestoreThread(saved);
    PyObject *outcome = ok ? Py_NewRef(Py_None) : raise_failure(&reader->why);
    chunk_reader_free(reader);
    return outcome;
}

static void free_reader(PyObject *capsule)
{
    chunk_reader_free(PyCapsule_GetPointer(capsule, READER));
}

static PyObject *start_reading(PyObject *module, PyObject *arguments)
{
    (void)module;
    chunk_reader *reader = new_reader(arguments);
    PyObject *capsule = reader != NULL ? PyCapsule_New(reader, READER, free_reader) : NULL;
    if (capsule == NULL) {
        chunk_reader_free(reader);
    }
    return capsule;
}

static PyObject *object_at(const chunk_column *column, size_t row)
{
    mr_bytes value = mr_value_at(&column->field, &column->values, row);
    return value.data == NULL ? Py_NewRef(Py_None)
           : column->field.type == MR_TEXT
               ? PyUnicode_DecodeUTF8(value.data, (Py_ssize_t)value.size, NULL)
               : PyBytes_FromStringAndSize(value.data, (Py_ssize_t)value.size);
}

static PyObject *column_object(const chunk_column *column, size_t rows)
{
    const mr_field *field = &column->field;
    if (field_is_variable(field) || field->type > 0) {
        PyObject *list = PyList_New((Py_ssize_t)rows);
        for (size_t row = 0; list != NULL && row < rows; row++) {
            set_item(&list, row, object_at(column, row));
        }
        return Py_BuildValue("NO", list, Py_None);
    }
    size_t bitmap = divide_up(rows, 8);
    size_t size = field->type == MR_BOOL ? bitmap : rows * field_width(field);
    return Py_BuildValue("Ny#",
                         PyByteArray_FromStringAndSize(column->values.data, (Py_ssize_t)size),
                         column->values.validity, (Py_ssize_t)bitmap);
}

static PyObject *read_chunk(PyObject *module, PyObject *capsule)
{
    (void)module;
    chunk_reader *reader = PyCapsule_GetPointer(capsule, READER);
    if (reader == NULL) {
        return NULL;
    }
    chunk_column **columns = array_new(reader->count, sizeof(chunk_column *), &reader->why);
    PyThreadState *saved = PyEval_SaveThread();
    size_t rows = columns != NULL ? chunk_reader_next(reader, columns) : 0;
    PyEval_RestoreThread(saved);
    size_t count = rows > 0 ? reader->count : 0;
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; i < count; i++) {
        if (list != NULL) {
            set_item(&list, i, column_object(columns[i], rows));
        }
        chunk_column_free(columns[i]);
    }
    free(columns);
    if (failure_is_set(&reader->why)) {
        Py_XDECREF(list);
        return raise_failure(&reader->why);
    }
    return Py_BuildValue("nN", (Py_ssize_t)rows, list);
}

static void free_stream(PyObject *capsule)
{
    arrow_stream *stream = PyCapsule_GetPointer(capsule, STREAM);
    if (stream->release != NULL) {
        stream->release(stream);
    }
    free(stream);
}

static PyObject *export_stream(PyObject *module, PyObject *arguments)
{
    (void)module;
    chunk_reader *reader = new_reader(arguments);
    if (reader == NULL) {
        return NULL;
    }
    arrow_stream *stream = malloc(sizeof *stream);
    PyObject *capsule =
        stream != NULL ? PyCapsule_New(stream, STREAM, free_stream) : PyErr_NoMemory();
    if (stream == NULL || capsule == NULL) {
        chunk_reader_free(reader);
        free(stream);
        return NULL;
    }
    *stream = arrow_stream_of(reader);
    return capsule;
}

static PyObject *find_program(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    failure why = {0};
    char path[PATH_MAX];
    return module_find_file("python-ranks", path, &why)
               ? PyUnicode_DecodeFSDefault(path)
               : PyErr_Format(PyExc_ImportError, "%s", why.message);
}

static PyObject *get_launcher(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return Py_BuildValue("NNN", PyBool_FromLong(launcher_speaks_mpi()),
                         PyBool_FromLong(launcher_has_other_copies()),
                         PyBool_FromLong(launcher_is_first_copy()));
}

static int add_version(PyObject *module)
{
    return PyModule_AddStringConstant(module, "version", mr_version());
}

static PyMethodDef functions[] = {{"open_source", open_source, METH_VARARGS, NULL},
                                  {"get_manifest", get_manifest, METH_O, NULL},
                                  {"get_fields", get_fields, METH_O, NULL},
                                  {"find_text", find_text, METH_O, NULL},
                                  {"check_arrays", check_arrays, METH_VARARGS, NULL},
                                  {"start_reading", start_reading, METH_VARARGS, NULL},
                                  {"read_chunk", read_chunk, METH_O, NULL},
                                  {"export_stream", export_stream, METH_VARARGS, NULL},
                                  {"find_program", find_program, METH_NOARGS, NULL},
                                  {"get_launcher", get_launcher, METH_NOARGS, NULL},
                                  {"sum_by_text", sum_by_text, METH_VARARGS, NULL},
                                  {0}};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, add_version}, {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "millrace._engine",
                                 .m_methods = functions, .m_slots = slots};

PyMODINIT_FUNC PyInit__engine(void)
{
    return PyModuleDef_Init(&definition);
}
