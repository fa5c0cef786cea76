millrace_add_layer(record SOURCES ranges.c rehash.c table.c)
