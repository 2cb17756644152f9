target_sources(plumb_core PRIVATE child_pages.cpp descriptor_server.cpp fork_copy.cpp headroom.cpp
                                  heap.cpp limit.cpp memory_areas.cpp move_hazards.cpp
                                  move_outcome.cpp own_memory.cpp page_mover.cpp segment.cpp
                                  write_guard.cpp)
