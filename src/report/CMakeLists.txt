millrace_add_layer(report
  SOURCES advice.c charts.c digest.c html.c journal.c lanes.c live_page.c monitor.c page.c
          progress.c side_file.c stats.c style.c tables.c terminal.c timeline.c wording.c)
