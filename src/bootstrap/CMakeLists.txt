target_sources(plumb_core PRIVATE caller_exchange.cpp hydra_marks.cpp launcher.cpp pmi_channel.cpp
                                  pmi_exchange.cpp pmi_line.cpp protocols.cpp)

# Only the headers are used here: the library is loaded when a launcher speaks PMIx.
if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(PMIX QUIET pmix>=3)
endif()
if(PMIX_FOUND)
  target_sources(plumb_core PRIVATE pmix_exchange.cpp pmix_marks.cpp)
  target_include_directories(plumb_core SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
  target_compile_definitions(plumb_core PRIVATE PLUMB_PMIX_DIRECTORY="${PMIX_LIBDIR}")
else()
  target_sources(plumb_core PRIVATE pmix_absent.cpp)
endif()
