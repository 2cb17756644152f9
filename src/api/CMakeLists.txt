# libplumb, shared and static: the C API and a private copy of the core.

add_library(plumb_api OBJECT arguments.cpp boundary.cpp collectives.cpp handles.cpp job.cpp
                             layouts.cpp operations.cpp signals.cpp synchronization.cpp
                             windows.cpp)
target_include_directories(plumb_api PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(plumb_api PRIVATE PLUMB_API_VERSION="${PROJECT_VERSION}")
target_link_libraries(plumb_api PRIVATE plumb_core)

add_library(plumb SHARED $<TARGET_OBJECTS:plumb_api>)
target_link_libraries(plumb PRIVATE plumb_core)
# nodelete: threads and exit handlers may run the library's code after a dlclose().
target_link_options(plumb PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                                  "LINKER:-z,nodelete")
set_target_properties(plumb PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                       LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

add_library(plumb_static STATIC $<TARGET_OBJECTS:plumb_api> $<TARGET_OBJECTS:plumb_core>)
get_target_property(core_libraries plumb_core LINK_LIBRARIES)
target_link_libraries(plumb_static PRIVATE ${core_libraries})
# A project in C alone does not link the C++ runtime by itself.
target_link_libraries(plumb_static INTERFACE "$<$<LINK_LANGUAGE:C>:stdc++;m>")
set_target_properties(plumb_static PROPERTIES OUTPUT_NAME plumb EXPORT_NAME static)

foreach(library IN ITEMS plumb plumb_static)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                                  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  # For plumb.hpp. A project in C alone knows no C++ features, and may fetch plumb.
  target_compile_features(${library} INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>")
endforeach()
add_library(plumb::plumb ALIAS plumb)
add_library(plumb::static ALIAS plumb_static)

install(TARGETS plumb plumb_static EXPORT plumb-targets)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/plumb" TYPE INCLUDE PATTERN .clang-tidy EXCLUDE)
