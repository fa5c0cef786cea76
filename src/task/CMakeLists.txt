millrace_add_layer(task
  SOURCES combiner.c groups.c isolate.c isolated_map.c ledger.c mapper.c reducer.c sampler.c task.c)
