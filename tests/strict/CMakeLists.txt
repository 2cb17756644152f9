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

function(strict_job name alignment)
  plumb_native_test(NAME strict.${name}.${alignment} RANKS 2 ${ARGN}
                    ENVIRONMENT PLUMB_TRANSPORTS=ofi,self PLUMB_TEST_ALIGNMENT=${alignment}
                                "PLUMB_PLUGIN_PATH=${CMAKE_CURRENT_BINARY_DIR}"
                    PRINTS "strict transport: alignment ${alignment}"
                    COUNTS ofi>0 shm=0 cma=0 tcp=0)
endfunction()

# Plain puts and gets have no operands to bounce, so what these jobs count is the transport's doing.
# At an alignment of 1 they count nothing.
set(copies FILTER "Transfer.*/CreatedOnMalloc")
strict_job(copies 1 ${copies} COUNTS bounced=0)
foreach(alignment IN ITEMS 4 8 64)
  strict_job(copies ${alignment} ${copies} COUNTS bounced>0)
  # Without shm, plumb's own heap is memory like any other.
  strict_job(suite ${alignment} FILTER "*-*OnHeap" COUNTS bounced>0)
endforeach()
