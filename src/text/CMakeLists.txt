millrace_add_layer(text
  SOURCES kernel.c kernel_avx2.c kernel_neon.c kernel_plain.c tokeniser.c unicode.c words.c
  LIBRARIES PkgConfig::UTF8PROC)
