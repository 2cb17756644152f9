# Build options and the flags that every target shares.

include(CMakeDependentOption)

# A project that fetches plumb keeps BUILD_TESTING for its own tests.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
else()
  set(BUILD_TESTING OFF)
endif()
cmake_dependent_option(PLUMB_BUILD_EXAMPLES "Build the examples" ON PROJECT_IS_TOP_LEVEL OFF)
cmake_dependent_option(PLUMB_BUILD_BENCHMARKS "Build bench/" ON PROJECT_IS_TOP_LEVEL OFF)
option(PLUMB_BUILD_TOOLS "Build plumbrun and the other programs" ON)
set(PLUMB_SANITIZE "" CACHE STRING "Sanitizers for every target, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

# Several times faster to compile, and what CI tests.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the shape of an installation, so tools find libraries the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")

# Installed programs find the library relative to themselves, so the prefix can move.
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>"
                    "$<$<COMPILE_LANG_AND_ID:C,GNU>:-Wcast-align=strict>"
                    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wcast-align=strict>"
                    "$<$<COMPILE_LANG_AND_ID:C,Clang>:-Wcast-align>"
                    "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wcast-align>")

# A call within plumb, or from plumb to libc, takes no detour through the PLT.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fno-plt;-fno-semantic-interposition>")

# Intel's Skylake and Cascade Lake do not cache the decoding of a jump that crosses 32 bytes, which
# doubles the time of a hot path.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wa,-mbranches-within-32B-boundaries>"
                      "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-mbranches-within-32B-boundaries>")
  # g++ would clear a call's few hundred bytes of arguments by `rep stos`, which takes 10 ns to start.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-mstringop-strategy=libcall>")
endif()

# Threads hold destructors that live in the library, so dlclose() must not unmap it.
string(APPEND CMAKE_SHARED_LINKER_FLAGS " -Wl,-z,nodelete")

if(PLUMB_SANITIZE)
  set(sanitize -fsanitize=${PLUMB_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize}>")
  add_link_options("$<$<LINK_LANGUAGE:C,CXX>:${sanitize}>")
  # clang puts the runtime into the program, and plumb needs its C++ part also in a C program.
  add_link_options("$<$<LINK_LANG_AND_ID:C,Clang>:--driver-mode=g++>")
endif()
