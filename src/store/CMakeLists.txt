millrace_add_layer(store SOURCES inbox.c inbox_fold.c inbox_sort.c stager.c store.c store_read.c)
