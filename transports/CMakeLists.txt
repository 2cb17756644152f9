target_sources(plumb_core PRIVATE defaults.cpp transport.cpp)

# A folder each, for the transports and for what loads the plugins among them.
file(GLOB transports CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(transport IN LISTS transports)
  cmake_path(GET transport PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
