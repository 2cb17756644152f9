# Each tool has a folder of its own.
file(GLOB tools CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(tool IN LISTS tools)
  cmake_path(GET tool PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
