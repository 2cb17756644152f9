# What the plugins ofi and ucx share.
add_library(plumb_fabric STATIC EXCLUDE_FROM_ALL channel.cpp fabric_transport.cpp lifelines.cpp)
target_link_libraries(plumb_fabric PUBLIC plumb_core)
