# Each host's wrapper compiles these: it alone knows where that host's modules are.

# fortran_program(NAME HOST SOURCES file... [FLAGS flag...] [LINK file...] [DEPENDS target...])
function(fortran_program name host)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;FLAGS;LINK;DEPENDS")
  if(NOT PLUMB_MPIFORT_${host})
    message(FATAL_ERROR "The tests need mpifort.${host}")
  endif()
  list(TRANSFORM arg_SOURCES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  set(program "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}")
  add_custom_command(OUTPUT "${program}"
                     COMMAND "${PLUMB_MPIFORT_${host}}" ${arg_FLAGS} -o "${program}" ${arg_SOURCES}
                             ${arg_LINK}
                     DEPENDS ${arg_SOURCES} ${arg_DEPENDS} VERBATIM)
  add_custom_target(build_${name} ALL DEPENDS "${program}")
endfunction()

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  add_library(same_window_${host} STATIC same_window.c)
  target_link_libraries(same_window_${host} PRIVATE plumb_host_${host})
  foreach(binding IN ITEMS mpif_h mpi mpi_f08)
    fortran_program(${binding}_${host} ${host} SOURCES windows.F90 by_address.F90
                    FLAGS -DBINDING_${binding} LINK $<TARGET_FILE:same_window_${host}>
                    DEPENDS same_window_${host} binding.inc)
  endforeach()

  # A tool that is linked to the program lies behind the adapter.
  foreach(binding IN ITEMS mpi mpi_f08)
    fortran_program(profiled_${binding}_${host} ${host} SOURCES windows.F90 by_address.F90
                    FLAGS -DBINDING_${binding}
                    LINK $<TARGET_FILE:same_window_${host}> $<TARGET_FILE:profiler_${host}>
                         -Wl,-rpath,$<TARGET_FILE_DIR:profiler_${host}>
                    DEPENDS same_window_${host} profiler_${host} binding.inc)
    plumb_mpi_test(NAME mpi.${host}.default.tool_${binding} HOST ${host} RANKS 2 LABELS app
                   COMMAND "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/profiled_${binding}_${host}"
                   COUNTS puts=6 gets=12 atomics=18
                   PRINTS "(?s)(profiler: Fortran fences=6 attributes=18.*){2}")
  endforeach()

  find_library(PLUMB_COARRAYS_${host} caf_${host} REQUIRED DOC "OpenCoarrays, built for ${host}")
  fortran_program(coarrays_${host} ${host} SOURCES coarrays.f90 FLAGS -fcoarray=lib
                  LINK "${PLUMB_COARRAYS_${host}}")

  foreach(set IN LISTS transport_sets)
    # Two ranks each make, on three windows, one put, two gets and three atomics.
    foreach(binding IN ITEMS mpif_h mpi mpi_f08)
      plumb_mpi_test(NAME mpi.${host}.${set}.S28_${binding} HOST ${host} RANKS 2 LABELS app
                     COMMAND "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${binding}_${host}"
                     ENVIRONMENT ${${set}_environment}
                     COUNTS ${${set}_counts} puts=6 gets=12 atomics=18)
    endforeach()
    plumb_mpi_test(NAME mpi.${host}.${set}.coarrays HOST ${host} RANKS 2 LABELS app
                   COMMAND "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/coarrays_${host}"
                   ENVIRONMENT ${${set}_environment}
                   COUNTS ${${set}_counts} "puts>50" "gets>50" "atomics>300")
  endforeach()
endforeach()
