millrace_add_layer(engine SOURCES engine.c)
