# What has been released stays as it is: the exported symbols, and a client in each language.

if(NOT PLUMB_FULL_SUITE)
  return()
endif()
include(../native/NativeTest.cmake)

list(TRANSFORM PLUMB_MPI_HOSTS REPLACE ".+" "$<TARGET_FILE:plumb_mpi_\\0>" OUTPUT_VARIABLE adapters)
add_test(NAME abi.symbols
         COMMAND "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/symbols_test.py" "${CMAKE_NM}"
                 "${CMAKE_READELF}" $<TARGET_FILE:plumb> ${adapters})
set_tests_properties(abi.symbols PROPERTIES TIMEOUT 60 LABELS native)

foreach(source IN ITEMS frozen.c frozen.cpp frozen_signals.c frozen_signals.cpp)
  string(REPLACE . _ client ${source})
  add_executable(${client} ${source})
  target_compile_options(${client} PRIVATE -Wpedantic)
  target_link_libraries(${client} PRIVATE plumb::plumb)
  plumb_native_test(NAME abi.${client} RANKS 2 COMMAND $<TARGET_FILE:${client}> COUNTS atomics>0)
endforeach()

set(signalled RANKS 2 PRINTS "(?s)(signalled.*){2}")
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  add_executable(frozen_mpi_${host} frozen_mpi.c)
  target_include_directories(frozen_mpi_${host} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(frozen_mpi_${host} PRIVATE plumb_host_${host})
  plumb_mpi_test(NAME abi.frozen_mpi_c.${host} HOST ${host} ${signalled} COUNTS puts=2
                 COMMAND $<TARGET_FILE:frozen_mpi_${host}>)

  foreach(handles IN ITEMS INTEGER F08)
    set(program "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/frozen_mpi_${handles}_${host}")
    add_custom_command(OUTPUT "${program}"
                       COMMAND "${PLUMB_MPIFORT_${host}}" -D${handles} "-I${PLUMB_FORTRAN_MODULES}"
                               -o "${program}" "${CMAKE_CURRENT_SOURCE_DIR}/frozen_mpi.F90"
                               $<TARGET_FILE:plumb_mpi_${host}>
                               -Wl,-rpath,$<TARGET_FILE_DIR:plumb_mpi_${host}>
                       DEPENDS frozen_mpi.F90 plumb_mpi_${host} VERBATIM)
    add_custom_target(build_frozen_mpi_${handles}_${host} ALL DEPENDS "${program}")
    plumb_mpi_test(NAME abi.frozen_mpi_${handles}.${host} HOST ${host} ${signalled} COUNTS puts=4
                   LINKED COMMAND "${program}")
  endforeach()
endforeach()
