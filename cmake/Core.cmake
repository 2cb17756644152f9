# plumb_core is everything below the two front doors. libplumb and each MPI adapter hold a private
# copy, so that a call reaches the hot path without crossing a library boundary. Each folder adds
# its sources with target_sources().

add_library(plumb_core STATIC)
target_include_directories(plumb_core PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
target_link_libraries(plumb_core PUBLIC ${PLUMB_FMT} Threads::Threads ${CMAKE_DL_LIBS})
