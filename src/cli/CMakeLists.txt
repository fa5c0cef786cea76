millrace_add_layer(cli
  SOURCES command_line.c guardian.c launcher.c main.c rank.c relay.c socket_keeper.c)
