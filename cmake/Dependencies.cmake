# What the library itself needs. Optional dependencies are found by the folder that uses them.

find_package(Threads REQUIRED)
find_package(PkgConfig)

if(CMAKE_CROSSCOMPILING)
  # The headers of fmt serve any target, so a cross build needs no library of the target's.
  find_path(PLUMB_FMT_HEADERS fmt/core.h REQUIRED)
  add_library(fmt::fmt INTERFACE IMPORTED)
  target_include_directories(fmt::fmt INTERFACE "${PLUMB_FMT_HEADERS}")
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
else()
  find_package(fmt REQUIRED)
endif()
