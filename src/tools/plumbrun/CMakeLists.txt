find_package(CLI11 REQUIRED)
if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(HWLOC QUIET IMPORTED_TARGET hwloc>=2.5)
endif()

# The parts without side effects, which the tests and fuzzers call too.
add_library(plumbrun_plan STATIC hosts.cpp remote.cpp slurm.cpp)
target_link_libraries(plumbrun_plan PUBLIC plumb_core)

add_executable(plumbrun job.cpp main.cpp options.cpp output.cpp plan.cpp pmi_server.cpp
                        processes.cpp)
target_link_libraries(plumbrun PRIVATE plumbrun_plan CLI11::CLI11)
target_compile_definitions(plumbrun PRIVATE PLUMBRUN_VERSION="${PROJECT_VERSION}")
if(HWLOC_FOUND)
  target_sources(plumbrun PRIVATE binding_hwloc.cpp)
  target_link_libraries(plumbrun PRIVATE PkgConfig::HWLOC)
else()
  target_sources(plumbrun PRIVATE binding_absent.cpp)
endif()

install(TARGETS plumbrun)
install(FILES "${PROJECT_SOURCE_DIR}/docs/man/plumbrun.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
