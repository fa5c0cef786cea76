add_subdirectory(unit)
add_subdirectory(programs)
add_subdirectory(system)
add_subdirectory(fuzz)
