if(PKG_CONFIG_FOUND)
  pkg_check_modules(PLUMB_UCX IMPORTED_TARGET GLOBAL ucx>=1.13)
endif()
if(NOT PLUMB_UCX_FOUND)
  return()
endif()

include(../plugin/Plugin.cmake)
plumb_add_plugin(plumb_ucx ucx "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/plumb"
                 device.cpp link.cpp plugin.cpp region.cpp worker.cpp)
target_link_libraries(plumb_ucx PRIVATE plumb_fabric PkgConfig::PLUMB_UCX ucm)
install(TARGETS plumb_ucx LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/plumb")
