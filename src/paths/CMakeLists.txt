millrace_add_layer(paths SOURCES own_files.c paths.c)
