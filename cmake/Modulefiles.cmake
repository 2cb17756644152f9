# One module file for each adapter: `module use PREFIX/share/modulefiles; module load plumb/mpich`.

set(openmpi_title "Open MPI 4 or 5")
set(mpich_title "MPICH or a derivative")
set(abi_title "MPI's standard ABI")
file(RELATIVE_PATH module_to_prefix "${CMAKE_INSTALL_FULL_DATADIR}/modulefiles/plumb"
     "${CMAKE_INSTALL_PREFIX}")

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  set(host_title "${${host}_title}")
  set(module "${PROJECT_BINARY_DIR}/share/modulefiles/plumb/${host}")
  configure_file(cmake/modulefile.in "${module}" @ONLY)
  install(FILES "${module}" DESTINATION "${CMAKE_INSTALL_DATADIR}/modulefiles/plumb")
endforeach()
