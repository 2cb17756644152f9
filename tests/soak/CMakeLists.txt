# A short soak; `run` makes the long one. A sanitizer holds freed memory back, so none is used.

if(NOT PLUMB_FULL_SUITE)
  return()
endif()
include(../native/NativeTest.cmake)
plumb_transport_sets()

add_executable(soak soak.cpp)
target_compile_options(soak PRIVATE -O1)
target_link_libraries(soak PRIVATE plumb::plumb Threads::Threads)

foreach(set IN ITEMS default cma)
  plumb_native_test(NAME soak.${set} RANKS 8 COMMAND $<TARGET_FILE:soak> 2 PRINTS "(?m)^ok$"
                    ${PLUMB_SET_${set}} COUNTS cma>0)
endforeach()
