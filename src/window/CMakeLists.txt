# In the order of their dependencies, as in the top folder. The files here come last.
add_subdirectory(access)
add_subdirectory(shared)
add_subdirectory(target)
add_subdirectory(origin)
add_subdirectory(sync)
add_subdirectory(setup)

target_sources(plumb_core PRIVATE hot_paths.cpp runtime.cpp window.cpp)
