# What a preloaded adapter must not disturb: a newer C++ runtime, exceptions, ASan and valgrind.
if(NOT TARGET plumb-mpi OR NOT PLUMB_FULL_SUITE OR PLUMB_SANITIZE)
  return()
endif()
include(../mpi/MpiTest.cmake)
find_program(PLUMB_VALGRIND valgrind REQUIRED)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/environment")
set(CMAKE_UNITY_BUILD OFF)
add_library(newer_runtime SHARED newer_runtime.c)
set_target_properties(newer_runtime PROPERTIES OUTPUT_NAME stdc++ SOVERSION 6)
add_library(extension MODULE extension.c)
target_link_libraries(extension PRIVATE newer_runtime)

add_executable(traffic traffic.c)
target_link_libraries(traffic PRIVATE plumb_host_mpich ${CMAKE_DL_LIBS})
add_dependencies(traffic extension)

set(shm_environment "")
set(tcp_environment PLUMB_TRANSPORTS=tcp,self)
set(ofi_environment PLUMB_TRANSPORTS=ofi,self "FI_PROVIDER=tcp,ofi_rxm")
# The host reads UCX_TLS too, and over UCX's tcp MPICH 4.0 can hang in its own MPI_Finalize.
set(ucx_environment PLUMB_TRANSPORTS=ucx,self UCX_TLS=sm,self)
foreach(transport IN ITEMS shm ofi ucx)
  # The host loads hwloc, one of whose plugins needs libstdc++.
  plumb_mpi_test(NAME preload.newer_runtime.${transport} HOST mpich RANKS 2
                 COMMAND $<TARGET_FILE:traffic> $<TARGET_FILE:extension>
                 ENVIRONMENT ${${transport}_environment} HWLOC_PLUGINS_PATH=/nonexistent
                 COUNTS "${transport}>0")
endforeach()

foreach(transport IN ITEMS shm tcp)
  plumb_mpi_test(NAME preload.valgrind.${transport} HOST mpich RANKS 2
                 COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/memcheck.py"
                         "${PLUMB_VALGRIND}" $<TARGET_FILE:traffic>
                 ENVIRONMENT ${${transport}_environment} COUNTS "${transport}>0")
endforeach()

foreach(host IN ITEMS openmpi mpich)
  add_executable(throwing_handler_${host} throwing_handler.cpp)
  target_link_libraries(throwing_handler_${host} PRIVATE plumb_host_${host})
  plumb_mpi_test(NAME preload.exception.${host} HOST ${host} RANKS 1
                 COMMAND $<TARGET_FILE:throwing_handler_${host}> COUNTS puts=1)
endforeach()

add_executable(asan_traffic traffic.c)
add_executable(asan_traffic_with_options traffic.c own_asan_options.c)
foreach(program IN ITEMS asan_traffic asan_traffic_with_options)
  target_compile_options(${program} PRIVATE -fsanitize=address)
  target_link_options(${program} PRIVATE -fsanitize=address)
  target_link_libraries(${program} PRIVATE plumb_host_mpich ${CMAKE_DL_LIBS})
endforeach()

# asan_job(NAME keywords of plumb_mpi_test...)
function(asan_job name)
  plumb_mpi_test(NAME preload.asan.${name} HOST mpich RANKS 2 COUNTS puts=8 ${ARGN})
endfunction()
set(no_leak_check ASAN_OPTIONS=detect_leaks=0)  # The host leaks.
asan_job(direct COMMAND $<TARGET_FILE:asan_traffic> ENVIRONMENT ${no_leak_check})
asan_job(script COMMAND sh -c "${no_leak_check} \"$0\"" $<TARGET_FILE:asan_traffic>)
asan_job(own_options COMMAND sh -c "\"$0\"" $<TARGET_FILE:asan_traffic_with_options>)
asan_job(by_hand LINKED COMMAND env LD_PRELOAD=$<TARGET_FILE:plumb_mpi_mpich> ${no_leak_check}
                                $<TARGET_FILE:asan_traffic>)
