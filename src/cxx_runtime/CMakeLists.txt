# A preloaded library's dependencies load before the program's. The system's libstdc++ would then
# hide the newer one that a program needs, as in a conda environment. So the adapters and the
# plugins each hold a private copy of what they use of libstdc++, libgcc and fmt.

add_library(plumb_cxx_runtime OBJECT EXCLUDE_FROM_ALL exceptions.cpp format.cpp)
target_link_libraries(plumb_cxx_runtime PRIVATE ${PLUMB_FMT})
set_target_properties(plumb_cxx_runtime PROPERTIES UNITY_BUILD OFF)
target_link_options(plumb_cxx_runtime INTERFACE -static-libstdc++ -static-libgcc LINKER:--as-needed
                    LINKER:--gc-sections LINKER:--exclude-libs,ALL)

# plumb_use_private_cxx_runtime(TARGET). A library needs a version script too, or it would export
# the standard templates that it instantiates, and bind to the program's.
function(plumb_use_private_cxx_runtime target)
  if(PLUMB_PRIVATE_CXX_RUNTIME)
    target_link_libraries(${target} PRIVATE plumb_cxx_runtime)
  endif()
endfunction()
