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

# It is all headers, so they too serve any target.
find_path(PLUMB_JSON_HEADERS nlohmann/json.hpp REQUIRED)

# For src/cxx_runtime. A sanitizer must see every `new`, and its own library needs libstdc++ anyway.
# A cross build has no adapter.
include(CheckCXXSymbolExists)
block()
  set(CMAKE_REQUIRED_LINK_OPTIONS -static-libstdc++ -static-libgcc)
  check_cxx_symbol_exists(__GLIBCXX__ cstddef PLUMB_HAVE_STATIC_LIBSTDCXX)
endblock()
set(PLUMB_PRIVATE_CXX_RUNTIME OFF)
if(PLUMB_HAVE_STATIC_LIBSTDCXX AND NOT PLUMB_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(PLUMB_PRIVATE_CXX_RUNTIME ON)
endif()

# src/cxx_runtime compiles fmt 9 once. With any other version each file does, which takes longer.
set(PLUMB_FMT fmt::fmt)
if(PLUMB_PRIVATE_CXX_RUNTIME AND TARGET fmt::fmt-header-only AND NOT fmt_VERSION MATCHES "^9[.]")
  set(PLUMB_FMT fmt::fmt-header-only)
endif()
