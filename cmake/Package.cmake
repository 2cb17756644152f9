# What an installation offers to other builds, and the Debian package. Each folder installs its own
# targets. No file here names the prefix, so an installation can be moved.

include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/plumb")
install(EXPORT plumb-targets NAMESPACE plumb:: DESTINATION "${package_folder}")
write_basic_package_version_file(plumb-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/plumb-config.cmake "${PROJECT_BINARY_DIR}/plumb-config-version.cmake"
        DESTINATION "${package_folder}")

file(RELATIVE_PATH pkgconfig_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/plumb.pc.in plumb.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/plumb.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  configure_file(cmake/plumb-mpi.pc.in plumb-mpi-${host}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/plumb-mpi-${host}.pc"
          DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

include(Modulefiles)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The plumb developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A C and C++ library, a launcher, and adapters that serve the one-sided calls\nof unmodified MPI programs.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The adapters use the MPI that the program loads. The static library needs fmt to link.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin | mpich, libfmt-dev")
include(CPack)
