# The first python3 on PATH is often not the one that the system's packages serve.
function(millrace_find_test_python)
  string(REPLACE ":" ";" folders "$ENV{PATH}")
  foreach(folder IN LISTS folders ITEMS /usr/bin)
    execute_process(COMMAND ${folder}/python3 -c "import h5py, pytest"
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      set(MILLRACE_PYTHON ${folder}/python3 CACHE FILEPATH "A Python with h5py and pytest" FORCE)
      return()
    endif()
  endforeach()
endfunction()

if(NOT MILLRACE_PYTHON)
  millrace_find_test_python()
endif()
