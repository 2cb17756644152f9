target_sources(plumb_core PRIVATE bindings.cpp python_line.cpp)

# Only the headers are used here: the library is loaded when a tool names its first place.
if(NOT CMAKE_CROSSCOMPILING)
  find_path(PLUMB_LIBDW_HEADERS elfutils/libdwfl.h)
endif()
if(PLUMB_LIBDW_HEADERS)
  target_sources(plumb_core PRIVATE debug_info_libdw.cpp)
  target_include_directories(plumb_core SYSTEM PRIVATE "${PLUMB_LIBDW_HEADERS}")
else()
  target_sources(plumb_core PRIVATE debug_info_absent.cpp)
endif()
