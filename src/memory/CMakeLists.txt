target_sources(plumb_core PRIVATE headroom.cpp heap.cpp limit.cpp segment.cpp)
