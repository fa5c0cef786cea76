millrace_add_layer(sort SOURCES merge.c run.c scratch.c sorter.c)
