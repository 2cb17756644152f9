include_guard(GLOBAL)

# plumb_add_plugin(TARGET TRANSPORT FOLDER sources...): the module FOLDER/plumb_TRANSPORT.so.
function(plumb_add_plugin target transport folder)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE plumb_core)
  target_link_options(${target} PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME plumb_${transport}
                        LIBRARY_OUTPUT_DIRECTORY "${folder}" INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()
