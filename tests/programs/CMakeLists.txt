# Each NAME.c is a program that system tests run as program("NAME"). One that needs more than the
# library gets it below, by target_link_libraries(program_NAME PRIVATE ...).
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(program_${name} ${source})
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(program_${name} PRIVATE millrace_internal)
endforeach()

target_link_libraries(program_kv_calls PRIVATE millrace_kv)
target_link_libraries(program_embedded PRIVATE MPI::MPI_C)
target_link_libraries(program_faulty PRIVATE MPI::MPI_C)
target_link_libraries(program_table_jobs PRIVATE MPI::MPI_C)

add_executable(shared_table_input table_input.c)
target_link_libraries(shared_table_input PRIVATE Millrace::millrace)

add_library(fake_rdma MODULE preload/fake_rdma.c)
target_link_libraries(fake_rdma PRIVATE MPI::MPI_C)

add_library(stall_files MODULE preload/stall_files.c)
target_link_libraries(stall_files PRIVATE ${CMAKE_DL_LIBS})

add_library(count_traffic MODULE preload/count_traffic.c)
target_link_libraries(count_traffic PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})

add_library(watch_writers MODULE preload/watch_writers.c)
target_link_libraries(watch_writers PRIVATE MPI::MPI_C)
# The commands of a stream load it too, and have no sanitizer.
target_compile_options(watch_writers PRIVATE -fno-sanitize=all)
target_link_options(watch_writers PRIVATE -fno-sanitize=all)
