/* millrace._engine, the package's one extension module. Importing it starts no MPI. */
#include "module.h"

#include <millrace/millrace.h>

static int fill_module(PyObject *module)
{
    return PyModule_AddStringConstant(module, "version", mr_version());
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "millrace._engine",
                                 .m_doc = "The C engine of Millrace.", .m_slots = slots};

PyMODINIT_FUNC PyInit__engine(void)
{
    return PyModuleDef_Init(&definition);
}
