if(PKG_CONFIG_FOUND)
  pkg_check_modules(PLUMB_LIBFABRIC IMPORTED_TARGET GLOBAL libfabric>=1.17)
endif()
if(NOT PLUMB_LIBFABRIC_FOUND)
  return()
endif()

add_library(plumb_ofi_objects OBJECT endpoint.cpp link.cpp plugin.cpp provider.cpp region.cpp)
target_link_libraries(plumb_ofi_objects PUBLIC plumb_fabric PkgConfig::PLUMB_LIBFABRIC)

include(../plugin/Plugin.cmake)
plumb_add_plugin(plumb_ofi ofi "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/plumb")
target_link_libraries(plumb_ofi PRIVATE plumb_ofi_objects)
install(TARGETS plumb_ofi LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/plumb")
