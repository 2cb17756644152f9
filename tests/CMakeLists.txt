include(Testing)
cmake_host_system_information(RESULT PLUMB_PROCESSORS QUERY NUMBER_OF_LOGICAL_CORES)

file(GLOB suites CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
