if(NOT PLUMB_MPI_HOSTS)
  return()
endif()
find_package(CLI11 REQUIRED)

add_executable(plumb-mpi choice.cpp detection.cpp elf_file.cpp main.cpp preload.cpp program.cpp)
target_link_libraries(plumb-mpi PRIVATE plumb_core CLI11::CLI11)
plumb_use_private_cxx_runtime(plumb-mpi)  # It starts once for each rank, and sooner so.
file(RELATIVE_PATH adapters "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(plumb-mpi PRIVATE PLUMB_MPI_VERSION="${PROJECT_VERSION}"
                                             PLUMB_MPI_BIN_TO_LIB="${adapters}")
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  add_dependencies(plumb-mpi plumb_mpi_${host})
endforeach()

install(TARGETS plumb-mpi)
install(FILES "${PROJECT_SOURCE_DIR}/docs/man/plumb-mpi.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
