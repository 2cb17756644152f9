target_sources(plumb_core PRIVATE heap.cpp limit.cpp segment.cpp)
