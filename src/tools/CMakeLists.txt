# Optimising the option parser takes a fifth of such a build, and shows a sanitizer nothing.
if(PLUMB_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  add_compile_options(-O0)
endif()

# Each tool has a folder of its own.
file(GLOB tools CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(tool IN LISTS tools)
  cmake_path(GET tool PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
