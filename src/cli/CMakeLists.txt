millrace_add_layer(cli
  SOURCES aftermath.c command_line.c copies.c guardian.c launcher.c main.c rank.c relay.c
          socket_keeper.c vigil.c)
