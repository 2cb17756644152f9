# Profiling tools in front of the adapter and behind it. ../fortran links one to Fortran programs.

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set(CMAKE_C_VISIBILITY_PRESET default)

# tool_job(NAME HOST PRINTS regex keywords of plumb_mpi_test...)
function(tool_job name host)
  plumb_mpi_test(NAME mpi.${host}.default.${name} HOST ${host} RANKS 2 LABELS quick ${ARGN}
                 ENVIRONMENT LSAN_OPTIONS=detect_leaks=0 COUNTS puts=2 gets=2 atomics=2)
endfunction()

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  foreach(tool IN ITEMS profiler bypassing_tool)
    add_library(${tool}_${host} SHARED ${tool}.c)
    target_link_libraries(${tool}_${host} PRIVATE plumb_host_${host} ${CMAKE_DL_LIBS})
    add_executable(ring_with_${tool}_${host} ../programs/ring.c)
    target_link_libraries(ring_with_${tool}_${host} PRIVATE ${tool}_${host} plumb_host_${host})
    plumb_build_for(ring_with_${tool}_${host} mpi quick)
  endforeach()
  add_executable(ring_containing_profiler_${host} ../programs/ring.c profiler.c)
  target_link_libraries(ring_containing_profiler_${host} PRIVATE plumb_host_${host})
  plumb_build_for(ring_containing_profiler_${host} mpi quick)

  set(all_seen PRINTS "(?s)(profiler: allocations=1 fences=2 puts=1 tests=0.*){2}")
  tool_job(tool_linked ${host} COMMAND $<TARGET_FILE:ring_with_profiler_${host}> ${all_seen})
  tool_job(tool_static ${host} COMMAND $<TARGET_FILE:ring_containing_profiler_${host}> ${all_seen})
  tool_job(bypassing_tool_linked ${host} COMMAND $<TARGET_FILE:ring_with_bypassing_tool_${host}>
           PRINTS "bypassing tool: starts=1 fences=0")

  # An instrumented library cannot be preloaded into plumb-mpi or before the sanitizer's own.
  if(PLUMB_SANITIZE)
    continue()
  endif()
  set(adapter $<TARGET_FILE:plumb_mpi_${host}>)
  set(profiler $<TARGET_FILE:profiler_${host}>)
  set(ring $<TARGET_FILE:ring_${host}>)
  tool_job(tool_in_front ${host} LINKED COMMAND env LD_PRELOAD=${profiler}:${adapter} ${ring}
           ${all_seen})
  tool_job(tool_behind ${host} LINKED COMMAND env LD_PRELOAD=${adapter}:${profiler} ${ring}
           ${all_seen})
  tool_job(bypassing_tool_in_front ${host} LINKED PRINTS "bypassing tool: starts=1 fences=2"
           COMMAND env LD_PRELOAD=$<TARGET_FILE:bypassing_tool_${host}>:${adapter} ${ring})
endforeach()
