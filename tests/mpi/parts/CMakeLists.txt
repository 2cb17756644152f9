# The parts of the adapter that need no job. They take MPICH's header, whose handles are numbers.
set(adapter "${PROJECT_SOURCE_DIR}/src/mpi")
plumb_unit_test(adapter constructors_test.cpp handle_cache_test.cpp tables_test.cpp
                "${adapter}/constructors.cpp" "${adapter}/ops.cpp" "${adapter}/windows.cpp"
                LABELS threads)
target_include_directories(
  adapter_test SYSTEM PRIVATE "$<TARGET_PROPERTY:plumb_host_mpich,INTERFACE_INCLUDE_DIRECTORIES>")
target_compile_definitions(adapter_test PRIVATE MPICH_SKIP_MPICXX
                                                PLUMB_MPI_ABI_HEADER="mpi/hosts/mpich.hpp")
