target_sources(plumb_core PRIVATE access.cpp)
