/* The Python interpreter, linked with the sanitizers' runtime so that it can load the extension. */
#include <Python.h>
#include <sanitizer/lsan_interface.h>

/* Python and NumPy free little at exit. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return 1;
}

int main(int argc, char **argv)
{
    return Py_BytesMain(argc, argv);
}
