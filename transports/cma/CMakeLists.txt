target_sources(plumb_core PRIVATE cma.cpp yama.cpp)
