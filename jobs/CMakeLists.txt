pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)

# The built-in jobs see only the public headers, as a user's job does.
add_library(millrace_jobs STATIC
  grep.c grep_literals.c grep_pattern.c grep_program.c grep_search.c index.c index_tally.c sort.c
  sort_key.c wordcount.c)
target_sources(millrace_jobs PRIVATE stream.c stream_command.c stream_environment.c stream_errors.c
  stream_keeper.c stream_lines.c stream_process.c stream_scripts.c)
target_sources(millrace_jobs PRIVATE histogram.c histogram_bins.c)
target_sources(millrace_jobs PRIVATE kmer.c kmer_reader.c kmer_runs.c kmer_scanner.c)
target_sources(millrace_jobs PRIVATE components.c graph_input.c pagerank.c)
target_include_directories(millrace_jobs PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(millrace_jobs PRIVATE PkgConfig::JANSSON PkgConfig::PCRE2 PkgConfig::XXHASH m)

add_executable(fasta_lengths examples/fasta_lengths.c)
set_target_properties(fasta_lengths PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples)
target_link_libraries(fasta_lengths PRIVATE millrace_internal)

foreach(name IN ITEMS wordcount join simulation)
  add_executable(example_${name} examples/${name}.c)
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY examples)
  target_link_libraries(example_${name} PRIVATE Millrace::millrace)
endforeach()
