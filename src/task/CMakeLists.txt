millrace_add_layer(task
  SOURCES arrays.c combiner.c globals.c groups.c isolate.c isolated_map.c ledger.c mapper.c
          reducer.c router.c row_split.c sampler.c stash.c task.c
  LIBRARIES PkgConfig::XXHASH)
