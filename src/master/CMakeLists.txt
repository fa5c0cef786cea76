millrace_add_layer(master
  SOURCES dispatch.c harvest.c master.c passes.c planning.c pump.c roster.c sizing.c)
