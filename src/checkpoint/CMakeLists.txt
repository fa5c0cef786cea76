millrace_add_layer(checkpoint SOURCES checkpoint.c envelope.c identity.c saved_segment.c)
