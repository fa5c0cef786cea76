millrace_add_layer(master
  SOURCES background.c chain.c chain_state.c dispatch.c harvest.c master.c passes.c planning.c
          pump.c roster.c sizing.c splits.c stragglers.c)
