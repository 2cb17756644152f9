target_sources(plumb_core PRIVATE copy.cpp copy_long.cpp instruction_set.cpp reduce.cpp update.cpp)

# g++ 12 vectorises loops of unknown length only at -O3, and distributions build with -O2.
set_source_files_properties(reduce.cpp TARGET_DIRECTORY plumb_core PROPERTIES
                            COMPILE_OPTIONS "$<$<CONFIG:Release,RelWithDebInfo,None,>:-O3>")
