# The native suite over a transport that aborts on any misaligned copy.

if(CMAKE_CROSSCOMPILING) # qemu-user has no cross-memory attach.
  return()
endif()

include(../native/NativeTest.cmake)
include(../../transports/plugin/Plugin.cmake)

add_library(strict_transport OBJECT EXCLUDE_FROM_ALL strict_transport.cpp)
target_link_libraries(strict_transport PUBLIC plumb_core)

plumb_unit_test(strict strict_test.cpp)
target_link_libraries(strict_test PRIVATE strict_transport)

plumb_add_plugin(strict_plugin ofi "${CMAKE_CURRENT_BINARY_DIR}" plugin.cpp)
target_link_libraries(strict_plugin PRIVATE strict_transport)
plumb_build_for(strict_plugin native)
