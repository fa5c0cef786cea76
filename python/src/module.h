/* The parts of millrace._engine. Each adds its functions and types to the module, and returns 0,
 * or -1 with an exception set. Include this first, as Python.h requires. */
#ifndef PYTHON_MODULE_H
#define PYTHON_MODULE_H

#include <Python.h>

PyMODINIT_FUNC PyInit__engine(void);

#endif
