# Tests of a cross build run under an emulator.

# Debian has no GoogleTest library for the target, but ships its sources.
set(PLUMB_GOOGLETEST_SOURCES /usr/src/googletest CACHE PATH "GoogleTest's source tree")
foreach(part gtest gmock gtest_main)
  string(REGEX REPLACE "^g([a-z]+).*" "${PLUMB_GOOGLETEST_SOURCES}/google\\1" folder ${part})
  if(part STREQUAL gtest_main)
    add_library(${part} STATIC EXCLUDE_FROM_ALL "${folder}/src/${part}.cc")
  else()
    add_library(${part} STATIC EXCLUDE_FROM_ALL "${folder}/src/${part}-all.cc")
  endif()
  target_include_directories(${part} SYSTEM PUBLIC "${folder}/include" PRIVATE "${folder}")
  set_target_properties(${part} PROPERTIES UNITY_BUILD OFF)
  add_library(GTest::${part} ALIAS ${part})
endforeach()
target_link_libraries(gtest PUBLIC Threads::Threads)
target_link_libraries(gmock PUBLIC gtest)
target_link_libraries(gtest_main PUBLIC gtest)

# An emulated launcher could not start the emulator, so a native one starts the ranks.
set(PLUMB_NATIVE_BUILD "" CACHE PATH "A native build of plumb, whose plumbrun starts the tests")
if(NOT PLUMB_NATIVE_BUILD OR TARGET plumbrun)
  message(FATAL_ERROR "The tests of a cross build need PLUMB_NATIVE_BUILD and "
                      "PLUMB_BUILD_TOOLS=OFF; or configure with -DBUILD_TESTING=OFF")
endif()
add_executable(plumbrun IMPORTED GLOBAL)
set_target_properties(plumbrun PROPERTIES IMPORTED_LOCATION "${PLUMB_NATIVE_BUILD}/bin/plumbrun")
