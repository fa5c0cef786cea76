millrace_add_layer(sched
  SOURCES map_phase.c pace.c reduce_phase.c scheduler.c segments.c sites.c state.c)
