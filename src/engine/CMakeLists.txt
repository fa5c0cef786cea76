millrace_add_layer(engine SOURCES embed.c engine.c)
