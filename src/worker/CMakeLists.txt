millrace_add_layer(worker
  SOURCES assignment.c map_orders.c pass_state.c protocol.c reduce_orders.c roll.c
          shuffle.c welcome.c worker.c)
