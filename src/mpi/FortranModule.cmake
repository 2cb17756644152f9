# Compiles the module plumb_mpi with the first host's Fortran wrapper that works. The module has only
# interfaces and uses no MPI module, so one file serves every adapter, and there is nothing to link.

set(PLUMB_FORTRAN_MODULES "${PROJECT_BINARY_DIR}/fortran" CACHE INTERNAL "")
set(module_source "${PROJECT_SOURCE_DIR}/include/plumb/plumb_mpi.f90")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${module_source}")
file(MAKE_DIRECTORY "${PLUMB_FORTRAN_MODULES}")

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  execute_process(COMMAND "${PLUMB_MPIFORT_${host}}" -c "${module_source}"
                  WORKING_DIRECTORY "${PLUMB_FORTRAN_MODULES}"
                  RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
  if(NOT failure)
    install(FILES "${PLUMB_FORTRAN_MODULES}/plumb_mpi.mod" TYPE INCLUDE)
    return()
  endif()
endforeach()
if(PLUMB_MPI_HOSTS)
  message(STATUS "No mpifort compiles ${module_source}; Fortran programs must compile it themselves")
endif()
