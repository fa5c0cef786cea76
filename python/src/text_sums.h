/* Adds up pairs of a str and an int in the engine's hash table, which is several times as fast as a
 * dict. _engine.pyi describes the call. */
#ifndef PYTHON_TEXT_SUMS_H
#define PYTHON_TEXT_SUMS_H

#include <Python.h>

PyObject *sum_by_text(PyObject *module, PyObject *arguments);

#endif
