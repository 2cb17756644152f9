include(Hosts.cmake)
include(FortranModule.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# One adapter for each ABI. It takes the host's headers, but not its library: see host_library.hpp.
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  set(adapter plumb_mpi_${host})
  add_library(${adapter} SHARED ${sources})
  target_include_directories(
    ${adapter} SYSTEM PRIVATE "$<TARGET_PROPERTY:plumb_host_${host},INTERFACE_INCLUDE_DIRECTORIES>")
  target_compile_definitions(
    ${adapter} PRIVATE "$<TARGET_PROPERTY:plumb_host_${host},INTERFACE_COMPILE_DEFINITIONS>")
  target_compile_definitions(${adapter} PRIVATE PLUMB_MPI_ABI_HEADER="mpi/hosts/${host}.hpp")
  if(PLUMB_SANITIZE MATCHES "undefined|function" AND CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    target_compile_definitions(${adapter} PRIVATE PLUMB_MPI_EXACT_PROTOTYPES=true)
  endif()
  # A call of a few nanoseconds varies by a tenth with where its first instructions fall.
  # Moving arguments in pairs, just after they were stored singly, stalls the processor.
  target_compile_options(${adapter} PRIVATE -falign-functions=64 -fno-tree-slp-vectorize)
  target_include_directories(${adapter} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                               "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_include_directories(${adapter} INTERFACE "$<BUILD_INTERFACE:${PLUMB_FORTRAN_MODULES}>")
  target_link_libraries(${adapter} PRIVATE plumb_core)
  plumb_use_private_cxx_runtime(${adapter})
  target_link_options(${adapter} PRIVATE "LINKER:--version-script=${exports}" "LINKER:--as-needed")
  set_target_properties(${adapter} PROPERTIES LINK_DEPENDS "${exports}" EXPORT_NAME mpi_${host})
  # The files are short and share long headers, so they compile several times as fast together.
  set_target_properties(${adapter} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_library(plumb::mpi_${host} ALIAS ${adapter})
  install(TARGETS ${adapter} EXPORT plumb-targets)
endforeach()
