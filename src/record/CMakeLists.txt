millrace_add_layer(record SOURCES ranges.c table.c)
