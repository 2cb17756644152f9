target_sources(plumb_core PRIVATE descriptor_server.cpp fork_copy.cpp headroom.cpp
                                  heap.cpp limit.cpp segment.cpp)
