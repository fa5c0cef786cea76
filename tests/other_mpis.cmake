# The target other_mpis builds millrace and faulty for further MPIs, in mpi/NAME of the build folder.
# Only the files that see mpi.h are compiled again. Their objects come first in the link,
# so it takes neither their namesakes from millrace_internal nor the build's own MPI library.
set(MILLRACE_OTHER_MPIS "" CACHE STRING "Folders of further MPIs to test, each with bin, include and lib")
add_custom_target(other_mpis)
add_dependencies(other_mpis millrace program_faulty)

function(millrace_add_program_for_mpi prefix folder target)
  get_filename_component(mpi ${prefix} NAME)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  string(REGEX REPLACE "^program_" "" name ${target})
  add_executable(${mpi}_${name} EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${mpi}_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mpi/${mpi}/${folder})
  list(REMOVE_ITEM libraries MPI::MPI_C)
  target_link_libraries(${mpi}_${name} PRIVATE ${mpi}_comm ${libraries})
  target_link_options(${mpi}_${name} PRIVATE LINKER:-rpath,${prefix}/lib,--allow-shlib-undefined
    LINKER:--push-state,--no-as-needed,${prefix}/lib/libmpi.so,--pop-state)
  add_dependencies(other_mpis ${mpi}_${name})
endfunction()

get_target_property(comm_sources millrace_comm SOURCES)
foreach(prefix IN LISTS MILLRACE_OTHER_MPIS)
  get_filename_component(mpi ${prefix} NAME)
  add_library(${mpi}_comm OBJECT EXCLUDE_FROM_ALL ${comm_sources})
  target_include_directories(${mpi}_comm SYSTEM PUBLIC ${prefix}/include)
  target_include_directories(${mpi}_comm PRIVATE ../include ../src)
  target_compile_definitions(${mpi}_comm PRIVATE MILLRACE_LAUNCHER="${prefix}/bin/mpiexec")
  target_link_libraries(${mpi}_comm PRIVATE PkgConfig::JANSSON)
  millrace_add_program_for_mpi(${prefix} . millrace $<TARGET_OBJECTS:millrace>)
  millrace_add_program_for_mpi(${prefix} tests/programs program_faulty programs/faulty.c)
  millrace_add_program_for_mpi(${prefix} tests/programs program_obey programs/obey.c)
  add_library(${mpi}_fake_rdma MODULE EXCLUDE_FROM_ALL programs/preload/fake_rdma.c)
  set_target_properties(${mpi}_fake_rdma PROPERTIES OUTPUT_NAME fake_rdma
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mpi/${mpi}/tests/programs)
  target_include_directories(${mpi}_fake_rdma SYSTEM PRIVATE ${prefix}/include)
  target_link_libraries(${mpi}_fake_rdma PRIVATE ${prefix}/lib/libmpi.so)
  add_dependencies(other_mpis ${mpi}_fake_rdma)
  file(WRITE ${PROJECT_BINARY_DIR}/mpi/${mpi}/launcher ${prefix}/bin/mpiexec)

  # A plain ctest leaves these out, since a plain build does not bring their programs up to date.
  set(topics runtimes front)
  if(mpi MATCHES "^openmpi")
    set(topics runtimes faults)
  endif()
  foreach(topic IN LISTS topics)
    add_test(NAME mpi.${mpi}.${topic} CONFIGURATIONS other_mpis
      COMMAND ${CMAKE_COMMAND} -E env MILLRACE_BUILD=${PROJECT_BINARY_DIR} MILLRACE_MPI=${mpi}
        ${MILLRACE_PYTHON} -B -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/system/test_${topic}.py)
  endforeach()
endforeach()
