target_sources(plumb_core PRIVATE loader.cpp quiet_environment.cpp)

add_library(plumb_plugin_allocator OBJECT EXCLUDE_FROM_ALL allocator.cpp)
target_include_directories(plumb_plugin_allocator PRIVATE "${PROJECT_SOURCE_DIR}")

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(plumb_core
  PUBLIC PLUMB_PLUGIN_VERSION="${PROJECT_VERSION}"
  PRIVATE PLUMB_BIN_TO_LIB="${bin_to_lib}"
          PLUMB_INSTALLED_PLUGINS="${CMAKE_INSTALL_FULL_LIBDIR}/plumb")
