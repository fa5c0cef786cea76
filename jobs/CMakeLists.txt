pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)

# The built-in jobs see only the public headers, as a user's job does.
add_library(millrace_jobs STATIC
  components.c graph.c graph_fields.c graph_formats.c graph_input.c graph_layout.c pagerank.c
  grep.c grep_command_line.c grep_literals.c grep_pattern.c grep_program.c grep_search.c
  grep_unicode.c
  histogram.c histogram_bins.c
  index.c index_tally.c
  kmer.c kmer_reader.c kmer_runs.c kmer_scanner.c
  sort.c sort_encode.c sort_key.c
  stream.c stream_command.c stream_environment.c stream_errors.c stream_keeper.c stream_lines.c
  stream_dependencies.c stream_pipelines.c stream_process.c stream_scripts.c
  wordcount.c)
target_include_directories(millrace_jobs PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(millrace_jobs PRIVATE PkgConfig::JANSSON PkgConfig::PCRE2 PkgConfig::XXHASH m)

foreach(name IN ITEMS fasta_lengths join simulation wordcount)
  add_executable(example_${name} examples/${name}.c)
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY examples)
  target_link_libraries(example_${name} PRIVATE Millrace::millrace)
endforeach()
