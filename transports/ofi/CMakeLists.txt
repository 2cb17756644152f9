if(PKG_CONFIG_FOUND)
  pkg_check_modules(PLUMB_LIBFABRIC IMPORTED_TARGET GLOBAL libfabric>=1.17)
endif()
if(NOT PLUMB_LIBFABRIC_FOUND)
  return()
endif()

add_library(plumb_ofi_objects OBJECT endpoint.cpp link.cpp plugin.cpp provider.cpp region.cpp)
target_link_libraries(plumb_ofi_objects PUBLIC plumb_fabric plumb_ofi_choice
                                               PkgConfig::PLUMB_LIBFABRIC)

# The choice among libfabric's offers. It calls nothing of libfabric, and links no hwloc.
add_library(plumb_ofi_choice STATIC locality.cpp offer.cpp ranking.cpp universe.cpp)
target_link_libraries(plumb_ofi_choice PUBLIC plumb_core)
target_include_directories(plumb_ofi_choice SYSTEM PUBLIC ${PLUMB_LIBFABRIC_INCLUDE_DIRS})
pkg_check_modules(PLUMB_HWLOC QUIET hwloc>=2.5)
if(PLUMB_HWLOC_FOUND)
  target_include_directories(plumb_ofi_choice SYSTEM PRIVATE ${PLUMB_HWLOC_INCLUDE_DIRS})
  target_compile_definitions(plumb_ofi_choice PRIVATE PLUMB_HAVE_HWLOC)
endif()

include(../plugin/Plugin.cmake)
plumb_add_plugin(plumb_ofi ofi "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/plumb")
target_link_libraries(plumb_ofi PRIVATE plumb_ofi_objects)
install(TARGETS plumb_ofi LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/plumb")
