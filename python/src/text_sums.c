#include "text_sums.h"

#include "base/buffer.h"
#include "base/quantity.h"
#include "combine/hash_table.h"

#define FRAME_BYTES (512 * KIB)
/* So few 32-bit values cannot overflow a sum, which in Python has no bound. */
#define MOST_RECORDS INT32_MAX

/* The fields of a frame of pairs, as Task.emit sends them. */
typedef struct pair_frame {
    PyObject *send;
    buffer key_sizes;
    buffer keys;
    buffer value_sizes;
    buffer values;
} pair_frame;

static bool send_frame(pair_frame *out, failure *why)
{
    buffer *fields[] = {&out->key_sizes, &out->keys, &out->value_sizes, &out->values};
    PyObject *arguments = PyTuple_New(4);
    bool ok = arguments != NULL;
    for (Py_ssize_t i = 0; ok && i < 4; i++) {
        PyObject *field = NULL;
        ok = buffer_check(fields[i], why) &&
             (field = PyBytes_FromStringAndSize(fields[i]->data, (Py_ssize_t)fields[i]->size)) !=
                 NULL &&
             PyTuple_SetItem(arguments, i, field) == 0;
        buffer_clear(fields[i]);
    }
    PyObject *result = ok ? PyObject_CallObject(out->send, arguments) : NULL;
    ok = result != NULL;
    Py_XDECREF(result);
    Py_XDECREF(arguments);
    return ok;
}

/* The key is as _keys.encode makes it, and the value is the pair in marshal's format. */
static bool add_pair(void *context, mr_bytes text, mr_bytes packed, failure *why)
{
    pair_frame *out = context;
    buffer_append(&out->keys, "\3", 1);
    buffer_append(&out->keys, text.data, text.size);
    buffer_append(&out->keys, "\0", 2);
    buffer_append(&out->key_sizes, &(uint64_t){text.size + 3}, sizeof(uint64_t));

    size_t start = out->values.size;
    uint64_t total = aggregate_unpack(packed);
    bool is_short = packed.size <= sizeof(int32_t);
    buffer_append(&out->values, ")\2u", 3);
    buffer_append(&out->values, &(uint32_t){(uint32_t)text.size}, sizeof(uint32_t));
    buffer_append(&out->values, text.data, text.size);
    buffer_append(&out->values, is_short ? "i" : "I", 1);
    buffer_append(&out->values, &total, is_short ? sizeof(int32_t) : sizeof total);
    buffer_append(&out->value_sizes, &(uint64_t){out->values.size - start}, sizeof(uint64_t));
    return out->values.size < FRAME_BYTES || send_frame(out, why);
}

/* Sets `text`, and returns its owner, if the record is a pair that the table can take. */
static PyObject *read_pair(PyObject *item, mr_bytes *text, long long *value)
{
    if (!PyTuple_CheckExact(item) || Py_SIZE(item) != 2) {
        return NULL;
    }
    PyObject *key = PyTuple_GetItem(item, 0);
    PyObject *number = PyTuple_GetItem(item, 1);
    if (!PyUnicode_CheckExact(key) || !PyLong_CheckExact(number)) {
        return NULL;
    }
    int overflow = 0;
    *value = PyLong_AsLongLongAndOverflow(number, &overflow);
    Py_ssize_t size = 0;
    char *data = (char *)PyUnicode_AsUTF8AndSize(key, &size);
    PyObject *owner = data != NULL ? Py_NewRef(key) : NULL;
    if (owner == NULL) { /* bytes that were not UTF-8 have become surrogates */
        PyErr_Clear();
        owner = PyUnicode_AsEncodedString(key, "utf-8", "surrogatepass");
        if (owner == NULL || PyBytes_AsStringAndSize(owner, &data, &size) != 0) {
            PyErr_Clear();
            Py_XDECREF(owner);
            return NULL;
        }
    }
    *text = mr_bytes_of(data, (size_t)size);
    if (overflow != 0 || *value != (int32_t)*value || text->size > FRAME_BYTES ||
        memchr(data, '\0', text->size) != NULL) {
        Py_CLEAR(owner);
    }
    return owner;
}

/* Returns a list of the first record that it cannot take, or an empty one at the end. */
static PyObject *add_records(hash_table *table, PyObject *records, failure *why)
{
    PyObject *item;
    for (int64_t count = 0; (item = PyIter_Next(records)) != NULL; count++) {
        mr_bytes text;
        long long value;
        PyObject *owner = count < MOST_RECORDS ? read_pair(item, &text, &value) : NULL;
        if (owner == NULL) {
            return Py_BuildValue("[N]", item);
        }
        bool ok = hash_table_add(table, text, (uint64_t)value, why);
        Py_DECREF(owner);
        Py_DECREF(item);
        if (!ok) {
            return NULL;
        }
    }
    return PyErr_Occurred() == NULL ? PyList_New(0) : NULL;
}

PyObject *sum_by_text(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *records;
    Py_ssize_t memory;
    pair_frame out = {0};
    if (!PyArg_ParseTuple(arguments, "OnO", &records, &memory, &out.send)) {
        return NULL;
    }
    failure why = {0};
    hash_table *table = hash_table_new((aggregator){MR_SUM, MR_INT64}, (size_t)memory,
                                       (record_sink){add_pair, &out}, &why);
    PyObject *rest = table != NULL ? add_records(table, records, &why) : NULL;
    if (rest != NULL && !(hash_table_drain(table, &why) && send_frame(&out, &why))) {
        Py_CLEAR(rest);
    }
    hash_table_free(table);
    buffer_free(&out.key_sizes);
    buffer_free(&out.keys);
    buffer_free(&out.value_sizes);
    buffer_free(&out.values);
    return rest != NULL || PyErr_Occurred() != NULL ? rest : PyErr_NoMemory();
}
