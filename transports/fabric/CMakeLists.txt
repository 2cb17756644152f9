# What the plugins ofi and ucx share.
add_library(plumb_fabric STATIC EXCLUDE_FROM_ALL channel.cpp fabric_transport.cpp lifelines.cpp
                                                 lock_limit.cpp pins.cpp planned_memory.cpp
                                                 unmap_watch.cpp)
target_link_libraries(plumb_fabric PUBLIC plumb_core)
