millrace_add_layer(report SOURCES journal.c monitor.c stats.c)
