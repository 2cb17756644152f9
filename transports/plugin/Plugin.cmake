include_guard(GLOBAL)

# plumb_add_plugin(TARGET TRANSPORT FOLDER sources...): the module FOLDER/plumb_TRANSPORT.so.
function(plumb_add_plugin target transport folder)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE plumb_core)
  set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
  target_link_options(${target} PRIVATE LINKER:--as-needed "LINKER:--version-script=${exports}")
  plumb_use_private_cxx_runtime(${target})
  if(PLUMB_PRIVATE_CXX_RUNTIME)
    target_link_libraries(${target} PRIVATE plumb_plugin_allocator)
  endif()
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME plumb_${transport}
                        LIBRARY_OUTPUT_DIRECTORY "${folder}" INSTALL_RPATH_USE_LINK_PATH ON
                        LINK_DEPENDS "${exports}")
endfunction()
